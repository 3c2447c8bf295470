/* A parent's watch over its children: it finds that one is silent, back, or lost, and why. The root
 * then decides, in membership.c. A child is watched from its first link or its adoption; before
 * that it is the roll call's. */
#include "rml/state.h"

static bool is_my_child(const struct rml *rml, rc_id id)
{
    return !routes_is_lost(&rml->routes, id) && routes_parent(&rml->routes, id) == rml->self;
}

void watch_linked(struct rml *rml, struct neighbour *child)
{
    if (rml->self == RC_ROOT && !is_my_child(rml, child->id))
        rml_hoist(rml, child->id);
    membership_share(rml, child->id, 0); /* a lost daemon that wakes learns its fate from this */
    child->watched = is_my_child(rml, child->id);
    child->may_refuse = false;
    child->allowance_ms = rml->options.heartbeat_timeout_ms;
}

/* Had an orphan's parent been out of reach for long, the orphan had as long to reach the root. So
 * it does not get the whole timeout again, and neither does each level below it. */
void watch_adopt(struct rml *rml, rc_id orphan, enum finding parent_fate, uint32_t quiet_ms)
{
    if (rml_can_reach(rml, orphan) != RC_OK || orphan <= rml->self || !is_my_child(rml, orphan))
        return;
    uint32_t timeout_ms = rml->options.heartbeat_timeout_ms;
    uint32_t used_ms = parent_fate == FINDING_UNREACHABLE ? MIN(quiet_ms, timeout_ms) : 0;
    struct neighbour *child = neighbour_get(rml, orphan);
    child->watched = true;
    child->reported = FINDING_UNKNOWN; /* its old parent may have called it silent */
    if (child->linked)
        return;
    child->may_refuse = parent_fate != FINDING_EXITED;
    child->allowance_ms =
        MAX(timeout_ms - used_ms, MIN(timeout_ms, rml->options.connect_timeout_ms));
    neighbour_seek(rml, child, true);
}

void watch_rerouted(struct rml *rml)
{
    struct neighbour *child;
    TABLE_FOREACH (child, &rml->neighbours) {
        if (child->id < rml->self)
            continue;
        child->watched = is_my_child(rml, child->id);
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

static enum finding examine(const struct rml *rml, const struct neighbour *child)
{
    if (neighbour_is_gone(child))
        return FINDING_EXITED;
    if (child->quiet_ms >= child->allowance_ms)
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
    if (finding == FINDING_UNKNOWN || finding == child->reported ||
        child->reported >= FINDING_EXITED)
        return;
    child->reported = finding;
    membership_report(rml, child->id, finding, child->quiet_ms);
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
