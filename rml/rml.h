/* One daemon's part in routing: it keeps its place in the tree, passes frames on, and carries
 * messages and streams to any other daemon.
 *
 * It owns no socket and no timer. Its host feeds it frames, link events and ticks, and does what it
 * asks through struct rml_host, so the same code runs over real links and in the simulator. */
#ifndef RML_RML_H
#define RML_RML_H

#include "routed/routes.h"
#include "wire/frame.h"

struct rml;

enum service {
    SERVICE_MESSAGE,
    SERVICE_CHUNK,
    SERVICE_GRPCOMM,
    SERVICE_CREDIT,     /* rml's own */
    SERVICE_MEMBERSHIP, /* likewise */
    SERVICES
};

/* What a parent finds of its child. From FINDING_EXITED on, the child is lost. */
enum finding {
    FINDING_HEARD,
    FINDING_UNKNOWN,
    FINDING_SILENT,
    FINDING_STALLED, /* silent, and its kernel answers */
    FINDING_EXITED,
    FINDING_HUNG,
    FINDING_UNREACHABLE,
    FINDING_EXPELLED,
    FINDINGS
};

/* Only `deliver`, `rerouted` and `found` may call back into rml. */
struct rml_host {
    void (*send)(void *arg, rc_id peer, struct frame *frame); /* hold the frame to keep it */
    void (*learn)(void *arg, rc_id peer, const char *contact);
    void (*seek)(void *arg, rc_id peer, bool wanted); /* dial until a link is up */
    void (*drop)(void *arg, rc_id peer);              /* close its link, with no event */
    bool (*answers)(void *arg, rc_id peer);           /* its kernel acknowledges what we send */

    void (*wake)(void *arg); /* call rml_run() soon, and look at rml_tick_ms() again */
    void (*deliver)(void *arg, enum service service, const rc_message *message);
    void (*rerouted)(void *arg, uint32_t since_epoch);
    void (*writable)(void *arg);
    /* The reason is "" when the root closed. When `alone`, the others carry on. */
    void (*ended)(void *arg, const char *reason, bool alone);

    /* At the root only. */
    void (*found)(void *arg, rc_id daemon, enum finding finding, uint32_t quiet_ms);
    const char *(*contact)(void *arg, rc_id daemon);
};

struct rml_options {
    rc_id self;
    struct tree tree;
    uint32_t heartbeat_timeout_ms, connect_timeout_ms;
    uint32_t introduction_timeout_ms; /* after which a daemon with no parent turns to the root */
};

struct rml *rml_new(const struct rml_options *options, const struct rml_host *host, void *arg);
void rml_free(struct rml *rml);
rc_id rml_self(const struct rml *rml);
const struct routes *rml_routes(const struct rml *rml);

/* ---- From the links and the clock ---- */

bool rml_accepts(struct rml *rml, rc_id ancestor); /* it offers to be this daemon's parent */
void rml_linked(struct rml *rml, rc_id peer);      /* also when a link replaces another */
void rml_unlinked(struct rml *rml, rc_id peer, bool hung_up);
void rml_refused(struct rml *rml, rc_id peer);       /* nothing listens where it did */
void rml_channel_ended(struct rml *rml, rc_id peer); /* the launch channel shared with it */
void rml_receive(struct rml *rml, rc_id peer, struct frame *frame);
void rml_run(struct rml *rml); /* delivers what this daemon sent to itself */

/* Time passes only here. Pass the interval that was asked for, not the one that went by: then a
 * process that was itself stopped blames nobody when it wakes. */
void rml_tick(struct rml *rml, uint32_t interval_ms);
uint32_t rml_tick_ms(const struct rml *rml);

/* ---- From above ---- */

/* Whether a user may send to `to` now. After RC_FULL, `writable` follows. */
rc_status rml_room(struct rml *rml, rc_id to);

/* Always accepted; dropped if `to` is lost. */
void rml_send(struct rml *rml, rc_id to, enum service service, rc_tag tag, rc_bytes bytes);

/* The same, but it holds the blob where it would have copied the bytes. */
void rml_share(struct rml *rml, rc_id to, enum service service, rc_tag tag, struct blob *blob);

rc_status rml_stream_write(struct rml *rml, rc_id to, rc_tag tag, rc_bytes chunk);
void rml_stream_pause(struct rml *rml, rc_tag tag, bool paused);

void rml_introduce(struct rml *rml, rc_id parent); /* the host now knows its contact */
bool rml_is_linked(const struct rml *rml, rc_id peer);
bool rml_has_uplink(const struct rml *rml);
bool rml_was_linked(const struct rml *rml);
bool rml_has_listeners_below(const struct rml *rml); /* a link to a child that is not silent */

/* Ends the overlay for every daemon that can be reached. */
void rml_end(struct rml *rml, const char *reason);
void rml_quit(struct rml *rml, const char *reason); /* ends this daemon alone */

/* At the root only. rml_expel() acts later, so it is safe within a delivery. */
void rml_hoist(struct rml *rml, rc_id daemon);
void rml_lose(struct rml *rml, rc_id daemon, enum finding finding, uint32_t quiet_ms);
void rml_expel(struct rml *rml, rc_id daemon);

#endif
