/* A daemon's hold on the tree: whom it dials, when it turns to the root, and when it gives up.
 *
 * It only ever dials its parent and the root. When the parent is lost, the ancestor that inherits
 * this daemon dials it, since a frozen parent would never pass the news on. */
#include "rml/state.h"

#define MAX_PATIENCE_MS 1500

/* How long the parent, or an heir, has to make a link before this daemon asks the root. */
static uint32_t patience_ms(const struct rml *rml)
{
    const struct rml_options *options = &rml->options;
    uint32_t share = MIN(options->connect_timeout_ms / 4, options->heartbeat_timeout_ms / 3);
    return MIN(MAX_PATIENCE_MS, share);
}

bool rml_has_uplink(const struct rml *rml)
{
    return rml_is_linked(rml, rml->uplink.parent);
}

bool rml_was_linked(const struct rml *rml)
{
    return rml->uplink.was_linked;
}

static void change_parent(struct rml *rml, rc_id parent)
{
    if (parent != rml->uplink.parent)
        neighbour_forget(rml, rml->uplink.parent);
    rml->uplink = (struct uplink){
        .parent = parent, .was_linked = rml->uplink.was_linked, .adrift_ms = rml->uplink.adrift_ms};
}

void uplink_follow(struct rml *rml, rc_id parent)
{
    if (parent == rml->uplink.parent)
        return;
    change_parent(rml, parent);
    neighbour_seek(rml, neighbour_get(rml, parent), true);
}

void rml_introduce(struct rml *rml, rc_id parent)
{
    if (!rml->ended && !rml->uplink.was_linked && parent < MIN(rml->self, rml->uplink.parent))
        uplink_follow(rml, parent);
}

/* Heartbeats say whether their sender is adrift, so all of a cut-off subtree ends at once. A change
 * does not wait for the next one, which would cost a period for each level. */
static void set_adrift(struct rml *rml, uint32_t adrift_ms)
{
    bool changed = !adrift_ms != !rml->uplink.adrift_ms;
    rml->uplink.adrift_ms = adrift_ms;
    if (changed)
        neighbours_beat(rml);
}

void uplink_linked(struct rml *rml, rc_id parent)
{
    change_parent(rml, parent);
    rml->uplink.was_linked = true;
    set_adrift(rml, 0);
    if (parent != RC_ROOT)
        neighbour_forget(rml, RC_ROOT);
}

/* When an outage ends, the root and the parent come back together. Were the first to answer taken,
 * half the cluster would land on the root. So once the root has answered, the parent gets a last
 * chance. Meanwhile the root is not dialled, so if it offers again it has come as the heir. */
static bool hesitates(struct rml *rml, const struct neighbour *parent)
{
    struct uplink *uplink = &rml->uplink;
    if (!uplink->was_linked || parent->id == RC_ROOT || parent->refused ||
        !neighbour_find(rml, RC_ROOT) || !(parent->seeking || uplink->parent_adrift))
        return false;
    uplink->root_offered = true;
    return uplink->offered_ms < patience_ms(rml);
}

bool rml_accepts(struct rml *rml, rc_id ancestor)
{
    if (rml_can_reach(rml, ancestor) != RC_OK || ancestor > routes_parent(&rml->routes, rml->self))
        return false;
    const struct neighbour *parent = neighbour_find(rml, rml->uplink.parent);
    if (!parent)
        return true;
    /* The parent that it has just left dials it back, before either has the news. */
    if (ancestor > parent->id)
        return parent->seeking;
    return ancestor != RC_ROOT || !hesitates(rml, parent);
}

void uplink_beat(struct rml *rml, bool parent_adrift)
{
    struct uplink *uplink = &rml->uplink;
    if (uplink->parent_adrift && parent_adrift)
        return;
    uplink->parent_adrift = parent_adrift;
    uplink->unheld_ms = 0;
    set_adrift(rml, parent_adrift ? 1 : 0);
}

/* The root may stay stopped for any time. Another parent is lost after the timeout. */
static bool is_overdue(const struct rml *rml, const struct neighbour *parent)
{
    uint32_t limit_ms = rml->options.heartbeat_timeout_ms + DOUBT_PERIODS * rml->period_ms;
    return parent->id != RC_ROOT && parent->quiet_ms >= limit_ms;
}

static bool needs_root(const struct rml *rml, const struct neighbour *parent, bool answers)
{
    const struct uplink *uplink = &rml->uplink;
    uint32_t limit_ms = answers ? rml->options.connect_timeout_ms / 2 : patience_ms(rml);
    return uplink->apart_ms >= limit_ms || is_overdue(rml, parent) ||
           uplink->unheld_ms >= rml->options.heartbeat_timeout_ms / 2;
}

static void consider_giving_up(struct rml *rml, const struct neighbour *root)
{
    /* Before its first link, a daemon stays for as long as the root may want its evidence. */
    uint32_t limit_ms = rml->options.heartbeat_timeout_ms;
    if (!rml->uplink.was_linked)
        limit_ms += rml->options.connect_timeout_ms;

    if (rml->uplink.was_linked && root && neighbour_is_gone(root))
        rml_end(rml, "the launcher is gone");
    else if (rml->uplink.adrift_ms >= limit_ms)
        rml_quit(rml, "this daemon was cut off from the launcher");
}

void uplink_tick(struct rml *rml, uint32_t interval_ms)
{
    struct uplink *uplink = &rml->uplink;
    struct neighbour *parent = neighbour_find(rml, uplink->parent);
    if (!parent) {
        uplink->apart_ms += interval_ms;
        if (uplink->apart_ms >= rml->options.introduction_timeout_ms)
            uplink_follow(rml, RC_ROOT);
        return;
    }

    bool apart = neighbour_is_out_of_reach(rml, parent);
    bool answers = !apart || rml->host->answers(rml->arg, parent->id);
    neighbour_seek(rml, parent, apart);
    uplink->apart_ms = apart ? uplink->apart_ms + interval_ms : 0;
    uplink->root_offered = uplink->root_offered && (apart || uplink->parent_adrift);
    uplink->offered_ms = uplink->root_offered ? uplink->offered_ms + interval_ms : 0;

    bool held = answers && !uplink->parent_adrift && !is_overdue(rml, parent);
    uplink->unheld_ms = held ? 0 : uplink->unheld_ms + interval_ms;
    if (uplink->root_offered && uplink->offered_ms < patience_ms(rml)) {
        neighbour_forget(rml, RC_ROOT);
        held = true;
    } else if (parent->id != RC_ROOT && needs_root(rml, parent, answers)) {
        neighbour_seek(rml, neighbour_get(rml, RC_ROOT), true);
        held = held || rml->host->answers(rml->arg, RC_ROOT);
    } else if (parent->id != RC_ROOT) {
        neighbour_forget(rml, RC_ROOT);
    }
    set_adrift(rml, held ? 0 : uplink->adrift_ms + interval_ms);
    consider_giving_up(rml, neighbour_find(rml, RC_ROOT));
}
