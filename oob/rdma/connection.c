#include "oob/rdma/connection.h"

#include <event2/event.h>

#define MAGIC 0x52434c31 /* "RCL1" */
#define RETRIES 7        /* the most that a device can be asked for */
#define PROBE_MS 250
#define LINGER_MS 5000

static bool is_readable(const struct connection *connection)
{
    return connection->ended || flow_is_readable(&connection->flow);
}

static bool has_new_room(const struct connection *connection)
{
    return connection->wants_room && connection->reached && flow_room(&connection->flow);
}

static void destroy(struct connection *connection)
{
    int saved = errno;
    if (connection->closing)
        LIST_REMOVE(connection, siblings);
    if (connection->completions)
        event_free(connection->completions);
    knock_free(connection->knock);
    queues_clear(&connection->flow.queues);
    id_free(connection->rdma, connection->id); /* the kernel then tells the other end */
    timer_free(connection->notice);
    timer_free(connection->probe);
    free(connection);
    errno = saved;
}

static void note_end(struct connection *connection, int error)
{
    if (!connection->ended)
        connection->error = error;
    connection->ended = true;
}

static void transmit(struct connection *connection)
{
    if (!connection->ended)
        flow_send(&connection->flow, connection->closing);
    if (connection->flow.error)
        note_end(connection, connection->flow.error);
}

/* What arrives is dropped, so that the other end has credit to finish with too. */
static void linger(struct connection *connection)
{
    flow_read(&connection->flow, NULL, SIZE_MAX);
    transmit(connection);
    if (connection->ended || connection->flow.acknowledged == connection->flow.written)
        destroy(connection);
}

/* While it is open: sends what can be sent, and arranges for what has to follow. */
static void settle(struct connection *connection)
{
    const struct flow *flow = &connection->flow;
    transmit(connection);
    if (is_readable(connection) || has_new_room(connection))
        timer_after(connection->notice, 0);
    if (!connection->ended && !connection->probing && flow->posted < flow->written) {
        connection->probing = true;
        timer_after(connection->probe, PROBE_MS);
    }
}

void connection_advance(struct connection *connection)
{
    if (connection->completions)
        flow_collect(&connection->flow);
    if (connection->closing)
        linger(connection);
    else
        settle(connection);
}

void connection_end(struct connection *connection, int error)
{
    note_end(connection, error);
    connection_advance(connection);
}

static void on_completions(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    connection_advance(arg);
}

static void on_notice(void *arg)
{
    struct connection *connection = arg;
    bool readable = is_readable(connection);
    bool has_room = has_new_room(connection);
    if (has_room)
        connection->wants_room = false;
    if (!connection->closing && (readable || has_room))
        connection->pipe.ready(connection->pipe.owner, readable);
}

/* Without credit nothing is sent, so a stopped reader and a vanished host would look alike. */
static void on_probe(void *arg)
{
    struct connection *connection = arg;
    connection->probing = false;
    if (connection->closing) { /* then this timer is the end of its lingering */
        destroy(connection);
        return;
    }
    if (connection->flow.posted < connection->flow.written)
        flow_probe(&connection->flow);
    settle(connection);
}

void connection_on_event(void *owner, const struct rdma_cm_event *event)
{
    switch (event->event) {
    case RDMA_CM_EVENT_DISCONNECTED:
        connection_end(owner, 0);
        break;
    case RDMA_CM_EVENT_UNREACHABLE:
        connection_end(owner, ETIMEDOUT);
        break;
    case RDMA_CM_EVENT_REJECTED:
    case RDMA_CM_EVENT_CONNECT_ERROR:
        connection_end(owner, ECONNABORTED);
        break;
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        connection_end(owner, ENETDOWN);
        break;
    default:
        break;
    }
}

/* ---- The pipe ---- */

static ssize_t fail_with(int error)
{
    errno = error;
    return -1;
}

static ssize_t read_pipe(struct pipe *pipe, void *data, size_t size)
{
    struct connection *connection = (struct connection *)pipe;
    size_t count = flow_read(&connection->flow, data, size);
    settle(connection);
    if (count || (connection->ended && !connection->error))
        return (ssize_t)count;
    return fail_with(connection->ended ? connection->error : EAGAIN);
}

