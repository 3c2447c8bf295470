/* The wiring between the layers: what rml asks goes to oob, and what oob sees goes to rml and, as
 * evidence, to the root. */
#include "launch/overlay.h"
#include "launch/roll.h"
#include "launch/starter.h"

#define OVERLAY(arg) ((rc_overlay *)(arg))

/* ---- For rml and grpcomm ---- */

static void send_frame(void *arg, rc_id peer, struct frame *frame)
{
    oob_send(OVERLAY(arg)->oob, peer, frame);
}

static void learn(void *arg, rc_id peer, const char *contact)
{
    oob_learn(OVERLAY(arg)->oob, peer, contact);
}

static void seek(void *arg, rc_id peer, bool wanted)
{
    oob_seek(OVERLAY(arg)->oob, peer, wanted);
}

static void drop(void *arg, rc_id peer)
{
    oob_drop(OVERLAY(arg)->oob, peer);
}

static bool answers(void *arg, rc_id peer)
{
    return oob_answers(OVERLAY(arg)->oob, peer);
}

static void wake(void *arg)
{
    overlay_wake(arg);
}

static void deliver_broadcast(void *arg, const rc_message *message)
{
    overlay_deliver(arg, message);
}

static void deliver(void *arg, enum service service, const rc_message *message)
{
    if (service != SERVICE_GRPCOMM)
        overlay_deliver(arg, message);
    else if (!OVERLAY(arg)->closing)
        grpcomm_receive(OVERLAY(arg)->grpcomm, message);
}

static void rerouted(void *arg, uint32_t since_epoch)
{
    rc_overlay *overlay = arg;
    const struct routes *routes = rml_routes(overlay->rml);
    for (uint32_t index = since_epoch; index < routes_epoch(routes); index++) {
        struct change change = routes_change(routes, index);
        bool lost = change.kind == CHANGE_LOST;
        if (change.id > overlay->self && (lost || overlay->self != RC_ROOT))
            oob_seek(overlay->oob, change.id, false); /* the root may have asked us to dial it */
        if (lost && !roll_is_open(overlay->roll))
            overlay_emit(overlay, RC_EVENT_LOST, change.id, NULL);
    }
    grpcomm_rerouted(overlay->grpcomm);
}

static void writable(void *arg)
{
    overlay_emit(arg, RC_EVENT_WRITABLE, RC_NOBODY, NULL);
}

static void ended(void *arg, const char *reason, bool alone)
{
    rc_overlay *overlay = arg;
    overlay->ended = true;
    overlay->ended_alone = alone;
    starter_dismiss(overlay->starter, alone ? NULL : reason);
    overlay_emit(overlay, RC_EVENT_ENDED, overlay->self, *reason ? reason : NULL);
}

static void found(void *arg, rc_id daemon, enum finding finding, uint32_t quiet_ms)
{
    roll_found(OVERLAY(arg)->roll, daemon, finding, quiet_ms);
}

static const char *contact(void *arg, rc_id daemon)
{
    return rc_describe(arg, daemon)->contact;
}

const struct rml_host overlay_rml_host = {send_frame, learn,    seek,     drop,  answers, wake,
                                          deliver,    rerouted, writable, ended, found,   contact};
const struct grpcomm_host overlay_grpcomm_host = {deliver_broadcast, writable};

/* ---- From oob ---- */

static bool accepts(void *arg, rc_id parent)
{
    return rml_accepts(OVERLAY(arg)->rml, parent);
}

static void linked(void *arg, rc_id peer, bool dialled)
{
    rc_overlay *overlay = arg;
    rml_linked(overlay->rml, peer);
    if (peer < overlay->self)
        return;
    rc_buf body = {0};
    rc_put_u32(&body, peer);
    rc_put_u8(&body, dialled);
    overlay_tell_root(overlay, NOTE_LINKED, &body);
}

static void unlinked(void *arg, rc_id peer, bool hung_up)
{
    rml_unlinked(OVERLAY(arg)->rml, peer, hung_up);
    closing_check(arg);
}

static void receive(void *arg, rc_id peer, struct frame *frame)
{
    rml_receive(OVERLAY(arg)->rml, peer, frame);
}

/* A firewall that resets a link and refuses the next looks like a death, so while there is a launch
 * channel, that has the last word. One that has cut off the parent may refuse for the root too. */
static bool may_be_firewall(const rc_overlay *overlay, rc_id peer)
{
    if (peer < overlay->self)
        peer = routes_parent(rml_routes(overlay->rml), overlay->self);
    return oob_was_reset(overlay->oob, peer) && !starter_login_is_over(overlay->starter, peer) &&
           (overlay->roll || upstream_is_open(overlay->upstream));
}

static void refused(void *arg, rc_id peer, bool is_news)
{
    rc_overlay *overlay = arg;
    if (!may_be_firewall(overlay, peer)) {
        rml_refused(overlay->rml, peer);
    } else if (is_news && peer > overlay->self) {
        rc_buf body = {0};
        rc_put_u32(&body, peer);
        overlay_tell_root(overlay, NOTE_REFUSED, &body);
    }
}

static void attempted(void *arg, rc_id peer, const rc_attempt *attempts, size_t count)
{
    rc_buf body = {0};
    rc_put_u32(&body, peer);
    rc_put_attempts(&body, attempts, count);
    overlay_tell_root(arg, NOTE_ATTEMPTS, &body);
}

const struct oob_events overlay_oob_events = {accepts, linked,  unlinked,
                                              receive, refused, attempted};
