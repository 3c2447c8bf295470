/* One group's collectives. Each completes once on every member with the same result, fails if it
 * was open during a loss, and fails for no other reason. */
#include <inttypes.h>

#include "tests/sim/schedule.h"

#define MAX_GENERATIONS 16
#define MAX_PART ((size_t)80 << 10)

struct collective {
    bool sums, to_all;
    uint64_t callers;
    uint64_t expected; /* the members that any call awaited */
    bool decided;
    rc_status status;
    uint64_t lost, parts;
};

struct call {
    struct member *member;
    uint64_t generation;
    uint64_t awaited; /* the members that the caller did not know to be lost */
    bool done;
};

struct member {
    struct series *series;
    struct daemon *daemon;
    bool waits; /* for each result before its next call */
    uint64_t called, completed;
    struct call calls[MAX_GENERATIONS];
    struct alarm next;
};

struct series {
    struct schedule *schedule;
    uint64_t members;
    rc_group **handles;
    uint64_t planned, pause;
    struct collective collectives[MAX_GENERATIONS];
    struct member at[MAX_DAEMONS];
};

static rc_bytes contents(const struct series *series, rc_id id, uint64_t generation)
{
    return payload(series->schedule, scramble(series->members, id), generation, MAX_PART);
}

/* A sum and not a union, so that a part that is counted twice shows. */
static void add(rc_buf *total, rc_bytes part, void *arg)
{
    (void)arg;
    rc_reader a = rc_read(rc_buf_bytes(total));
    rc_reader b = rc_read(part);
    uint64_t sum = rc_get_u64(&a) + rc_get_u64(&b);
    total->size = 0;
    rc_put_u64(total, sum);
}

/* The members whose parts a result holds, or 0 if it is damaged. */
static uint64_t parts_in(const struct series *series, uint64_t generation, rc_bytes bytes)
{
    rc_reader reader = rc_read(bytes);
    if (series->collectives[generation].sums)
        return rc_get_u64(&reader);
    uint64_t parts = 0;
    while (reader.left) {
        rc_id id = rc_get_u32(&reader) % SMALL_WORLD;
        if (parts & BIT(id) ||
            !bytes_equal(rc_get_bytes(&reader), contents(series, id, generation)))
            return 0;
        parts |= BIT(id);
    }
    return parts;
}

static const char *judge_success(const struct call *call, const rc_result *result)
{
    struct series *series = call->member->series;
    struct collective *collective = &series->collectives[call->generation];
    if (!collective->to_all && call->member->daemon->id != RC_ROOT)
        return result->bytes.size ? "gave bytes that were for the root" : NULL;
    uint64_t parts = parts_in(series, call->generation, result->bytes);
    if (!parts || parts & ~collective->callers || (collective->parts && parts != collective->parts))
        return "has the wrong parts";
    collective->parts = parts;
    return call->awaited & ~parts ? "succeeded though it was open during a loss" : NULL;
}

static const char *judge(const struct call *call, const rc_result *result)
{
    struct series *series = call->member->series;
    struct collective *collective = &series->collectives[call->generation];
    uint64_t lost = 0;
    for (size_t i = 0; i < result->lost_count; i++) {
        lost |= BIT(result->lost[i]);
        if (!world_has_lost(series->schedule->world, result->lost[i]))
            return "names a daemon that is not lost";
    }
    if (collective->decided && (collective->status != result->status || collective->lost != lost))
        return "ended differently on another member";
    collective->decided = true;
    collective->status = result->status;
    collective->lost = lost;
    if (result->status == RC_OK)
        return judge_success(call, result);
    if (result->status != RC_LOST || lost & ~series->members || !(lost & collective->expected))
        return "failed though no member was lost while it was open";
    return NULL;
}

static void plan_call(struct member *member)
{
    struct clock *clock = &member->daemon->world->clock;
    if (!member->next.ticket && member->called < member->series->planned &&
        (!member->waits || member->completed == member->called))
        alarm_set(clock, &member->next, draw(clock, member->series->pause));
}

static void on_done(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay;
    struct call *call = arg;
    struct member *member = call->member;
    struct daemon *daemon = member->daemon;
    if (result->status == RC_ENDED && daemon->ended && !call->done)
        return;
    world_trace(daemon->world, "%u completes collective %" PRIu64 " of %#" PRIx64 ": status %u",
                daemon->id, call->generation, member->series->members, result->status);
    const char *fault = call->done ? "completed twice" : judge(call, result);
    if (fault)
        world_fail(daemon->world, "on %u, collective %" PRIu64 " of %#" PRIx64 " %s", daemon->id,
                   call->generation, member->series->members, fault);
    call->done = true;
    member->completed++;
    schedule_of(daemon)->tallies[result->status ? TALLY_FAILED_COLLECTIVES : TALLY_COLLECTIVES]++;
    plan_call(member);
}

static void on_next(void *arg)
{
    struct member *member = arg;
    struct series *series = member->series;
    struct daemon *daemon = member->daemon;
    if (daemon->ended)
        return;
    struct collective *collective = &series->collectives[member->called];
    struct call *call = &member->calls[member->called];
    *call = (struct call){.member = member, .generation = member->called++};
    for (rc_id id = 0; id < daemon->world->size; id++)
        if (!routes_is_lost(rml_routes(daemon->rml), id))
            call->awaited |= series->members & BIT(id);
    collective->callers |= BIT(daemon->id);
    collective->expected |= call->awaited;

    rc_buf part = {0};
    if (collective->sums) {
        rc_put_u64(&part, BIT(daemon->id));
    } else {
        rc_put_u32(&part, daemon->id);
        rc_put_bytes(&part, contents(series, daemon->id, call->generation));
    }
    struct contribution contribution = {rc_buf_bytes(&part), collective->sums ? add : NULL,
                                        collective->to_all, on_done, call};
    if (grpcomm_reduce(daemon->grpcomm, series->handles[daemon->id], &contribution) != RC_OK ||
        call->done)
        world_fail(daemon->world, "%u's call was refused, or completed inside itself", daemon->id);
    rc_buf_free(&part);
    plan_call(member);
}

struct series *series_new(struct schedule *schedule, uint64_t members, rc_group **handles)
{
    struct world *world = schedule->world;
    struct series *series = schedule_own(schedule, sizeof *series);
    series->schedule = schedule;
    series->members = members;
    series->handles = handles;
    for (rc_id id = 0; id < world->size; id++) {
        struct member *member = &series->at[id];
        member->series = series;
        member->daemon = &world->daemons[id];
        member->waits = !one_in(&world->clock, 4);
        member->next = (struct alarm){on_next, member, &member->daemon->process, 0};
    }
    return series;
}

void series_plan(struct series *series)
{
    struct world *world = series->schedule->world;
    uint64_t count = 1 + draw(&world->clock, 3);
    series->pause = series->schedule->window / count;
    for (; count; count--) {
        struct collective *collective = &series->collectives[series->planned++];
        collective->sums = !one_in(&world->clock, 4);
        collective->to_all = !(series->members & BIT(RC_ROOT)) || one_in(&world->clock, 2);
    }
    for (rc_id id = 0; id < world->size; id++)
        if (series->members & BIT(id))
            plan_call(&series->at[id]);
}

char *series_unfinished(const struct series *series)
{
    for (rc_id id = 0; id < series->schedule->world->size; id++)
        if (series->members & BIT(id) && schedule_survives(series->schedule, id) &&
            series->at[id].completed < series->planned)
            return rc_format("on %u, collective %" PRIu64 " of %#" PRIx64 " never completed", id,
                             series->at[id].completed, series->members);
    return NULL;
}
