/* A daemon's end of its launch channel, where it does what the root's notes ask. */
#include "launch/upstream.h"

#include "launch/starter.h"
#include "oob/tunnel.h"

void upstream_send(struct upstream *upstream, const struct frame *note)
{
    channel_send(upstream->channel, upstream->label, note);
}

bool upstream_is_open(const struct upstream *upstream)
{
    return !upstream->closed;
}

static void take_introduction(rc_overlay *overlay, struct note *note)
{
    rc_id id = rc_get_u32(&note->body);
    const char *contact = rc_get_string(&note->body);
    bool for_me = note->to == overlay->self ||
                  id == tree_parent(&rml_routes(overlay->rml)->tree, overlay->self);
    if (!for_me || id >= overlay->size || id == overlay->self)
        return;
    oob_learn(overlay->oob, id, contact);
    if (id < overlay->self)
        rml_introduce(overlay->rml, id);
    else if (!rml_is_linked(overlay->rml, id))
        oob_seek(overlay->oob, id, true);
}

static void carry(void *arg, rc_bytes bytes)
{
    struct upstream *upstream = arg;
    struct frame *note = note_new(NOTE_TUNNEL, upstream->overlay->self, RC_ROOT, bytes);
    upstream_send(upstream, note);
    frame_release(note);
    if (!bytes.size)
        upstream->tunnel = NULL;
}

static void take_tunnel(struct upstream *upstream, rc_bytes bytes)
{
    rc_overlay *overlay = upstream->overlay;
    if (!upstream->tunnel && bytes.size) {
        upstream->tunnel = tunnel_new(overlay->base, carry, upstream);
        oob_adopt(overlay->oob, upstream->tunnel, RC_NOBODY);
    }
    if (upstream->tunnel)
        tunnel_feed(upstream->tunnel, bytes);
}

static void obey(struct upstream *upstream, struct note *note)
{
    rc_overlay *overlay = upstream->overlay;
    if (note->kind == NOTE_INTRODUCE) {
        take_introduction(overlay, note);
    } else if (note->kind == NOTE_TUNNEL) {
        take_tunnel(upstream, get_rest(&note->body));
    } else if (note->kind == NOTE_END) {
        rml_end(overlay->rml, rc_get_string(&note->body));
    } else if (note->kind == NOTE_PING) {
        rc_buf body = {0};
        rc_put_u8(&body, rml_has_uplink(overlay->rml));
        overlay_tell_root(overlay, NOTE_ALIVE, &body);
    }
}

static void on_frame(void *arg, struct frame *frame)
{
    struct upstream *upstream = arg;
    rc_overlay *overlay = upstream->overlay;
    struct note note;
    if (upstream->failed || overlay->ended || !note_open(frame, &note))
        return;
    if (!upstream->joined)
        join_take_note(upstream, &note);
    else if (note.to == overlay->self || note.to == RC_NOBODY)
        obey(upstream, &note);
    else
        starter_pass_down(overlay->starter, frame);
}

/* With a link, the channel's end is only evidence. Without one, nobody can reach this daemon. */
static void on_closed(void *arg)
{
    struct upstream *upstream = arg;
    upstream->closed = true;
    if (!upstream->joined)
        return;
    struct rml *rml = upstream->overlay->rml;
    take_tunnel(upstream, NO_BYTES);
    if (rml_was_linked(rml))
        rml_channel_ended(rml, upstream->starter);
    else
        rml_quit(rml, "the login ended before this daemon had a link");
}

static void on_greeting(void *arg, const struct greeting *greeting)
{
    (void)arg, (void)greeting;
}

static void on_noise(void *arg, rc_bytes text)
{
    (void)arg, (void)text;
}

const struct channel_events upstream_events = {{on_greeting, on_frame, on_noise}, on_closed};

void upstream_free(struct upstream *upstream)
{
    if (!upstream)
        return;
    channel_free(upstream->channel);
    seal_free(upstream->seal);
    free(upstream->root_contact);
    free(upstream);
}
