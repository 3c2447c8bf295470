#include "wire/frame.h"

#include <assert.h>
#include <endian.h>

#include "wire/basics.h"

static struct frame *allocate(struct frame_header header, size_t own_size, rc_bytes lent)
{
    size_t body_size = own_size + lent.size;
    assert(body_size <= FRAME_MAX_BODY);
    struct frame *frame = rc_must(malloc(sizeof *frame + FRAME_HEADER_SIZE + own_size));
    *frame =
        (struct frame){header, .holders = 1, .size = FRAME_HEADER_SIZE + body_size, .lent = lent};

    uint8_t kind[] = {PROTOCOL_VERSION, (uint8_t)header.type, (uint8_t)header.lane, 0};
    uint32_t numbers[] = {htobe32(header.from), htobe32(header.to), htobe32((uint32_t)body_size)};
    memcpy(mempcpy(frame->bytes, kind, sizeof kind), numbers, sizeof numbers);
    return frame;
}

struct frame *frame_new(struct frame_header header, rc_bytes head, rc_bytes rest)
{
    struct frame *frame = allocate(header, head.size + rest.size, NO_BYTES);
    copy_bytes(copy_bytes(frame->bytes + FRAME_HEADER_SIZE, head), rest);
    return frame;
}

struct frame *frame_borrow(struct frame_header header, rc_bytes head, rc_bytes rest,
                           struct blob *lender)
{
    struct frame *frame = allocate(header, head.size, rest);
    copy_bytes(frame->bytes + FRAME_HEADER_SIZE, head);
    frame->lender = blob_hold(lender);
    return frame;
}

struct frame *frame_begin(const uint8_t header[FRAME_HEADER_SIZE])
{
    rc_reader reader = rc_read((rc_bytes){header, FRAME_HEADER_SIZE});
    uint8_t version = rc_get_u8(&reader);
    uint8_t type = rc_get_u8(&reader);
    uint8_t lane = rc_get_u8(&reader);
    uint8_t zero = rc_get_u8(&reader);
    rc_id from = rc_get_u32(&reader);
    rc_id to = rc_get_u32(&reader);
    uint32_t body_size = rc_get_u32(&reader);
    if (version != PROTOCOL_VERSION || type >= FRAME_TYPES || lane >= LANES || zero ||
        body_size > FRAME_MAX_BODY)
        return NULL;
    return allocate((struct frame_header){type, lane, from, to}, body_size, NO_BYTES);
}

struct frame *frame_parse(rc_bytes bytes)
{
    struct frame *frame = bytes.size < FRAME_HEADER_SIZE ? NULL : frame_begin(bytes.data);
    if (!frame || frame->size != bytes.size) {
        frame_release(frame);
        return NULL;
    }
    memcpy(frame->bytes, bytes.data, bytes.size);
    return frame;
}

rc_bytes frame_bytes(const struct frame *frame)
{
    return (rc_bytes){frame->bytes, frame->size - frame->lent.size};
}

rc_reader frame_body(const struct frame *frame)
{
    rc_reader reader = rc_read(frame_bytes(frame));
    rc_get_raw(&reader, FRAME_HEADER_SIZE);
    return reader;
}

struct frame *frame_hold(struct frame *frame)
{
    frame->holders++;
    return frame;
}

void frame_release(void *item)
{
    struct frame *frame = item;
    if (!frame || --frame->holders)
        return;
    blob_release(frame->lender);
    free(frame);
}