static ssize_t write_pipe(struct pipe *pipe, const void *data, size_t size)
{
    struct connection *connection = (struct connection *)pipe;
    if (connection->ended)
        return fail_with(connection->error ? connection->error : EPIPE);
    size_t count = connection->reached ? flow_write(&connection->flow, data, size) : 0;
    connection->wants_room = count < size;
    settle(connection);
    return count ? (ssize_t)count : fail_with(EAGAIN);
}

static struct pipe_info inspect_pipe(struct pipe *pipe)
{
    struct connection *connection = (struct connection *)pipe;
    if (!connection->reached)
        return (struct pipe_info){0};
    flow_collect(&connection->flow); /* this process may be the one that was stopped */
    settle(connection);
    return (struct pipe_info){.answers = !connection->ended && !flow_is_overdue(&connection->flow),
                              .round_trip_us = connection->flow.round_trip_us,
                              .packet_size = connection->packet_size,
                              .remote =
                                  endpoint_from_socket(rdma_get_peer_addr(connection->id)).address};
}

/* Destroying the queues would drop what is in them, so they stay until that is acknowledged. */
static void close_pipe(struct pipe *pipe)
{
    struct connection *connection = (struct connection *)pipe;
    if (!connection->flow.theirs.slots || !inspect_pipe(pipe).answers) {
        destroy(connection);
        return;
    }
    connection->closing = true;
    LIST_INSERT_HEAD(&connection->rdma->closing, connection, siblings);
    timer_after(connection->probe, LINGER_MS);
    linger(connection);
}

/* ---- Making one ---- */

struct connection *connection_new(struct rdma *rdma, struct event_base *base)
{
    static const struct pipe_ops ops = {read_pipe, write_pipe, inspect_pipe, close_pipe, "rdma"};
    struct connection *connection = zeroes(1, sizeof *connection);
    *connection = (struct connection){.pipe.ops = &ops,
                                      .rdma = rdma,
                                      .base = base,
                                      .watcher = {connection_on_event, connection},
                                      .notice = timer_new(base, on_notice, connection),
                                      .probe = timer_new(base, on_probe, connection)};
    return connection;
}

bool connection_propose(struct connection *connection, __typeof__(rdma_connect) *propose)
{
    const struct queues *queues = &connection->flow.queues;
    if (!flow_open(&connection->flow, connection->rdma, connection->id))
        return false;
    connection->completions = rc_must(event_new(connection->base, queues->channel->fd,
                                                EV_READ | EV_PERSIST, on_completions, connection));
    event_add(connection->completions, NULL);

    rc_buf terms = {0};
    rc_put_u32(&terms, MAGIC);
    rc_put_u32(&terms, queues->depth);
    rc_put_u32(&terms, queues->slot_size);
    struct rdma_conn_param proposal = {.private_data = terms.data,
                                       .private_data_len = (uint8_t)terms.size,
                                       .retry_count = RETRIES,
                                       .rnr_retry_count = RETRIES};
    bool proposed = !propose(connection->id, &proposal);
    rc_buf_free(&terms);
    return proposed;
}

bool terms_read(const struct rdma_cm_event *event, struct terms *terms)
{
    const struct rdma_conn_param *said = &event->param.conn;
    rc_reader reader = rc_read((rc_bytes){said->private_data, said->private_data_len});
    uint32_t magic = rc_get_u32(&reader);
    terms->slots = rc_get_u32(&reader);
    terms->slot_size = rc_get_u32(&reader);
    return magic == MAGIC && terms->slots >= MIN_DEPTH && terms->slot_size > 1;
}

void connection_start(struct connection *connection, struct terms theirs)
{
    const struct rdma_cm_id *id = connection->id;
    enum ibv_mtu mtu =
        verbs_describe_port(&connection->rdma->verbs, id->verbs, id->port_num).active_mtu;
    /* No packet is larger than a message. */
    connection->packet_size = MIN(128U << mtu, theirs.slot_size);
    connection->reached = true;
    flow_start(&connection->flow, theirs);
    settle(connection);
}
