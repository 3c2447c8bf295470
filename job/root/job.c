/* Starts a job's first world, and decides when the job must end. */
#include "../inspect/canvass.h"
#include "../io/input.h"
#include "../loop.h"
#include "../stage/preload.h"
#include "addresses.h"
#include "names.h"
#include "roster.h"
#include "survey.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

/* ---- Ending ---------------------------------------------------------------------------------- */

static void drop_survey(struct job *job)
{
    survey_free(job->survey);
    job->survey = NULL;
}

static bool is_preparing(const struct job *job)
{
    return job->survey || preload_is_sending(job->preload);
}

static bool is_preparing_on(const struct job *job, uint32_t node)
{
    return job->survey || preload_needs(job->preload, node);
}

static void order_end(struct job *job, uint32_t grace_ms)
{
    job->ending = true;
    drop_survey(job);
    preload_stop(job->preload);
    struct world *world;
    LIST_FOREACH (world, &job->worlds, link) {
        rc_buf order = order_new(ORDER_END, world->id);
        rc_put_u32(&order, grace_ms);
        /* To all daemons, since what waits to be sent to a world's group is dropped with it. */
        post_broadcast(job->post, NULL, TAG_ORDERS, &order);
    }
}

void job_abandon(struct job *job, bool at_once)
{
    order_end(job, at_once ? 0 : job->setup.request->kill_grace_ms);
}

void job_end(struct job *job)
{
    if (job->ending)
        return;
    order_end(job, job->setup.request->kill_grace_ms);
    if (job->setup.shares_overlay)
        return;
    /* Whoever wants a job ended does not want to sit out the heartbeat timeout first. */
    for (rc_id daemon = 1; daemon < rc_size(job->overlay) && !job_is_done(job); daemon++)
        if (!rc_is_lost(job->overlay, daemon) && rc_describe(job->overlay, daemon)->silent)
            rc_expel(job->overlay, daemon);
}

void job_fail(struct job *job, const struct failure *failure)
{
    /* Ranks that fail while the job ends most likely do so because of it. */
    if (!job->ending || failure->rank == NO_RANK)
        outcome_add(job->setup.outcome, failure);
    bool survived = job->setup.request->keep_going && failure_is_survivable(failure);
    if (!survived || is_preparing(job))
        job_end(job);
}

void job_trouble(struct job *job, const char *format, ...)
{
    rc_error error;
    va_list args;
    va_start(args, format);
    vsnprintf(error.text, sizeof error.text, format, args);
    va_end(args);
    job_fail(job, &(struct failure){.kind = FAILURE_SYSTEM, .rank = NO_RANK, .text = error.text});
}

/* Returns whether the job was waiting for the node. */
static bool give_up_on(struct job *job, uint32_t node)
{
    bool needed = is_preparing_on(job, node);
    for (struct world *world = LIST_FIRST(&job->worlds), *next; world; world = next) {
        next = LIST_NEXT(world, link);
        if (!world->parts[node].over) {
            needed = true;
            world_lose(world, node);
        }
    }
    return needed;
}

/* A daemon whose ranks are done, or that never had any, takes nothing with it. */
static void lose_daemon(struct job *job, rc_id daemon)
{
    uint32_t node = job->node_of[daemon];
    if (node == NO_NODE || !give_up_on(job, node))
        return;
    const char *host = job_node(job, node)->host.name;
    job_fail(job, &(struct failure){.kind = FAILURE_LOST, .rank = NO_RANK, .host = host});
}

bool job_leave_silent_daemons(struct job *job)
{
    if (!job->ending || !job->setup.shares_overlay || job->silence_reviewed)
        return false;
    job->silence_reviewed = true;
    bool *out_of_reach = daemons_out_of_reach(job->overlay), left = false;
    for (uint32_t node = 0; node < job->setup.request->node_count; node++)
        if (out_of_reach[job_node(job, node)->daemon] &&
            !rc_is_lost(job->overlay, job_node(job, node)->daemon))
            left |= give_up_on(job, node);
    free(out_of_reach);
    return left;
}

bool job_depends_on(const struct job *job, rc_id daemon)
{
    for (uint32_t node = 0; node < job->setup.request->node_count; node++) {
        bool awaited = is_preparing_on(job, node);
        const struct world *world;
        LIST_FOREACH (world, &job->worlds, link)
            awaited |= !world->parts[node].over;
        rc_id on_the_way = job_node(job, node)->daemon;
        while (awaited && on_the_way > daemon)
            on_the_way = rc_describe(job->overlay, on_the_way)->parent;
        if (awaited && on_the_way == daemon)
            return true;
    }
    return false;
}

bool job_can_report(const struct job *job, const struct failure *failure)
{
    const struct world *world = job_find_world(job, failure->world);
    const struct part *part = world ? &world->parts[failure->node] : NULL;
    for (int lane = 0; part && !part->over && lane < OUTPUT_LANES; lane++)
        if (part->received[lane] < failure->written[lane])
            return false;
    return !job->ending;
}

bool job_is_done(const struct job *job)
{
    return !is_preparing(job) && LIST_EMPTY(&job->worlds);
}

/* ---- Running --------------------------------------------------------------------------------- */

struct world *job_find_world(const struct job *job, uint32_t id)
{
    struct world *world;
    LIST_FOREACH (world, &job->worlds, link)
        if (world->id == id)
            break;
    return world;
}

