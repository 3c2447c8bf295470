/* A reliable connection as a pipe. dial.c and listener.c make them. */
#ifndef OOB_RDMA_CONNECTION_H
#define OOB_RDMA_CONNECTION_H

#include "oob/rdma/flow.h"

struct connection {
    struct pipe pipe;
    struct rdma *rdma;
    struct event_base *base;
    struct rdma_cm_id *id;
    struct watcher watcher;
    struct knock *knock; /* while it dials */

    struct flow flow;
    struct event *completions; /* NULL until the flow is open */
    uint32_t packet_size;

    bool reached;    /* the other host has answered, so writes are taken */
    bool wants_room; /* or, at first, to hear that it is reached */
    bool ended;
    int error; /* that it ended with; 0 for an orderly close */
    struct timer *notice, *probe;
    bool probing;

    bool closing;
    LIST_ENTRY(connection) siblings;
};

/* The caller sets `id`, whose context is `watcher`. The pipe's close() then frees both. */
struct connection *connection_new(struct rdma *rdma, struct event_base *base);

/* Once the id has a device: makes the queues, and calls rdma_connect() or rdma_accept() with their
 * terms. Fails with errno. */
bool connection_propose(struct connection *connection, __typeof__(rdma_connect) *propose);

/* False if the other end is not a daemon of this version. */
bool terms_read(const struct rdma_cm_event *event, struct terms *terms);
void connection_start(struct connection *connection, struct terms theirs);

/* Both tell the owner from the loop, and may free a connection that is closing. */
void connection_advance(struct connection *connection);
void connection_end(struct connection *connection, int error);

/* Takes the events that are not about dialling. */
void connection_on_event(void *owner, const struct rdma_cm_event *event);

void knock_free(struct knock *knock); /* in dial.c */

#endif
