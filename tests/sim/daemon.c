/* One daemon: the host of rml and grpcomm, wired as in launch/hosting.c and launch/overlay.c. */
#include "tests/sim/network.h"

#define LONGEST_CLOSE (500 * MS)
#define CONTACT "10.0.0.1/24:40000"

static const struct program *program_of(const struct daemon *daemon)
{
    return daemon->world->setup.program;
}

static void send_frame(void *arg, rc_id to, struct frame *frame)
{
    const struct peer *peer = peer_of(arg, to);
    if (peer->link)
        socket_send(peer->link, frame);
}

static void learn(void *arg, rc_id peer, const char *contact)
{
    if (*contact)
        peer_learn(peer_of(arg, peer));
}

static void seek(void *arg, rc_id peer, bool wanted)
{
    peer_seek(peer_of(arg, peer), wanted);
}

static void drop(void *arg, rc_id peer)
{
    peer_drop(peer_of(arg, peer));
}

static bool answers(void *arg, rc_id peer)
{
    return peer_answers(peer_of(arg, peer));
}

static void wake(void *arg)
{
    struct daemon *daemon = arg;
    if (!daemon->errands.ticket)
        alarm_set(&daemon->world->clock, &daemon->errands, 0);
}

static void deliver(void *arg, enum service service, const rc_message *message)
{
    struct daemon *daemon = arg;
    if (service == SERVICE_GRPCOMM)
        grpcomm_receive(daemon->grpcomm, message);
    else if (program_of(daemon)->deliver)
        program_of(daemon)->deliver(daemon, service, message);
}

static void deliver_broadcast(void *arg, const rc_message *message)
{
    if (program_of(arg)->broadcast)
        program_of(arg)->broadcast(arg, message);
}

static void rerouted(void *arg, uint32_t since_epoch)
{
    struct daemon *daemon = arg;
    const struct routes *routes = rml_routes(daemon->rml);
    world_trace(daemon->world, "%u is at epoch %u", daemon->id, routes_epoch(routes));
    for (uint32_t index = since_epoch; index < routes_epoch(routes); index++) {
        struct change change = routes_change(routes, index);
        bool lost = change.kind == CHANGE_LOST;
        struct peer *peer = table_get(&daemon->peers, change.id);
        if (peer && change.id > daemon->id && (lost || daemon->id != RC_ROOT))
            peer_seek(peer, false);
        if (daemon->id != RC_ROOT)
            continue;
        world_trace(daemon->world, "ROOT: %u is %s", change.id, lost ? "lost" : "hoisted");
        if (lost && program_of(daemon)->lost)
            program_of(daemon)->lost(daemon, change.id);
    }
    grpcomm_rerouted(daemon->grpcomm);
}

static void writable(void *arg)
{
    if (program_of(arg)->writable)
        program_of(arg)->writable(arg);
}

static void ended(void *arg, const char *reason, bool alone)
{
    struct daemon *daemon = arg;
    struct clock *clock = &daemon->world->clock;
    world_trace(daemon->world, "%u ENDS: %s", daemon->id, reason);
    if (daemon->ended)
        world_fail(daemon->world, "%u ended twice", daemon->id);
    daemon->ended = true;
    daemon->ended_alone = alone;
    alarm_set(clock, &daemon->exit, draw(clock, LONGEST_CLOSE));
    if (program_of(daemon)->ended)
        program_of(daemon)->ended(daemon);
}

/* The roll call loses the daemon from within this call too. */
static void found(void *arg, rc_id id, enum finding finding, uint32_t quiet_ms)
{
    static const char *const names[FINDINGS] = {"heard",  "unknown", "silent",      "stalled",
                                                "exited", "hung",    "unreachable", "expelled"};
    struct daemon *root = arg;
    world_trace(root->world, "ROOT: finds %u %s after %u ms", id, names[finding], quiet_ms);
    root->world->daemons[id].finding = finding;
    if (finding >= FINDING_EXITED)
        rml_lose(root->rml, id, finding, quiet_ms);
}

