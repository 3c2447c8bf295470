/* After TLS, three frames make a link:
 *
 *     child: HELLO      parent: HELLO      child: CHOSEN
 *
 * Each HELLO names both ends and is padded to fill a packet, so a path that loses full-sized
 * packets never becomes a link. The child has the last word, which settles it when both ends dial
 * at once. In a probe the dialling end plays the child, and chooses nothing. */
#include <errno.h>

#include "oob/state.h"

#define MAX_PADDING 9216 /* a jumbo frame. Loopback's packets are larger, and need no proof */

rc_id meeting_peer(const struct meeting *meeting)
{
    struct claim claim = link_claim(meeting->link);
    return meeting->dialled ? claim.to : claim.from;
}

static bool speaks_first(const struct meeting *meeting)
{
    if (link_claim(meeting->link).is_probe)
        return meeting->dialled;
    return meeting->oob->options.self > meeting_peer(meeting);
}

static void say(struct meeting *meeting, enum frame_type type, rc_bytes body)
{
    struct frame_header header = {type, LANE_URGENT, meeting->oob->options.self,
                                  meeting_peer(meeting)};
    struct frame *frame = frame_new(header, body, NO_BYTES);
    link_send(meeting->link, frame);
    frame_release(frame);
}

static void say_hello(struct meeting *meeting)
{
    static const uint8_t padding[MAX_PADDING];
    rc_buf body = {0};
    rc_put_string(&body, meeting->oob->contact);
    rc_put_raw(&body, padding, MIN(link_inspect(meeting->link).packet_size, sizeof padding));
    say(meeting, FRAME_HELLO, rc_buf_bytes(&body));
    rc_buf_free(&body);
}

static void on_secured(void *owner)
{
    if (speaks_first(owner))
        say_hello(owner);
}

static void take_hello(struct meeting *meeting, rc_reader body)
{
    const struct oob *oob = meeting->oob;
    replace_text(&meeting->contact, rc_get_string(&body));
    if (!speaks_first(meeting)) {
        say_hello(meeting);
    } else if (link_claim(meeting->link).is_probe) {
        meeting->over(meeting->owner, 0);
    } else if (oob->events->accepts(oob->arg, meeting_peer(meeting))) {
        say(meeting, FRAME_CHOSEN, NO_BYTES);
        meeting->over(meeting->owner, 0);
    } else {
        meeting->over(meeting->owner, ECANCELED);
    }
}

static void on_frame(void *owner, struct frame *frame)
{
    struct meeting *meeting = owner;
    struct frame_header header = frame->header;
    bool named = header.from == meeting_peer(meeting) && header.to == meeting->oob->options.self;
    if (named && header.type == FRAME_HELLO && !meeting->contact)
        take_hello(meeting, frame_body(frame));
    else if (named && header.type == FRAME_CHOSEN && meeting->contact)
        meeting->over(meeting->owner, 0);
    else
        meeting->over(meeting->owner, EPROTO);
}

static void on_failed(void *owner, int error)
{
    const struct meeting *meeting = owner;
    meeting->over(meeting->owner, error);
}

struct meeting *meeting_new(struct oob *oob, struct pipe *pipe, struct claim claim,
                            void (*over)(void *owner, int error), void *owner)
{
    static const struct link_events events = {on_secured, on_frame, on_failed};
    struct meeting *meeting = zeroes(1, sizeof *meeting);
    *meeting = (struct meeting){.oob = oob,
                                .link = link_new(&oob->commons, pipe, claim),
                                .dialled = claim.from != RC_NOBODY,
                                .over = over,
                                .owner = owner};
    link_own(meeting->link, &events, meeting);
    return meeting;
}

void meeting_free(struct meeting *meeting)
{
    if (!meeting)
        return;
    link_close(meeting->link);
    free(meeting->contact);
    free(meeting);
}
