/* One daemon: the layers below, tied to the event loop and to the program. Shared by the files of
 * launch/ alone. */
#ifndef LAUNCH_OVERLAY_H
#define LAUNCH_OVERLAY_H

#include "grpcomm/grpcomm.h"
#include "launch/channel.h"
#include "launch/config.h"
#include "launch/note.h"
#include "oob/oob.h"
#include "oob/timer.h"
#include "wire/basics.h"

#define ROLL_CALL_TICK_MS 100

struct rc_overlay {
    struct event_base *base;
    rc_id self;
    uint32_t size;
    rc_config *config;
    char **command; /* of a daemon */

    struct tls *tls;
    const struct transport *transport;
    struct oob *oob; /* NULL for a root with no hosts */
    struct rml *rml;
    struct grpcomm *grpcomm;
    struct starter *starter;
    struct roll *roll;         /* at the root */
    struct upstream *upstream; /* elsewhere */

    struct timer *ticker, *errands;
    uint32_t tick_ms;

    rc_event_fn *on_event;
    void *arg;
    struct queue events;
    struct table listeners; /* by tag */

    bool ended, ended_alone;
    struct closing *closing; /* from rc_close() on */
};

/* overlay.c */
rc_overlay *overlay_new(struct event_base *base, rc_event_fn *on_event, void *arg);
void overlay_wire(rc_overlay *overlay); /* once self, size and config are set */
bool overlay_listen(rc_overlay *overlay, rc_error *error);
void overlay_free(rc_overlay *overlay);
void overlay_wake(rc_overlay *overlay);
void overlay_emit(rc_overlay *overlay, rc_event_kind kind, rc_id daemon, const char *reason);
void overlay_tell_root(rc_overlay *overlay, enum note_kind kind, rc_buf *body); /* frees the body */
void overlay_pass_up(rc_overlay *overlay, const struct frame *note);

/* hosting.c */
extern const struct rml_host overlay_rml_host;
extern const struct grpcomm_host overlay_grpcomm_host;
extern const struct oob_events overlay_oob_events;

/* messages.c */
void overlay_deliver(rc_overlay *overlay, const rc_message *message);

/* close.c */
void closing_check(rc_overlay *overlay); /* something that it may wait for has happened */

/* upstream.c: a daemon's end of its launch channel */
void upstream_send(struct upstream *upstream, const struct frame *note);
bool upstream_is_open(const struct upstream *upstream);
void upstream_free(struct upstream *upstream);

#endif
