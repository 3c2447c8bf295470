/* A schedule is one or two rounds of traffic with faults, one without, and an ending. After each
 * round everything must settle: what has not by the deadline is a deadlock. */
#include "tests/sim/schedule.h"

#include <inttypes.h>

/* A short fault ends this long before the timeout: the silence began up to a heartbeat before it,
 * and the redials and a last chance for the parent come after. */
#define MARGIN (6 * SECOND)
#define MAX_QUEUE ((size_t)2 << 20)
#define MAX_QUEUE_IN_FLOOD ((size_t)96 << 20)

struct schedule *schedule_of(const struct daemon *daemon)
{
    return daemon->world->setup.arg;
}

void *schedule_own(struct schedule *schedule, size_t size)
{
    void *memory = zeroes(1, size);
    queue_push(&schedule->owned, memory);
    return memory;
}

bool schedule_survives(const struct schedule *schedule, rc_id id)
{
    return !world_has_lost(schedule->world, id);
}

static void on_writable(struct daemon *daemon)
{
    traffic_writable(daemon);
    groups_writable(daemon);
}

static struct setup choose_setup(uint64_t seed, bool *floods)
{
    static const char *const trees[] = {"radix:2",  "radix:3", "radix",  "binomial",
                                        "binomial", "linear",  "linear", "direct"};
    static const uint32_t timeouts_ms[] = {8000, 12000, 12000, 20000, 20000, 60000};
    static const uint64_t jitters[] = {100, 2 * MS, 10 * MS};
    struct clock dice = {.chance = ~seed};
    *floods = one_in(&dice, 200);
    const char *tree = trees[draw(&dice, COUNT_OF(trees))];
    uint64_t size = 2 + draw(&dice, *floods ? 6 : 12);
    if (!*floods && one_in(&dice, strcmp(tree, "radix") ? 32 : 4))
        size = MAX_DAEMONS - draw(&dice, 6);
    struct setup setup = setup_of(tree, (uint32_t)size);
    setup.seed = seed;
    setup.heartbeat_timeout_ms = timeouts_ms[draw(&dice, COUNT_OF(timeouts_ms))];
    setup.connect_timeout_ms = one_in(&dice, 4) ? 4000 : 10000;
    setup.jitter = jitters[draw(&dice, COUNT_OF(jitters))];
    setup.bytes_per_us = one_in(&dice, 2) ? 10 : 1000;
    return setup;
}

static char *unfinished(const struct schedule *schedule)
{
    char *what = repair_unfinished(schedule);
    what = what ? what : traffic_unfinished(schedule);
    return what ? what : groups_unfinished(schedule);
}

/* A faulty daemon can hide the fault of one below it, so each may cost a timeout. */
static void settle(struct schedule *schedule, char *(*left_to_do)(const struct schedule *))
{
    struct world *world = schedule->world;
    uint64_t timeouts = 2 + (uint64_t)__builtin_popcountll(schedule->may_be_lost);
    uint64_t deadline = world->clock.now + 60 * SECOND +
                        timeouts * (world->setup.heartbeat_timeout_ms * MS + MARGIN);
    char *what;
    while (!world_failed(world) && (what = left_to_do(schedule))) {
        if (world->clock.now > deadline)
            world_fail(world, "stuck: %s", what);
        free(what);
        world_run(world, SECOND / 2);
    }
}

static void play_round(struct schedule *schedule, void (*plan_faults)(struct schedule *))
{
    struct world *world = schedule->world;
    uint64_t longest = world->setup.heartbeat_timeout_ms * MS - MARGIN;
    schedule->window = plan_faults ? longest >> (2 * draw(&world->clock, 4)) : 100 * MS;
    if (plan_faults == faults_plan_blackout)
        schedule->window = longest;
    schedule->over_at = world->clock.now + schedule->window;
    world_trace(world, "ROUND with a window of %" PRIu64 " ms", schedule->window / MS);
    traffic_plan(schedule);
    groups_plan(schedule);
    if (plan_faults)
        plan_faults(schedule);
    world_run(world, schedule->over_at - world->clock.now);
    settle(schedule, unfinished);
    /* The next round's faults must not add to a silence that is left from this one's. */
    world_run(world, plan_faults ? MARGIN : 0);
    settle(schedule, unfinished);
}

static void play_blackout(struct schedule *schedule)
{
    struct world *world = schedule->world;
    play_round(schedule, faults_plan_blackout);
    if (routes_epoch(world_routes(world)))
        world_fail(world, "a short outage moved %u daemons to the root",
                   routes_epoch(world_routes(world)));
}

static void play_firewalls(struct schedule *schedule)
{
    play_round(schedule, faults_plan_firewalls);
    for (rc_id id = 0; id < schedule->world->size; id++)
        schedule->world->daemons[id].rejects = false;
}

static char *still_running(const struct schedule *schedule)
{
    for (rc_id id = 0; id < schedule->world->size; id++)
        if (process_runs(&schedule->world->daemons[id].process))
            return rc_format("%u outlives the overlay", id);
    return NULL;
}

/* The root closes or is killed, or some daemon aborts. Within 3 s nothing is left. */
static void play_ending(struct schedule *schedule)
{
    struct world *world = schedule->world;
    rc_id id = (rc_id)draw(&world->clock, world->size);
    schedule->may_be_lost = UINT64_MAX;
    if (one_in(&world->clock, 3))
        daemon_kill(world->daemons);
    else
        rml_end(world->daemons[schedule_survives(schedule, id) ? id : RC_ROOT].rml, "the end");
    world_run(world, 3 * SECOND);
    char *what = still_running(schedule);
    if (what)
        world_fail(world, "%s", what);
    free(what);
}

static void play(struct schedule *schedule)
{
    struct world *world = schedule->world;
    world_run(world, SECOND);
    if (one_in(&world->clock, 16))
        play_blackout(schedule);
    else if (one_in(&world->clock, 12))
        play_firewalls(schedule);
    else
        play_round(schedule, faults_plan);
    if (!schedule->floods && one_in(&world->clock, 3))
        play_round(schedule, faults_plan);
    if (!schedule->floods)
        play_round(schedule, NULL);
    if (world->longest_queue > (schedule->floods ? MAX_QUEUE_IN_FLOOD : MAX_QUEUE))
        world_fail(world, "a link's queue grew to %zu bytes", world->longest_queue);
    play_ending(schedule);
}

struct outcome schedule_run(uint64_t seed, enum sabotage sabotage, FILE *trace)
{
    static const struct program program = {traffic_deliver, groups_deliver, on_writable,
                                           repair_lost, repair_ended};
    struct schedule schedule = {0};
    struct setup setup = choose_setup(seed, &schedule.floods);
    setup.sabotage = sabotage;
    setup.trace = trace;
    setup.program = &program;
    setup.arg = &schedule;
    struct world *world = schedule.world = world_new(&setup);
    world_trace(world, "SEED %" PRIu64 ": %u daemons, radix %u, timeouts %u and %u ms%s", seed,
                world->size, setup.tree.radix, setup.heartbeat_timeout_ms, setup.connect_timeout_ms,
                schedule.floods ? ", floods" : "");
    traffic_begin(&schedule);
    groups_begin(&schedule);
    play(&schedule);

    struct outcome outcome = {world->failure, world->digest, {0}};
    memcpy(outcome.tallies, schedule.tallies, sizeof outcome.tallies);
    groups_end(&schedule);
    world_free(world);
    queue_clear(&schedule.owned, free);
    return outcome;
}
