/* The listening port. As with TCP, a call is handed over with its first words, so that a burst of
 * our own daemons is not taken for strangers. Until then callers are limited in number and time. */
#include "oob/rdma/connection.h"

#define MAX_UNHEARD 256
#define SILENT_CALLER_MS 10000
#define REJECTION "no" /* on iWARP, only private data tells a rejection from a closed port */

struct call {
    LIST_ENTRY(call) siblings;
    struct port *port;
    struct pipe *pipe;
    struct timer *deadline;
};

struct port {
    struct listener listener;
    struct rdma *rdma;
    struct event_base *base;
    struct rdma_cm_id *id;
    struct watcher watcher;
    LIST_HEAD(, call) unheard;
    size_t unheard_count;
};

static struct pipe *remove_call(struct call *call)
{
    struct pipe *pipe = call->pipe;
    LIST_REMOVE(call, siblings);
    call->port->unheard_count--;
    timer_free(call->deadline);
    free(call);
    return pipe;
}

static void hang_up(void *call)
{
    struct pipe *pipe = remove_call(call);
    pipe->ops->close(pipe);
}

static void on_first_words(void *owner, bool readable)
{
    (void)readable;
    const struct listener *listener = &((struct call *)owner)->port->listener;
    listener->accepted(listener->owner, remove_call(owner));
}

static void await_first_words(struct port *port, struct pipe *pipe)
{
    struct call *call = zeroes(1, sizeof *call);
    *call =
        (struct call){.port = port, .pipe = pipe, .deadline = timer_new(port->base, hang_up, call)};
    LIST_INSERT_HEAD(&port->unheard, call, siblings);
    port->unheard_count++;
    timer_after(call->deadline, SILENT_CALLER_MS);
    pipe->ready = on_first_words;
    pipe->owner = call;
}

static void on_call(void *owner, const struct rdma_cm_event *event)
{
    struct port *port = owner;
    const struct verbs *verbs = &port->rdma->verbs;
    if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
        return;
    struct connection *connection = connection_new(port->rdma, port->base);
    connection->id = event->id;
    connection->id->context = &connection->watcher;
    struct terms terms;
    if (port->unheard_count < MAX_UNHEARD && terms_read(event, &terms) &&
        connection_propose(connection, verbs->rdma_accept)) {
        await_first_words(port, &connection->pipe);
        connection_start(connection, terms);
    } else {
        verbs->rdma_reject(connection->id, REJECTION, sizeof REJECTION);
        connection->pipe.ops->close(&connection->pipe);
    }
}

static void close_port(struct listener *listener)
{
    struct port *port = (struct port *)listener;
    for (struct call *call = LIST_FIRST(&port->unheard), *next; call; call = next) {
        next = LIST_NEXT(call, siblings);
        hang_up(call);
    }
    id_free(port->rdma, port->id);
    free(port);
}

struct listener *listen_rdma(const struct transport *transport, struct event_base *base,
                             struct endpoint *at)
{
    struct rdma *rdma = (struct rdma *)transport;
    struct port *port = zeroes(1, sizeof *port);
    *port = (struct port){.listener.close = close_port,
                          .rdma = rdma,
                          .base = base,
                          .id = id_new(rdma, base, &port->watcher),
                          .watcher = {on_call, port}};
    if (port->id && at->address.family == AF_INET6)
        rdma->verbs.rdma_set_option(port->id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &(int){0},
                                    sizeof(int));
    union socket_address address = endpoint_to_socket(at);
    if (!port->id || rdma->verbs.rdma_bind_addr(port->id, &address.any) ||
        rdma->verbs.rdma_listen(port->id, SOMAXCONN)) {
        close_port(&port->listener);
        return NULL;
    }
    at->port = endpoint_from_socket(rdma_get_local_addr(port->id)).port;
    return &port->listener;
}
