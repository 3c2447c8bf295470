/* A parent's watch over its children: it finds that one is silent, back, or lost, and why. The root
 * then decides, in judge.c. A child is watched from its first link or its adoption; before
 * that it is the roll call's. */
#include "rml/state.h"

static bool is_my_child(const struct rml *rml, rc_id id)
{
    return !routes_is_lost(&rml->routes, id) && routes_parent(&rml->routes, id) == rml->self;
}

/* One that the root has yet to hoist is told nothing: the log would send it back to its parent. */
static void review(struct rml *rml, struct neighbour *child)
{
    child->watched = is_my_child(rml, child->id);
    if (rml->self == RC_ROOT && !child->watched && !routes_is_lost(&rml->routes, child->id))
        judge_soon(rml);
    else if (child->linked)
        membership_share(rml, child); /* a lost daemon learns its fate from this */
}

void watch_linked(struct rml *rml, struct neighbour *child)
{
    child->may_refuse = false;
    child->head_start_ms = child->told = 0;
    review(rml, child);
}

void watch_adopt(struct rml *rml, rc_id orphan, enum finding parent_fate, uint32_t head_start_ms)
{
    if (orphan <= rml->self || !is_my_child(rml, orphan))
        return;
    struct neighbour *child = neighbour_get(rml, orphan);
    child->watched = true;
    child->reported = FINDING_UNKNOWN; /* its old parent may have called it silent */
    if (child->linked)
        return;
    child->may_refuse = parent_fate != FINDING_EXITED;
    bool had_reason = parent_fate == FINDING_EXITED || parent_fate == FINDING_UNREACHABLE;
    child->head_start_ms = had_reason ? head_start_ms : 0;
    neighbour_seek(rml, child, true);
}

void watch_rerouted(struct rml *rml)
{
    struct neighbour *child;
    TABLE_FOREACH (child, &rml->neighbours) {
        if (child->id < rml->self)
            continue;
        review(rml, child);
        if (!child->watched && (!child->linked || routes_is_lost(&rml->routes, child->id)))
            neighbour_forget(rml, child->id);
    }
}

/* A daemon that hears nobody above it may be the one that is cut off. */
static bool may_accuse(const struct rml *rml)
{
    const struct neighbour *parent = neighbour_find(rml, rml->uplink.parent);
    return rml->self == RC_ROOT ||
           (parent && parent->linked && parent->quiet_ms < DOUBT_PERIODS * rml->period_ms);
}

/* An orphan whose parent was out of reach for long had as long to reach the root. So it does not
 * get the whole timeout again, and neither does each level below it. */
static bool is_past_hope(const struct rml *rml, const struct neighbour *child)
{
    const struct rml_options *options = &rml->options;
    return child->quiet_ms >= DOUBT_PERIODS * rml->period_ms &&
           (uint64_t)child->head_start_ms + child->quiet_ms >=
               (uint64_t)options->heartbeat_timeout_ms + options->connect_timeout_ms &&
           !rml->host->answers(rml->arg, child->id);
}

static enum finding examine(const struct rml *rml, const struct neighbour *child)
{
    if (neighbour_is_gone(child))
        return FINDING_EXITED;
    if (child->quiet_ms >= rml->options.heartbeat_timeout_ms || is_past_hope(rml, child))
        return rml->host->answers(rml->arg, child->id) ? FINDING_HUNG : FINDING_UNREACHABLE;
    if (neighbour_is_silent(rml, child))
        return rml->host->answers(rml->arg, child->id) ? FINDING_STALLED : FINDING_SILENT;
    return child->linked && !child->quiet_ms && may_accuse(rml) ? FINDING_HEARD : FINDING_UNKNOWN;
}

static void watch_child(struct rml *rml, struct neighbour *child)
{
    neighbour_seek(rml, child, neighbour_is_out_of_reach(rml, child));
    if (!may_accuse(rml))
        child->quiet_ms = 0;

    enum finding finding = examine(rml, child);
    if (finding == FINDING_UNKNOWN || finding == child->reported)
        return;
    child->reported = finding;
    uint32_t quiet_ms = finding == FINDING_EXITED ? child->absent_ms : child->quiet_ms;
    membership_report(rml, (struct report){child->id, finding, child->head_start_ms + quiet_ms});
}

void watch_tick(struct rml *rml)
{
    struct neighbour *child;
    TABLE_FOREACH (child, &rml->neighbours) {
        if (child->watched)
            watch_child(rml, child);
        else if (child->id > rml->self && child->quiet_ms >= rml->options.heartbeat_timeout_ms)
            neighbour_forget(rml, child->id);
    }
}
