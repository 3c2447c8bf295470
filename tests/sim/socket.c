/* One end of a connection. A frame waits in its lane, where a more urgent one can pass it; then it
 * is in flight, and then in the other kernel until that process reads it. */
#include "tests/sim/network.h"

#define WRITE_BATCH FRAME_MAX_PAYLOAD
#define KERNEL_BUFFER ((size_t)256 << 10)
#define FIRST_RETRANSMIT (200 * MS)
#define LAST_RETRANSMIT (120 * SECOND)

struct frames {
    struct queue queue;
    size_t size;
};

struct socket {
    struct peer *peer;
    struct socket *other;
    struct frames lanes[LANES], flying, unread;
    struct alarm write, travel, read;
    uint64_t backoff;
    bool closed, at_end, reset;

    /* At the parent, until the child's last word: it is void if either count has moved on. */
    bool meeting, dialled;
    uint32_t links_taken, tries;
};

static void put(struct frames *frames, struct frame *frame)
{
    frames->size += frame->size;
    queue_push(&frames->queue, frame);
}

static struct frame *take(struct frames *frames)
{
    struct frame *frame = queue_pop(&frames->queue);
    frames->size -= frame ? frame->size : 0;
    return frame;
}

static void discard(struct frames *frames)
{
    queue_clear(&frames->queue, frame_release);
    frames->size = 0;
}

static void discard_waiting(struct socket *socket)
{
    for (enum lane lane = 0; lane < LANES; lane++)
        discard(&socket->lanes[lane]);
    discard(&socket->unread);
}

static size_t waiting_size(const struct socket *socket)
{
    size_t size = 0;
    for (enum lane lane = 0; lane < LANES; lane++)
        size += socket->lanes[lane].size;
    return size;
}

static struct world *world_of(const struct socket *socket)
{
    return socket->peer->daemon->world;
}

static void soon(struct socket *socket, struct alarm *alarm)
{
    if (!alarm->ticket)
        alarm_set(&world_of(socket)->clock, alarm, 0);
}

/* ---- Sending ---- */

static void launch(struct socket *socket, size_t limit)
{
    struct world *world = world_of(socket);
    for (enum lane lane = 0; lane < LANES; lane++)
        while (socket->lanes[lane].size && socket->flying.size < limit)
            put(&socket->flying, take(&socket->lanes[lane]));
    uint64_t rate = world->setup.bytes_per_us;
    if (!socket->travel.ticket)
        alarm_set(&world->clock, &socket->travel,
                  world_latency(world) + (rate ? socket->flying.size / rate : 0));
}

static void on_write(void *arg)
{
    struct socket *socket = arg;
    if (waiting_size(socket) && !socket->travel.ticket &&
        socket->other->unread.size < KERNEL_BUFFER)
        launch(socket, world_of(socket)->setup.bytes_per_us ? WRITE_BATCH : SIZE_MAX);
}

void socket_send(struct socket *socket, struct frame *frame)
{
    struct world *world = world_of(socket);
    if (socket->reset ||
        (world->setup.sabotage == SABOTAGE_RESEND && frame->header.type == FRAME_POLL))
        return;
    put(&socket->lanes[frame->header.lane], frame_hold(frame));
    world->longest_queue = MAX(world->longest_queue, waiting_size(socket));
    soon(socket, &socket->write);
}

static void on_travel(void *arg)
{
    struct socket *socket = arg;
    struct socket *other = socket->other;
    struct world *world = world_of(socket);
    if (world_is_cut(world, socket->peer->daemon->id, socket->peer->other->id)) {
        socket->backoff = MIN(MAX(2 * socket->backoff, FIRST_RETRANSMIT), LAST_RETRANSMIT);
        alarm_set(&world->clock, &socket->travel, socket->backoff);
        return;
    }
    socket->backoff = 0;
    if (other->closed) {
        /* The answer is a reset, which need not wait for the other end's next retransmission. */
        discard(&socket->flying);
        if (other->backoff && !socket->reset) {
            socket->reset = true;
            soon(socket, &socket->read);
        }
    } else {
        while (socket->flying.size)
            put(&other->unread, take(&socket->flying));
        other->at_end = socket->closed;
        soon(other, &other->read);
    }
    if (waiting_size(socket))
        soon(socket, &socket->write);
}

bool socket_answers(const struct socket *socket)
{
    return !socket->backoff && !socket->reset;
}

/* ---- Receiving ---- */

