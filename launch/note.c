#include "launch/note.h"

struct frame *note_new(enum note_kind kind, rc_id from, rc_id to, rc_bytes body)
{
    uint8_t first = (uint8_t)kind;
    return frame_new((struct frame_header){FRAME_NOTE, LANE_URGENT, from, to},
                     (rc_bytes){&first, 1}, body);
}

bool note_open(const struct frame *frame, struct note *note)
{
    *note = (struct note){.from = frame->header.from, .to = frame->header.to};
    note->body = frame_body(frame);
    note->kind = rc_get_u8(&note->body);
    return frame->header.type == FRAME_NOTE && !note->body.failed;
}
