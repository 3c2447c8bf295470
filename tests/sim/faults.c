/* What goes wrong in a round. All faults begin within the window, and short ones end within it, so
 * that together they stay under the heartbeat timeout and excuse no loss. */
#include "tests/sim/schedule.h"

#define FOREVER UINT64_MAX
#define RECOVERY (8 * SECOND) /* for redials, and then polls, after a fault is over */

struct fault {
    struct schedule *schedule;
    struct daemon *daemon;
    uint64_t these, those; /* for a cut */
    struct alarm begin, end;
};

/* When a fault begins, from now, and how long it lasts. */
struct span {
    uint64_t start, length;
};

static struct clock *clock_of(const struct schedule *schedule)
{
    return &schedule->world->clock;
}

static uint64_t everyone(const struct schedule *schedule)
{
    return BIT(schedule->world->size) - 1;
}

/* Never the root, and more often near it, where daemons have children. */
static rc_id choose_daemon(struct schedule *schedule)
{
    uint64_t bound = schedule->world->size - 1;
    if (one_in(clock_of(schedule), 2))
        bound = 1 + draw(clock_of(schedule), bound);
    return 1 + (rc_id)draw(clock_of(schedule), bound);
}

/* One daemon, a subtree, or a scattering. */
static uint64_t choose_set(struct schedule *schedule)
{
    struct world *world = schedule->world;
    uint64_t set = BIT(choose_daemon(schedule));
    uint64_t shape = draw(&world->clock, 3);
    for (rc_id id = 1; id < world->size; id++)
        if ((shape == 1 && set & BIT(tree_parent(&world->setup.tree, id))) ||
            (shape == 2 && one_in(&world->clock, 4)))
            set |= BIT(id);
    return set;
}

static struct span short_span(struct schedule *schedule)
{
    uint64_t start = draw(clock_of(schedule), schedule->window);
    uint64_t most = (schedule->window - start) >> draw(clock_of(schedule), 4);
    return (struct span){start, draw(clock_of(schedule), most)};
}

/* Half of those that end do so around the timeout, where the two sides race. */
static struct span long_span(struct schedule *schedule)
{
    struct clock *clock = clock_of(schedule);
    uint64_t timeout = schedule->world->setup.heartbeat_timeout_ms * MS;
    struct span span = {draw(clock, schedule->window), FOREVER};
    uint64_t kind = draw(clock, 3);
    if (kind == 1)
        span.length = timeout - 2 * SECOND + draw(clock, 6 * SECOND);
    else if (kind == 2)
        span.length = timeout + draw(clock, timeout);
    return span;
}

static struct fault *plan(struct schedule *schedule, rc_id id, struct span span,
                          void (*begin)(void *arg), void (*end)(void *arg))
{
    struct clock *clock = clock_of(schedule);
    struct fault *fault = schedule_own(schedule, sizeof *fault);
    *fault = (struct fault){.schedule = schedule,
                            .daemon = &schedule->world->daemons[id],
                            .begin = {begin, fault, NULL, 0},
                            .end = {end, fault, NULL, 0}};
    alarm_set(clock, &fault->begin, span.start);
    if (span.length == FOREVER)
        return fault;
    uint64_t over_at = clock->now + span.start + span.length;
    schedule->over_at = MAX(schedule->over_at, over_at);
    schedule->troubled_until = MAX(schedule->troubled_until, over_at + RECOVERY);
    if (end)
        alarm_set(clock, &fault->end, span.start + span.length);
    return fault;
}

static void doom(struct schedule *schedule, uint64_t set, struct span span)
{
    schedule->may_be_lost |= set;
    if (span.length == FOREVER)
        schedule->must_be_lost |= set;
}

/* ---- Links ---- */

static void on_reset(void *arg)
{
    struct daemon *daemon = ((struct fault *)arg)->daemon;
    uint64_t notice_within = one_in(&daemon->world->clock, 2) ? MS : SECOND;
    daemon_reset_link(daemon, routes_parent(rml_routes(daemon->rml), daemon->id), notice_within);
}

static void resets(struct schedule *schedule)
{
    for (uint64_t count = 1 + draw(clock_of(schedule), 8); count; count--)
        plan(schedule, choose_daemon(schedule), (struct span){short_span(schedule).start, 0},
             on_reset, NULL);
}