static void account(struct socket *socket, const struct frame *frame)
{
    static const char *const names[FRAME_TYPES] = {[FRAME_ROUTES] = "routes",
                                                   [FRAME_END] = "end",
                                                   [FRAME_DATA] = "data",
                                                   [FRAME_POLL] = "poll",
                                                   [FRAME_ACK] = "ack"};
    struct world *world = world_of(socket);
    struct daemon *ends[] = {socket->peer->daemon, socket->peer->other};
    world->digest = scramble(world->digest + ends[0]->id, world->clock.now + frame->size);
    if (frame->header.type == FRAME_BEAT)
        return;
    for (size_t i = 0; i < 2; i++) {
        ends[i]->load.frames++;
        ends[i]->load.bytes += frame->size;
    }
    world_trace(world, "  %u reads from %u: %s %u>%u, lane %u, %zu bytes", ends[0]->id, ends[1]->id,
                names[frame->header.type], frame->header.from, frame->header.to, frame->header.lane,
                frame->size);
}

static void finish_meeting(struct socket *socket)
{
    struct peer *peer = socket->peer;
    bool awaited =
        socket->dialled ? socket->tries == peer->tries : socket->links_taken == peer->links_taken;
    socket->meeting = false;
    if (awaited && !socket->reset) {
        peer_take_link(peer, socket, socket->dialled);
        return;
    }
    socket_close(socket);
    if (awaited && socket->dialled)
        peer_try_later(peer);
}

static void on_read(void *arg)
{
    struct socket *socket = arg;
    struct peer *peer = socket->peer;
    struct world *world = world_of(socket);
    if (socket->meeting)
        finish_meeting(socket);
    struct frame *frame;
    while ((frame = take(&socket->unread))) {
        account(socket, frame);
        if (world->setup.sabotage == SABOTAGE_BYTES && frame->size > FRAME_MAX_PAYLOAD)
            ++*(frame->lender ? (uint8_t *)frame->lent.data : &frame->bytes[FRAME_MAX_PAYLOAD]);
        rml_receive(peer->daemon->rml, peer->other->id, frame);
        frame_release(frame);
    }
    if (waiting_size(socket->other))
        soon(socket, &socket->other->write);
    if (socket->closed || !(socket->at_end || socket->reset))
        return;
    /* A close with unread bytes arrives as a reset. */
    bool hung_up = !socket->reset && !(world->setup.jitter && one_in(&world->clock, 4));
    world_trace(world, "%u sees %u %s", peer->daemon->id, peer->other->id,
                hung_up ? "hang up" : "reset");
    peer_drop(peer);
    rml_unlinked(peer->daemon->rml, peer->other->id, hung_up);
}

/* ---- Life ---- */

static struct socket *socket_new(struct peer *peer)
{
    struct process *process = &peer->daemon->process;
    struct socket *socket = zeroes(1, sizeof *socket);
    socket->peer = peer;
    socket->write = (struct alarm){on_write, socket, process, 0};
    socket->travel = (struct alarm){on_travel, socket, NULL, 0};
    socket->read = (struct alarm){on_read, socket, process, 0};
    queue_push(&peer->daemon->world->sockets, socket);
    return socket;
}

struct socket *socket_pair(struct peer *at_child, struct peer *at_parent, bool parent_dialled)
{
    struct socket *child = socket_new(at_child);
    struct socket *parent = socket_new(at_parent);
    child->other = parent;
    parent->other = child;
    parent->meeting = true;
    parent->dialled = parent_dialled;
    parent->links_taken = at_parent->links_taken;
    parent->tries = at_parent->tries;
    launch(child, 0);
    return child;
}

void socket_close(struct socket *socket)
{
    const struct daemon *daemon = socket->peer->daemon;
    bool was_killed = daemon->process.dead && !daemon->ended;
    socket->closed = true;
    socket->meeting = false;
    if (!socket->reset)
        launch(socket, was_killed ? 0 : KERNEL_BUFFER);
    discard_waiting(socket);
}

void sockets_close_all(struct daemon *daemon)
{
    const struct queue *sockets = &daemon->world->sockets;
    for (size_t i = 0; i < sockets->count; i++) {
        struct socket *socket = queue_at(sockets, i);
        if (socket->peer->daemon == daemon && !socket->closed)
            socket_close(socket);
    }
}

void daemon_reset_link(struct daemon *daemon, rc_id peer, uint64_t notice_within)
{
    struct world *world = daemon->world;
    struct socket *link = peer_of(daemon, peer)->link;
    if (!link)
        return;
    world_trace(world, "FAULT: reset between %u and %u", daemon->id, peer);
    struct socket *ends[] = {link, link->other};
    for (size_t i = 0; i < 2; i++) {
        ends[i]->reset = true;
        discard_waiting(ends[i]);
        discard(&ends[i]->flying);
        alarm_cancel(&ends[i]->travel);
        alarm_set(&world->clock, &ends[i]->read, draw(&world->clock, notice_within));
    }
}

void socket_free(void *item)
{
    struct socket *socket = item;
    discard_waiting(socket);
    discard(&socket->flying);
    free(socket);
}
