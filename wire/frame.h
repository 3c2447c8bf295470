/* The unit that links and launch channels carry:
 *
 *     u8 version, u8 type, u8 lane, u8 zero, u32 from, u32 to, u32 body size, body
 */
#ifndef WIRE_FRAME_H
#define WIRE_FRAME_H

#include "wire/blob.h"

#define PROTOCOL_VERSION 1
#define FRAME_HEADER_SIZE 16
#define FRAME_MAX_PAYLOAD ((size_t)64 << 10)
#define FRAME_MAX_BODY (FRAME_MAX_PAYLOAD + 64) /* room for a layer's own header */

enum frame_type {
    /* on launch channels */
    FRAME_NOTE,
    /* between the two ends of a link */
    FRAME_HELLO,
    FRAME_CHOSEN,
    FRAME_BEAT,
    FRAME_ROUTES,
    FRAME_END,
    /* passed on until they reach `to` */
    FRAME_DATA,
    FRAME_POLL,
    FRAME_ACK,
    FRAME_TYPES
};

/* A link sends from the first lane that has a frame. Order is kept within a lane only. */
enum lane {
    LANE_URGENT,
    LANE_MESSAGES,
    LANE_BULK,
    LANES
};

struct frame_header {
    enum frame_type type;
    enum lane lane;
    rc_id from, to;
};

/* Immutable once made, and counted, so that a resend queue and a link can share one. */
struct frame {
    struct frame_header header;
    unsigned holders;
    size_t size;         /* on the wire: `bytes`, and then `lent` */
    struct blob *lender; /* that `lent` lies in, or NULL */
    rc_bytes lent;
    uint8_t bytes[];
};

/* The body is `head` and then `rest`, which together must fit FRAME_MAX_BODY. */
struct frame *frame_new(struct frame_header header, rc_bytes head, rc_bytes rest);

/* The same without a copy of `rest`, which lies in `lender`. */
struct frame *frame_borrow(struct frame_header header, rc_bytes head, rc_bytes rest,
                           struct blob *lender);

/* Makes the frame that a received header announces, for the caller to fill from
 * bytes[FRAME_HEADER_SIZE] on. NULL if the header is not valid. */
struct frame *frame_begin(const uint8_t header[FRAME_HEADER_SIZE]);

/* Copies a frame that `bytes` hold exactly, or returns NULL. */
struct frame *frame_parse(rc_bytes bytes);

/* Both leave out what is lent. */
rc_bytes frame_bytes(const struct frame *frame);
rc_reader frame_body(const struct frame *frame);

struct frame *frame_hold(struct frame *frame);
void frame_release(void *item);

#endif