static const char *contact(void *arg, rc_id id)
{
    (void)arg, (void)id;
    return CONTACT;
}

static void on_tick(void *arg)
{
    struct daemon *daemon = arg;
    if (daemon->ended)
        return;
    rml_tick(daemon->rml, daemon->tick_ms);
    daemon->tick_ms = rml_tick_ms(daemon->rml);
    alarm_set(&daemon->world->clock, &daemon->tick,
              daemon->tick_ms * MS + draw(&daemon->world->clock, daemon->world->setup.jitter));
}

static void on_errands(void *arg)
{
    struct daemon *daemon = arg;
    rml_run(daemon->rml);
    uint32_t wanted_ms = rml_tick_ms(daemon->rml);
    if (wanted_ms < daemon->tick_ms) {
        daemon->tick_ms = wanted_ms;
        alarm_set(&daemon->world->clock, &daemon->tick, wanted_ms * MS);
    }
}

static void on_exit_due(void *arg)
{
    struct daemon *daemon = arg;
    daemon->process.dead = true;
    sockets_close_all(daemon);
}

void daemon_start(struct world *world, rc_id id)
{
    static const struct rml_host rml_host = {send_frame, learn, seek,    drop,
                                             answers,    wake,  deliver, rerouted,
                                             writable,   ended, found,   contact};
    static const struct grpcomm_host grpcomm_host = {deliver_broadcast, writable};
    const struct setup *setup = &world->setup;
    struct daemon *daemon = &world->daemons[id];
    *daemon = (struct daemon){.world = world,
                              .id = id,
                              .tick = {on_tick, daemon, &daemon->process, 0},
                              .errands = {on_errands, daemon, &daemon->process, 0},
                              .exit = {on_exit_due, daemon, &daemon->process, 0}};
    struct rml_options options = {.self = id,
                                  .tree = setup->tree,
                                  .heartbeat_timeout_ms = setup->heartbeat_timeout_ms,
                                  .connect_timeout_ms = setup->connect_timeout_ms,
                                  .introduction_timeout_ms = setup->connect_timeout_ms};
    daemon->rml = rml_new(&options, &rml_host, daemon);
    daemon->grpcomm = grpcomm_new(daemon->rml, &grpcomm_host, NULL, daemon);
    if (id != RC_ROOT) {
        rc_id parent = tree_parent(&setup->tree, id);
        peer_learn(peer_of(daemon, parent));
        rml_introduce(daemon->rml, parent);
    }
    daemon->tick_ms = rml_tick_ms(daemon->rml);
    uint64_t phase = setup->jitter ? draw(&world->clock, SECOND) : 0;
    alarm_set(&world->clock, &daemon->tick, daemon->tick_ms * MS + phase);
}

void daemon_stop(struct daemon *daemon)
{
    world_trace(daemon->world, "FAULT: %u is stopped", daemon->id);
    daemon->process.stops++;
}

void daemon_continue(struct daemon *daemon)
{
    world_trace(daemon->world, "%u continues", daemon->id);
    process_continue(&daemon->world->clock, &daemon->process);
}

void daemon_kill(struct daemon *daemon)
{
    world_trace(daemon->world, "FAULT: %u is killed", daemon->id);
    on_exit_due(daemon);
}

bool daemon_is_alive(const struct daemon *daemon)
{
    return !daemon->ended && !daemon->process.dead;
}

bool daemon_is_attached(const struct daemon *daemon)
{
    if (daemon->id == RC_ROOT)
        return true;
    rc_id parent = routes_parent(world_routes(daemon->world), daemon->id);
    return rml_is_linked(daemon->rml, parent) &&
           rml_is_linked(daemon->world->daemons[parent].rml, daemon->id);
}

void daemon_clear(struct daemon *daemon)
{
    daemon->ended = true;
    grpcomm_free(daemon->grpcomm);
    rml_free(daemon->rml);
    table_clear(&daemon->peers, free);
    queue_clear(&daemon->process.overdue, NULL);
}
