/* What the files of oob/rdma/ share. Nothing outside includes this. */
#ifndef OOB_RDMA_STATE_H
#define OOB_RDMA_STATE_H

#include <sys/queue.h>

#include "oob/interfaces.h"
#include "oob/pipe.h"
#include "oob/rdma/verbs.h"
#include "oob/timer.h"
#include "wire/basics.h"

struct rdma {
    struct transport transport;
    struct verbs verbs;
    struct rdma_event_channel *channel; /* of every id */
    struct event *channel_ready;        /* from the first listen or dial on */
    size_t pinned;                      /* by the buffers of all connections */
    LIST_HEAD(, connection) closing;
};

/* An id's context. The event has been acknowledged, so `on_event` may destroy the id. */
struct watcher {
    void (*on_event)(void *owner, const struct rdma_cm_event *event);
    void *owner;
};

/* ---- transport.c ---- */

/* `base` may be NULL for an id that will have no events. NULL with errno on failure. */
struct rdma_cm_id *id_new(struct rdma *rdma, struct event_base *base, struct watcher *watcher);
void id_free(struct rdma *rdma, struct rdma_cm_id *id); /* with its queue pair; keeps errno */

/* ---- devices.c ---- */

bool devices_check(struct rdma *rdma, rc_error *error);
void devices_vet(const struct transport *transport, struct interfaces *interfaces);

/* ---- dial.c and listener.c ---- */

struct pipe *dial_rdma(const struct transport *transport, struct event_base *base,
                       const struct endpoint *to, const struct interfaces *ours);
struct listener *listen_rdma(const struct transport *transport, struct event_base *base,
                             struct endpoint *at);

#endif
