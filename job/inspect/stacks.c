#include "stacks.h"

#include "../environment.h"
#include "../node/crew.h"
#include "backtrace.h"
#include "traces.h"

#include <sys/param.h>

#define MAX_DEBUGGERS 16

struct slot {
    struct tracing *tracing;
    struct backtrace *backtrace; /* or NULL */
    uint32_t rank;
};

/* A node's part. It is freed when the reduction is over. */
struct tracing {
    LIST_ENTRY(tracing) link; /* until it has contributed */
    struct agent *agent;
    uint32_t ticket, world;
    rc_group *group;
    uint32_t *ranks; /* that are yet to be begun */
    uint32_t count, running;
    struct slot slots[MAX_DEBUGGERS];
    struct event *deadline;
    rc_buf traces;
};

void stacks_ask(struct agent *agent, const struct rank_entry *ranks, size_t count,
                const void *owner, post_answer_fn *fn, void *arg)
{
    rc_buf order = order_new(ORDER_STACKS, ++agent->last_id);
    rc_put_u32(&order, post_expect(agent->post, RC_ROOT, owner, fn, arg));
    rc_put_u32(&order, count ? ranks->world : 0);
    rc_put_u32(&order, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        rc_put_u32(&order, ranks[i].daemon);
        rc_put_u32(&order, ranks[i].rank);
    }
    post_broadcast(agent->post, NULL, TAG_ORDERS, &order);
}

static void on_reduced(rc_overlay *overlay, const rc_result *result, void *arg)
{
    struct tracing *tracing = arg;
    if (result->status != RC_ENDED && rc_self(overlay) == RC_ROOT)
        post_answer(tracing->agent->post, RC_ROOT, tracing->ticket, result->status == RC_OK,
                    result->bytes);
    rc_group_free(tracing->group);
    rc_buf_free(&tracing->traces);
    free(tracing->ranks);
    free(tracing);
}

static void contribute(struct tracing *tracing)
{
    static const char late[] = "(no backtrace: the debugger did not get to it in time)\n";
    for (struct slot *slot = tracing->slots; slot < tracing->slots + MAX_DEBUGGERS; slot++) {
        if (slot->backtrace)
            traces_add(&tracing->traces, late, slot->rank);
        backtrace_free(slot->backtrace);
    }
    while (tracing->count)
        traces_add(&tracing->traces, late, tracing->ranks[--tracing->count]);
    LIST_REMOVE(tracing, link);
    event_free(tracing->deadline);
    rc_overlay *overlay = tracing->agent->overlay;
    rc_status status = rc_reduce(overlay, tracing->group, rc_buf_bytes(&tracing->traces),
                                 traces_merge, on_reduced, tracing);
    if (status != RC_OK)
        on_reduced(overlay, &(rc_result){.status = status}, tracing);
}

static void on_deadline(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    contribute(arg);
}

static const char *path_of(const struct rank *rank)
{
    const struct plan *plan = rank->crew->plan;
    const char *own = env_get(plan->request.apps[plan->map->ranks[rank->number].app].env, "PATH");
    return own ? own : env_get(plan->origin.env, "PATH");
}

static backtrace_fn on_backtrace;

static void fill(struct slot *slot)
{
    struct tracing *tracing = slot->tracing;
    struct crew *crew = agent_find(tracing->agent, tracing->world);
    while (tracing->count && !slot->backtrace) {
        slot->rank = tracing->ranks[--tracing->count];
        const struct rank *rank = crew ? crew_find(crew, slot->rank) : NULL;
        if (!rank || rank->ended || !rank->pid) {
            traces_add(&tracing->traces, "(exited)\n", slot->rank);
            continue;
        }
        slot->backtrace =
            backtrace_start(tracing->agent->base, rank->pid, path_of(rank), on_backtrace, slot);
        tracing->running++;
    }
}

static void on_backtrace(const char *frames, void *arg)
{
    struct slot *slot = arg;
    struct tracing *tracing = slot->tracing;
    traces_add(&tracing->traces, frames, slot->rank);
    backtrace_free(slot->backtrace);
    slot->backtrace = NULL;
    tracing->running--;
    fill(slot);
    if (!tracing->running)
        contribute(tracing);
}

/* Keeps this daemon's ranks. Returns the group of all that have any, or NULL if it is not in it. */
static rc_group *read_ranks(struct tracing *tracing, uint32_t id, rc_reader *order)
{
    rc_overlay *overlay = tracing->agent->overlay;
    uint32_t size = rc_size(overlay), count = rc_get_count(order, 2 * sizeof(uint32_t));
    tracing->ranks = rc_must(calloc(count + 1, sizeof *tracing->ranks));
    rc_id *members = rc_must(calloc(size, sizeof *members));
    while (count--) {
        rc_id daemon = rc_get_u32(order) % size;
        uint32_t rank = rc_get_u32(order);
        members[daemon] = daemon;
        if (daemon == rc_self(overlay))
            tracing->ranks[tracing->count++] = rank;
    }
    size_t member_count = 1; /* the root */
    for (rc_id daemon = 1; daemon < size; daemon++)
        if (members[daemon])
            members[member_count++] = daemon;
    bool is_member = tracing->count || rc_self(overlay) == RC_ROOT;
    rc_group *group = is_member ? rc_group_new(overlay, id, members, member_count) : NULL;
    free(members);
    return group;
}

void stacks_take(struct agent *agent, uint32_t id, rc_reader *order)
{
    struct tracing *tracing = rc_must(calloc(1, sizeof *tracing));
    tracing->agent = agent;
    tracing->ticket = rc_get_u32(order);
    tracing->world = rc_get_u32(order);
    tracing->group = read_ranks(tracing, id, order);
    if (!tracing->group) {
        on_reduced(agent->overlay, &(rc_result){.status = RC_ENDED}, tracing);
        return;
    }
    LIST_INSERT_HEAD(&agent->tracings, tracing, link);
    tracing->deadline = timer_new(agent->base, on_deadline, tracing);
    timer_set(tracing->deadline, STACKS_PATIENCE_MS);
    long debuggers = MIN(sysconf(_SC_NPROCESSORS_ONLN), MAX_DEBUGGERS);
    for (long i = 0; i < debuggers; i++) {
        tracing->slots[i].tracing = tracing;
        fill(&tracing->slots[i]);
    }
    if (!tracing->running)
        contribute(tracing);
}

void stacks_stop(struct agent *agent)
{
    for (struct tracing *tracing = LIST_FIRST(&agent->tracings), *next; tracing; tracing = next) {
        next = LIST_NEXT(tracing, link);
        contribute(tracing);
    }
}
