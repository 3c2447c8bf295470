/* The root decides that a daemon is lost, on its parent's word.
 *
 * It decides at a tick, for all at once, since every announcement costs each daemon a frame and
 * restarts the collectives. And it counts a silence in its own ticks too: while the root is stopped
 * a parent may well give up on a child, which then had no root to turn to. */
#include "rml/state.h"

struct suspect {
    rc_id witness;
    struct report report; /* the latest */
    uint64_t counted_ms;
};

static void dismiss(struct rml *rml, rc_id daemon)
{
    free(table_take(&rml->suspects, daemon));
}

/* A daemon that has moved since is no longer that witness's to report on. */
static bool is_void(const struct rml *rml, rc_id witness, struct report report)
{
    return routes_is_lost(&rml->routes, report.daemon) ||
           (report.finding != FINDING_EXPELLED &&
            witness != routes_parent(&rml->routes, report.daemon));
}

void judge_soon(struct rml *rml)
{
    rml->has_to_judge = true;
    rml->host->wake(rml->arg);
}

void judge_hear(struct rml *rml, rc_id witness, struct report report)
{
    struct suspect *suspect = table_get(&rml->suspects, report.daemon);
    if (is_void(rml, witness, report) || (suspect && suspect->report.finding == FINDING_EXPELLED))
        return;
    uint64_t counted_ms = report.quiet_ms;
    if (suspect && suspect->witness == witness)
        counted_ms = suspect->counted_ms;
    dismiss(rml, report.daemon);
    if (report.finding != FINDING_HEARD) {
        suspect = zeroes(1, sizeof *suspect);
        *suspect = (struct suspect){witness, report, counted_ms};
        table_put(&rml->suspects, report.daemon, suspect);
    }
    rml->heard_again = rml->heard_again || report.finding == FINDING_HEARD;
    if (report.finding == FINDING_HEARD || report.finding >= FINDING_EXITED)
        judge_soon(rml);
    if (report.finding < FINDING_EXITED)
        rml->host->found(rml->arg, report.daemon, report.finding, report.quiet_ms);
}

static void announce(struct rml *rml)
{
    if (rml->judging)
        return;
    membership_act(rml);
    struct report *loss;
    while ((loss = queue_pop(&rml->losses))) {
        membership_find_heirs(rml, *loss);
        free(loss);
    }
}

void rml_hoist(struct rml *rml, rc_id daemon)
{
    if (routes_parent(&rml->routes, daemon) == RC_ROOT ||
        !routes_apply(&rml->routes, (struct change){CHANGE_HOISTED, daemon}))
        return;
    rml->host->found(rml->arg, daemon, FINDING_HEARD, 0);
    announce(rml);
}

void rml_lose(struct rml *rml, rc_id daemon, enum finding finding, uint32_t quiet_ms)
{
    if (!routes_apply(&rml->routes, (struct change){CHANGE_LOST, daemon}))
        return;
    struct report *loss = zeroes(1, sizeof *loss);
    *loss = (struct report){daemon, finding, quiet_ms};
    queue_push(&rml->losses, loss);
    announce(rml);
}

static void consider(struct rml *rml, const struct suspect *suspect)
{
    struct report report = suspect->report;
    bool by_silence = report.finding == FINDING_HUNG || report.finding == FINDING_UNREACHABLE;
    if (is_void(rml, suspect->witness, report)) {
        dismiss(rml, report.daemon);
    } else if (by_silence && suspect->counted_ms + rml->period_ms < report.quiet_ms) {
        rml->has_to_judge = true;
    } else if (report.finding >= FINDING_EXITED) {
        dismiss(rml, report.daemon);
        rml->host->found(rml->arg, report.daemon, report.finding, report.quiet_ms);
        rml_lose(rml, report.daemon, report.finding, report.quiet_ms);
    }
}

void judge_tick(struct rml *rml, uint32_t interval_ms)
{
    /* What went to a daemon before it was heard again, an adoption perhaps, need not wait. */
    if (rml->heard_again)
        post_poll(rml);
    rml->has_to_judge = rml->heard_again = false;
    rml->judging = true;
    /* First, since whoever has reached the root is alive, whatever its old parent says. */
    const struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        if (neighbour->linked)
            rml_hoist(rml, neighbour->id);
    struct suspect *suspect;
    TABLE_FOREACH (suspect, &rml->suspects) {
        suspect->counted_ms += interval_ms;
        consider(rml, suspect);
    }
    rml->judging = false;
    announce(rml);
}