static void on_cut(void *arg)
{
    const struct fault *fault = arg;
    world_cut(fault->schedule->world, fault->these, fault->those, 1);
}

static void on_mend(void *arg)
{
    const struct fault *fault = arg;
    world_cut(fault->schedule->world, fault->these, fault->those, -1);
}

static void plan_cut(struct schedule *schedule, uint64_t these, uint64_t those, struct span span)
{
    struct fault *fault = plan(schedule, RC_ROOT, span, on_cut, on_mend);
    fault->these = these;
    fault->those = those;
}

static void short_outage(struct schedule *schedule)
{
    uint64_t set = choose_set(schedule);
    plan_cut(schedule, set, ~set, short_span(schedule));
}

void faults_plan_blackout(struct schedule *schedule)
{
    plan_cut(schedule, everyone(schedule), everyone(schedule), short_span(schedule));
}

static void partition(struct schedule *schedule)
{
    uint64_t set = choose_set(schedule);
    struct span span = long_span(schedule);
    doom(schedule, set, span);
    plan_cut(schedule, set, ~set, span);
}

/* A daemon that can reach the root has no excuse. */
static void pair_cut(struct schedule *schedule)
{
    rc_id id = choose_daemon(schedule);
    rc_id parent = routes_parent(world_routes(schedule->world), id);
    if (parent == RC_ROOT)
        schedule->may_be_lost |= BIT(id);
    plan_cut(schedule, BIT(id), BIT(parent), long_span(schedule));
}

/* ---- Processes ---- */

static void on_stop(void *arg)
{
    daemon_stop(((struct fault *)arg)->daemon);
}

static void on_continue(void *arg)
{
    daemon_continue(((struct fault *)arg)->daemon);
}

static void short_stall(struct schedule *schedule)
{
    plan(schedule, choose_daemon(schedule), short_span(schedule), on_stop, on_continue);
}

static void long_stall(struct schedule *schedule)
{
    rc_id id = choose_daemon(schedule);
    struct span span = long_span(schedule);
    doom(schedule, BIT(id), span);
    plan(schedule, id, span, on_stop, on_continue);
}

static void root_stall(struct schedule *schedule)
{
    struct span span = long_span(schedule);
    plan(schedule, RC_ROOT, span.length == FOREVER ? short_span(schedule) : span, on_stop,
         on_continue);
}

static void on_kill(void *arg)
{
    daemon_kill(((struct fault *)arg)->daemon);
}

static void deaths(struct schedule *schedule)
{
    struct clock *clock = clock_of(schedule);
    uint64_t set = choose_set(schedule);
    uint64_t spread = one_in(clock, 3) ? schedule->window / 2 : 0;
    uint64_t start = draw(clock, schedule->window - spread);
    for (rc_id id = 1; id < schedule->world->size; id++) {
        if (!(set & BIT(id)) || one_in(clock, 4))
            continue;
        struct span span = {start + draw(clock, spread), FOREVER};
        doom(schedule, BIT(id), span);
        plan(schedule, id, span, on_kill, NULL);
    }
}

void faults_plan_firewalls(struct schedule *schedule)
{
    struct world *world = schedule->world;
    for (rc_id id = 1; id < world->size; id++)
        world->daemons[id].rejects = one_in(&world->clock, 3);
    deaths(schedule);
}

static void on_expel(void *arg)
{
    const struct daemon *daemon = ((struct fault *)arg)->daemon;
    world_trace(daemon->world, "FAULT: %u is expelled", daemon->id);
    rml_expel(daemon->world->daemons[RC_ROOT].rml, daemon->id);
}

static void expulsion(struct schedule *schedule)
{
    rc_id id = choose_daemon(schedule);
    struct span span = {short_span(schedule).start, FOREVER};
    doom(schedule, BIT(id), span);
    plan(schedule, id, span, on_expel, NULL)->begin.process = &schedule->world->daemons->process;
}

void faults_plan(struct schedule *schedule)
{
    static void (*const kinds[])(struct schedule *) = {
        resets,     resets,   short_outage, faults_plan_blackout,
        partition,  pair_cut, short_stall,  long_stall,
        root_stall, deaths,   deaths,       expulsion};
    struct clock *clock = clock_of(schedule);
    for (uint64_t count = 1 + draw(clock, 1 + draw(clock, 6)); count; count--)
        kinds[draw(clock, COUNT_OF(kinds))](schedule);
}
