/* Only the faulty are lost, their orphans attach promptly, and all end up with one tree. */
#include "tests/sim/schedule.h"

#define ATTACH_WITHIN SECOND

struct orphan {
    struct daemon *daemon;
    rc_id heir;
    uint64_t losses; /* so far */
    struct alarm deadline;
};

/* Whether the heir could hear from the root, and reach the orphan. */
static bool had_a_fair_chance(const struct orphan *orphan)
{
    const struct world *world = orphan->daemon->world;
    const struct schedule *schedule = schedule_of(orphan->daemon);
    if (routes_parent(world_routes(world), orphan->daemon->id) != orphan->heir)
        return false;
    for (rc_id id = orphan->daemon->id; id != RC_ROOT;) {
        rc_id parent = routes_parent(world_routes(world), id);
        if (schedule->may_be_lost & BIT(id) || world->daemons[id].rejects ||
            world_is_cut(world, id, parent))
            return false;
        id = parent;
    }
    return true;
}

static void on_deadline(void *arg)
{
    struct orphan *orphan = arg;
    struct daemon *daemon = orphan->daemon;
    /* A later loss may be what cut the heir off, so the second runs from the last. */
    uint64_t losses = schedule_of(daemon)->tallies[TALLY_LOSSES];
    if (orphan->losses != losses && !daemon_is_attached(daemon)) {
        orphan->losses = losses;
        alarm_set(&daemon->world->clock, &orphan->deadline,
                  schedule_of(daemon)->last_loss_at + ATTACH_WITHIN - daemon->world->clock.now);
        return;
    }
    if (!had_a_fair_chance(orphan) || !daemon_is_alive(daemon->world->daemons))
        return;
    schedule_of(daemon)->tallies[TALLY_TIMED_ORPHANS]++;
    if (!daemon_is_attached(daemon))
        world_fail(daemon->world, "orphan %u is not attached 1 s after the loss", daemon->id);
}

void repair_lost(struct daemon *root, rc_id id)
{
    struct schedule *schedule = schedule_of(root);
    struct world *world = root->world;
    schedule->tallies[TALLY_LOSSES]++;
    schedule->last_loss_at = world->clock.now;
    if (!(schedule->may_be_lost & BIT(id)))
        world_fail(world, "%u was healthy, and is lost", id);
    if (world->clock.now < schedule->troubled_until || schedule->floods)
        return;
    struct ids orphans = routes_children(world_routes(world), id);
    for (size_t i = 0; i < orphans.count; i++) {
        struct orphan *orphan = schedule_own(schedule, sizeof *orphan);
        *orphan = (struct orphan){&world->daemons[orphans.at[i]],
                                  routes_parent(world_routes(world), orphans.at[i]),
                                  schedule->tallies[TALLY_LOSSES],
                                  {on_deadline, orphan, NULL, 0}};
        alarm_set(&world->clock, &orphan->deadline, ATTACH_WITHIN);
    }
    free(orphans.at);
}

void repair_ended(struct daemon *daemon)
{
    struct schedule *schedule = schedule_of(daemon);
    schedule->tallies[TALLY_SELF_ENDED] += daemon->ended_alone;
    if (!(schedule->may_be_lost & BIT(daemon->id)))
        world_fail(daemon->world, "%u was healthy, and ended", daemon->id);
}

static const char *unsettled(const struct schedule *schedule, const struct daemon *daemon)
{
    const struct world *world = schedule->world;
    if (world_has_lost(world, daemon->id))
        return process_runs(&daemon->process) ? "is lost, and still runs" : NULL;
    if (schedule->must_be_lost & BIT(daemon->id) || !daemon_is_alive(daemon))
        return "should have been lost";
    if (!daemon_is_attached(daemon))
        return "is not attached";
    if (daemon->id != RC_ROOT &&
        world_is_cut(world, daemon->id, routes_parent(world_routes(world), daemon->id)))
        return "still hangs on a cut link";
    if (routes_epoch(rml_routes(daemon->rml)) != routes_epoch(world_routes(world)))
        return "has old routes";
    return daemon->finding == FINDING_HEARD ? NULL : "is still called silent";
}

char *repair_unfinished(const struct schedule *schedule)
{
    for (rc_id id = 0; id < schedule->world->size; id++) {
        const char *why = unsettled(schedule, &schedule->world->daemons[id]);
        if (why)
            return rc_format("%u %s", id, why);
    }
    return NULL;
}
