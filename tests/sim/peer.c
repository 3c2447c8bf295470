/* Dialling, with the rules and the times of oob/oob.c, dialer.c and meeting.c. */
#include "tests/sim/network.h"

#define LOOK_EVERY (50 * MS)
#define RETRY_FAILED (500 * MS)
#define RETRY_UNANSWERED SECOND /* the kernel's second SYN, and then the dialer's new socket */
#define HANDSHAKE_HOPS 4

static struct world *world_of(const struct peer *peer)
{
    return peer->daemon->world;
}

static void enter(struct peer *peer, enum dial_stage stage, uint64_t duration)
{
    peer->stage = stage;
    alarm_set(&world_of(peer)->clock, &peer->dial, duration);
}

static bool is_cut(const struct peer *peer)
{
    return world_is_cut(world_of(peer), peer->daemon->id, peer->other->id);
}

void peer_try_later(struct peer *peer)
{
    peer->tries++;
    enter(peer, DIAL_RESTING, RETRY_FAILED);
}

static void call(struct peer *peer)
{
    peer->tries++;
    enter(peer, DIAL_CALLING, 2 * world_latency(world_of(peer)));
}

static void hear_answer(struct peer *peer)
{
    struct world *world = world_of(peer);
    if (is_cut(peer)) {
        enter(peer, DIAL_RESTING, RETRY_UNANSWERED);
    } else if (peer->other->process.dead || peer->other->rejects) {
        peer->refused = true;
        enter(peer, DIAL_RESTING, LOOK_EVERY);
    } else {
        peer->refused = false;
        enter(peer, DIAL_CONNECTED, HANDSHAKE_HOPS * world_latency(world));
    }
}

static void shake_hands(struct peer *peer)
{
    struct peer *mirror = peer_of(peer->other, peer->daemon->id);
    bool parent_dialled = peer->daemon->id < peer->other->id;
    struct peer *at_child = parent_dialled ? mirror : peer;
    struct peer *at_parent = parent_dialled ? peer : mirror;
    if (is_cut(peer) || peer->other->process.stops) {
        enter(peer, DIAL_CONNECTED, 4 * LOOK_EVERY);
    } else if (peer->other->process.dead ||
               !rml_accepts(at_child->daemon->rml, at_parent->daemon->id)) {
        peer_try_later(peer);
    } else {
        enter(peer, DIAL_CHOSEN, world_of(peer)->setup.connect_timeout_ms * MS);
        peer_take_link(at_child, socket_pair(at_child, at_parent, parent_dialled), !parent_dialled);
    }
}

static void on_dial(void *arg)
{
    struct peer *peer = arg;
    if (peer->refused && !peer->refuses_alive)
        rml_refused(peer->daemon->rml, peer->other->id);
    if (peer->stage == DIAL_CALLING)
        hear_answer(peer);
    else if (peer->stage == DIAL_CONNECTED)
        shake_hands(peer);
    else
        call(peer);
}

struct peer *peer_of(struct daemon *daemon, rc_id other)
{
    struct peer *peer = table_get(&daemon->peers, other);
    if (!peer) {
        peer = zeroes(1, sizeof *peer);
        *peer = (struct peer){.daemon = daemon,
                              .other = &daemon->world->daemons[other],
                              .known = other == RC_ROOT,
                              .dial = {on_dial, peer, &daemon->process, 0}};
        table_put(&daemon->peers, other, peer);
    }
    return peer;
}

void peer_seek(struct peer *peer, bool wanted)
{
    peer->wanted = wanted;
    if (wanted && peer->known && peer->stage == DIAL_IDLE) {
        world_trace(world_of(peer), "%u dials %u", peer->daemon->id, peer->other->id);
        call(peer);
    } else if (!wanted) {
        peer->stage = DIAL_IDLE;
        peer->refused = false;
        peer->tries++;
        alarm_cancel(&peer->dial);
    }
}

void peer_learn(struct peer *peer)
{
    peer->known = true;
    peer_seek(peer, peer->wanted);
}

void peer_drop(struct peer *peer)
{
    if (peer->link)
        socket_close(peer->link);
    peer->link = NULL;
}

bool peer_answers(const struct peer *peer)
{
    if (world_of(peer)->setup.sabotage == SABOTAGE_KERNEL && peer->other->process.stops)
        return false;
    return !is_cut(peer) &&
           ((peer->link && socket_answers(peer->link)) || peer->stage >= DIAL_CONNECTED);
}

void peer_take_link(struct peer *peer, struct socket *socket, bool dialled)
{
    struct world *world = world_of(peer);
    world_trace(world, "%u is linked to %u", peer->daemon->id, peer->other->id);
    struct peer *mirror = peer_of(peer->other, peer->daemon->id);
    if (mirror->stage == DIAL_CONNECTED)
        peer_try_later(mirror); /* that caller is dismissed */
    peer->refuses_alive = !dialled && peer->refused;
    peer_seek(peer, false);
    peer_drop(peer);
    peer->link = socket;
    peer->known = true;
    peer->links_taken++;
    world->links_made += peer->daemon->id < peer->other->id;
    rml_linked(peer->daemon->rml, peer->other->id);
}
