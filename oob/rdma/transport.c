/* The transport's life, and the one channel on which the connection manager reports. */
#include <event2/event.h>
#include <poll.h>

#include "oob/rdma/connection.h"
#include "oob/rdma/rdma.h"

#define EVENTS_AT_ONCE 64
#define LAST_WAIT_MS 1000

static void take_events(struct rdma *rdma)
{
    struct rdma_cm_event *event;
    for (int i = 0; i < EVENTS_AT_ONCE && !rdma->verbs.rdma_get_cm_event(rdma->channel, &event);
         i++) {
        uint8_t data[UINT8_MAX];
        struct rdma_cm_event copy = *event;
        if (copy.param.conn.private_data_len)
            memcpy(data, copy.param.conn.private_data, copy.param.conn.private_data_len);
        copy.param.conn.private_data = data;
        rdma->verbs.rdma_ack_cm_event(event);
        const struct watcher *watcher = copy.id->context; /* a call's is its listener's */
        watcher->on_event(watcher->owner, &copy);
    }
}

static void on_channel_ready(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    take_events(arg);
}

struct rdma_cm_id *id_new(struct rdma *rdma, struct event_base *base, struct watcher *watcher)
{
    if (base && !rdma->channel_ready) {
        rdma->channel_ready = rc_must(
            event_new(base, rdma->channel->fd, EV_READ | EV_PERSIST, on_channel_ready, rdma));
        event_add(rdma->channel_ready, NULL);
    }
    struct rdma_cm_id *id;
    return rdma->verbs.rdma_create_id(rdma->channel, &id, watcher, RDMA_PS_TCP) ? NULL : id;
}

void id_free(struct rdma *rdma, struct rdma_cm_id *id)
{
    if (!id)
        return;
    int saved = errno;
    if (id->qp)
        rdma->verbs.rdma_destroy_qp(id);
    rdma->verbs.rdma_destroy_id(id);
    errno = saved;
}

/* No kernel sends a process's last words after it has gone, as it does for TCP. This takes one
 * round trip, unless a peer has just vanished. */
static void wait_for_last_words(struct rdma *rdma)
{
    uint32_t start_ms = clock_ms();
    for (struct connection *connection; (connection = LIST_FIRST(&rdma->closing));) {
        uint32_t waited_ms = clock_ms() - start_ms;
        if (waited_ms >= LAST_WAIT_MS) {
            connection_end(connection, ETIMEDOUT);
            continue;
        }
        struct pollfd fds[] = {{rdma->channel->fd, POLLIN, 0},
                               {event_get_fd(connection->completions), POLLIN, 0}};
        poll(fds, COUNT_OF(fds), (int)(LAST_WAIT_MS - waited_ms));
        connection_advance(connection);
        take_events(rdma);
    }
}

static void close_transport(const struct transport *transport)
{
    struct rdma *rdma = (struct rdma *)transport;
    wait_for_last_words(rdma);
    if (rdma->channel_ready)
        event_free(rdma->channel_ready);
    if (rdma->channel)
        rdma->verbs.rdma_destroy_event_channel(rdma->channel);
    free(rdma);
}

static bool open_channel(struct rdma *rdma, rc_error *error)
{
    rdma->channel = rdma->verbs.rdma_create_event_channel();
    return (rdma->channel && !evutil_make_socket_nonblocking(rdma->channel->fd)) ||
           rc_fail(error,
                   "cannot open /dev/infiniband/rdma_cm, which the module rdma_ucm makes: %s",
                   strerror(errno));
}

bool rdma_is_built(rc_error *error)
{
    (void)error;
    return true;
}

const struct transport *rdma_transport_open(rc_error *error)
{
    struct rdma *rdma = zeroes(1, sizeof *rdma);
    rdma->transport = (struct transport){listen_rdma, dial_rdma, devices_vet, close_transport};
    if (verbs_load(&rdma->verbs, error) && devices_check(rdma, error) && open_channel(rdma, error))
        return &rdma->transport;
    close_transport(&rdma->transport);
    return NULL;
}
