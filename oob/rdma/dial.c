/* Dialling: resolve the address, resolve the route, connect.
 *
 * Only a process can accept, so a dial to one that is stopped meets the same silence as a dial to a
 * host that is gone. A dial that waits therefore also knocks at port 0, where nobody can listen.
 * The refusal comes from the kernel, and the pipe then behaves like one in a TCP listener's
 * backlog. */
#include "oob/rdma/connection.h"

/* If an ARP reply is very quick, the kernel misses it and looks again only at the timeout. So that
 * is short, and the question is repeated for as long as the dial lasts. */
#define ADDRESS_MS 25
#define ROUTE_MS 5000
#define KNOCK_AFTER_MS 100
#define NO_SUCH_SERVICE 8 /* InfiniBand's and RoCE's reason for a rejection */

struct knock {
    struct connection *connection;
    struct timer *timer;
    struct rdma_cm_id *id;
    struct watcher watcher;
};

/* ---- The knock ---- */

void knock_free(struct knock *knock)
{
    if (!knock)
        return;
    knock->connection->knock = NULL;
    id_free(knock->connection->rdma, knock->id);
    timer_free(knock->timer);
    free(knock);
}

static bool knock_connect(const struct verbs *verbs, struct rdma_cm_id *id)
{
    struct ibv_qp_init_attr least = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    return !verbs->rdma_create_qp(id, NULL, &least) &&
           !verbs->rdma_connect(id, &(struct rdma_conn_param){0});
}

static void on_knock_event(void *owner, const struct rdma_cm_event *event)
{
    struct knock *knock = owner;
    struct connection *connection = knock->connection;
    const struct verbs *verbs = &connection->rdma->verbs;
    enum rdma_cm_event_type type = event->event;
    if ((type == RDMA_CM_EVENT_ADDR_RESOLVED && !verbs->rdma_resolve_route(knock->id, ROUTE_MS)) ||
        (type == RDMA_CM_EVENT_ROUTE_RESOLVED && knock_connect(verbs, knock->id)))
        return;
    knock_free(knock);
    if (type == RDMA_CM_EVENT_REJECTED) {
        connection->reached = true;
        connection_advance(connection);
    }
}

static union socket_address copy_of(const struct sockaddr *address)
{
    union socket_address copy;
    memcpy(&copy, address, sizeof copy);
    return copy;
}

static void on_time_to_knock(void *arg)
{
    struct knock *knock = arg;
    const struct connection *connection = knock->connection;
    union socket_address from = copy_of(rdma_get_local_addr(connection->id));
    union socket_address to = copy_of(rdma_get_peer_addr(connection->id));
    from.v4.sin_port = to.v4.sin_port = 0; /* it is in the same place in both families */
    knock->id = id_new(connection->rdma, connection->base, &knock->watcher);
    if (!knock->id ||
        connection->rdma->verbs.rdma_resolve_addr(knock->id, &from.any, &to.any, ADDRESS_MS))
        knock_free(knock);
}

static void knock_soon(struct connection *connection)
{
    struct knock *knock = connection->knock = zeroes(1, sizeof *knock);
    *knock = (struct knock){.connection = connection,
                            .timer = timer_new(connection->base, on_time_to_knock, knock),
                            .watcher = {on_knock_event, knock}};
    timer_after(knock->timer, KNOCK_AFTER_MS);
}

/* ---- The dial ---- */

static bool nobody_listens(const struct rdma_cm_event *rejection)
{
    if (rejection->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
        return !rejection->param.conn.private_data_len;
    return rejection->status == NO_SUCH_SERVICE;
}

static bool ask_again(const struct verbs *verbs, struct rdma_cm_id *id)
{
    union socket_address target = copy_of(rdma_get_peer_addr(id));
    return !verbs->rdma_resolve_addr(id, NULL, &target.any, ADDRESS_MS);
}

/* Takes the next step, and returns an errno if the dial has failed. */
static int step(struct connection *connection, const struct rdma_cm_event *event)
{
    const struct verbs *verbs = &connection->rdma->verbs;
    struct terms terms;
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return verbs->rdma_resolve_route(connection->id, ROUTE_MS) ? ENETUNREACH : 0;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        knock_soon(connection);
        return connection_propose(connection, verbs->rdma_connect) ? 0 : errno;
    case RDMA_CM_EVENT_ESTABLISHED:
        if (!terms_read(event, &terms))
            return ECONNRESET;
        knock_free(connection->knock);
        connection->watcher.on_event = connection_on_event;
        connection_start(connection, terms);
        return 0;
    case RDMA_CM_EVENT_ADDR_ERROR:
        return event->status == -ETIMEDOUT && ask_again(verbs, connection->id) ? 0 : ENETUNREACH;
    case RDMA_CM_EVENT_ROUTE_ERROR:
        return event->status == -ETIMEDOUT ? ETIMEDOUT : ENETUNREACH;
    case RDMA_CM_EVENT_REJECTED:
        return nobody_listens(event) ? ECONNREFUSED : ECONNABORTED;
    default:
        connection_on_event(connection, event);
        return 0;
    }
}

static void on_dial_event(void *owner, const struct rdma_cm_event *event)
{
    struct connection *connection = owner;
    int error = step(connection, event);
    if (error) {
        knock_free(connection->knock);
        connection_end(connection, error);
    }
}

/* The best of our addresses on the same subnet, since the routing table knows nothing of ports,
 * of their locality or of --if-include. Of no family if there is none. */
static union socket_address choose_source(const struct endpoint *to, const struct interfaces *ours)
{
    for (size_t i = 0; i < ours->count && ours->at[i].standing < STANDING_UNUSED; i++) {
        const struct address *address = &ours->at[i].address;
        if (address_in_subnet(&to->address, address) &&
            (!to->scope || to->scope == if_nametoindex(address->interface)))
            return endpoint_to_socket(&(struct endpoint){*address, 0, to->scope});
    }
    return (union socket_address){0};
}

struct pipe *dial_rdma(const struct transport *transport, struct event_base *base,
                       const struct endpoint *to, const struct interfaces *ours)
{
    struct rdma *rdma = (struct rdma *)transport;
    struct connection *connection = connection_new(rdma, base);
    connection->watcher.on_event = on_dial_event;
    connection->wants_room = true;
    connection->id = id_new(rdma, base, &connection->watcher);
    union socket_address source = choose_source(to, ours);
    union socket_address target = endpoint_to_socket(to);
    if (connection->id &&
        !rdma->verbs.rdma_resolve_addr(connection->id, source.any.sa_family ? &source.any : NULL,
                                       &target.any, ADDRESS_MS))
        return &connection->pipe;
    if (errno == ENODEV)
        errno = ENETUNREACH;
    connection->pipe.ops->close(&connection->pipe);
    return NULL;
}
