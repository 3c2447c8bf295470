#include "wire/frame.h"

#include <assert.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

static struct frame *allocate(struct frame_header header, size_t body_size)
{
    struct frame *frame = rc_must(malloc(sizeof *frame + FRAME_HEADER_SIZE + body_size));
    frame->header = header;
    frame->holders = 1;
    frame->size = FRAME_HEADER_SIZE + body_size;

    uint8_t kind[] = {PROTOCOL_VERSION, (uint8_t)header.type, (uint8_t)header.lane, 0};
    uint32_t numbers[] = {htobe32(header.from), htobe32(header.to), htobe32((uint32_t)body_size)};
    memcpy(mempcpy(frame->bytes, kind, sizeof kind), numbers, sizeof numbers);
    return frame;
}

struct frame *frame_new(struct frame_header header, rc_bytes head, rc_bytes rest)
{
    assert(head.size + rest.size <= FRAME_MAX_BODY);
    struct frame *frame = allocate(header, head.size + rest.size);
    if (head.size)
        memcpy(frame->bytes + FRAME_HEADER_SIZE, head.data, head.size);
    if (rest.size)
        memcpy(frame->bytes + FRAME_HEADER_SIZE + head.size, rest.data, rest.size);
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
    return allocate((struct frame_header){type, lane, from, to}, body_size);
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

rc_reader frame_body(const struct frame *frame)
{
    return rc_read((rc_bytes){frame->bytes + FRAME_HEADER_SIZE, frame->size - FRAME_HEADER_SIZE});
}

struct frame *frame_hold(struct frame *frame)
{
    frame->holders++;
    return frame;
}

void frame_release(void *frame)
{
    if (frame && --((struct frame *)frame)->holders == 0)
        free(frame);
}