void job_event(struct job *job, const rc_event *event)
{
    if (event->kind == RC_EVENT_SILENT || event->kind == RC_EVENT_LOST)
        job->silence_reviewed = false;
    struct world *world;
    if (event->kind == RC_EVENT_LOST)
        lose_daemon(job, event->daemon);
    else if (event->kind == RC_EVENT_SILENT && job->ending && !job->setup.shares_overlay)
        rc_expel(job->overlay, event->daemon);
    else if (event->kind == RC_EVENT_WRITABLE)
        LIST_FOREACH (world, &job->worlds, link)
            if (world->input)
                input_writable(world->input);
}

void job_console_moved(struct job *job)
{
    struct world *world;
    LIST_FOREACH (world, &job->worlds, link)
        world_throttle(world);
}

void job_signal(struct job *job, const uint32_t *ranks, size_t count, int signal)
{
    struct world *world;
    LIST_FOREACH (world, &job->worlds, link) {
        if (world->spawn && ranks)
            continue;
        rc_buf order = order_new(ORDER_SIGNAL, world->id);
        rc_put_u32(&order, (uint32_t)signal);
        for (size_t i = 0; i < (ranks ? count : 1); i++)
            rc_put_u32(&order, ranks ? ranks[i] : ALL_RANKS);
        world_order(world, &order);
    }
}

/* ---- Starting -------------------------------------------------------------------------------- */

bool job_print_map(struct console *console, const struct request *request, const struct map *map,
                   const rc_bytes *answers, rc_error *error)
{
    char *text;
    size_t size;
    FILE *out = rc_must(open_memstream(&text, &size));
    bool ok = place_print(out, request, map, answers, error);
    fclose(out);
    if (ok)
        console_write(console, LANE_STDOUT, (rc_bytes){(uint8_t *)text, size});
    free(text);
    return ok;
}

static bool can_start(struct job *job, const struct map *map)
{
    uint32_t reader = job->setup.request->stdin_rank;
    if (reader < STDIN_ALL && reader >= map->size)
        job_trouble(job, "--stdin %u: the job's ranks are 0 to %u", reader, map->size - 1);
    for (uint32_t node = 0; node < map->node_count; node++) {
        const struct node *at = job_node(job, node);
        if (map->local_sizes[node] && rc_is_lost(job->overlay, at->daemon))
            job_trouble(job, "%s was lost before its ranks could start", at->host.name);
    }
    return !job->ending;
}

static void place_ranks(struct job *job, const rc_bytes *answers)
{
    const struct request *request = job->setup.request;
    rc_error error;
    struct map *map = place_map(request, answers, &error);
    if (!map) {
        job_trouble(job, "%s", error.text);
        return;
    }
    job->setup.outcome->size = map->size;
    job->universe = map->universe;
    for (uint32_t node = 0; node < map->node_count; node++)
        job->slots[node] = MAX(request->nodes[node].host.slots, map->local_sizes[node]);
    if (request->dry_run && !job_print_map(job->setup.console, request, map, answers, &error))
        job_trouble(job, "%s", error.text);
    drop_survey(job);
    if (request->dry_run || !can_start(job, map))
        place_free(map);
    else if (request->preload_binary || request->preload_files)
        job->preload = preload_start(job, map);
    else
        world_start(job, &(struct plan){.request = *request, .map = map});
}

static void review_addresses(struct job *job)
{
    uint32_t count = job->setup.request->node_count;
    const char **contacts = rc_must(calloc(count, sizeof *contacts));
    for (uint32_t node = 0; node < count; node++)
        contacts[node] = rc_describe(job->overlay, job_node(job, node)->daemon)->contact;
    addresses_to_avoid(contacts, count, &job->avoided_addresses);
    free(contacts);
}

struct job *job_start(const struct job_setup *setup)
{
    const struct request *request = setup->request;
    struct agent *agent = setup->agent;
    struct job *job = rc_must(malloc(sizeof *job));
    *job = (struct job){
        .setup = *setup,
        .overlay = agent->overlay,
        .post = agent->post,
        .node_of = rc_must(calloc(rc_size(agent->overlay), sizeof *job->node_of)),
        .slots = rc_must(calloc(request->node_count, sizeof *job->slots)),
        .names = names_new(agent->base, agent->post),
    };
    job->nonce = random_u64();
    for (rc_id daemon = 0; daemon < rc_size(job->overlay); daemon++)
        job->node_of[daemon] = NO_NODE;
    for (uint32_t node = 0; node < request->node_count; node++)
        job->node_of[request->nodes[node].daemon] = node;
    review_addresses(job);

    if (!place_needs_survey(request)) {
        place_ranks(job, NULL);
        return job;
    }
    job->survey = survey_start(job, place_ranks);
    for (rc_id daemon = 0; daemon < rc_size(job->overlay); daemon++)
        if (rc_is_lost(job->overlay, daemon))
            lose_daemon(job, daemon);
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    survey_free(job->survey);
    for (struct world *world = LIST_FIRST(&job->worlds), *next; world; world = next) {
        next = LIST_NEXT(world, link);
        world_free(world);
    }
    roster_free(job->roster);
    preload_free(job->preload);
    names_free(job->names);
    env_free(&job->avoided_addresses);
    free(job->node_of);
    free(job->slots);
    free(job);
}
