#include "census.h"

#include "../keeper/procfs.h"
#include "../node/crew.h"
#include "../root/world.h"
#include "canvass.h"

#include <stdlib.h>
#include <string.h>

#define PATIENCE_MS 1200

struct census {
    rc_overlay *overlay;
    struct canvass *canvass;
    rc_link *uplinks; /* for each daemon; with no transport if it has none */
    rc_reader *ranks; /* for each daemon: the rest of its answer */
    void (*done)(void *arg);
    void *arg;
};

/* ---- On each daemon -------------------------------------------------------------------------- */

static void put_links(rc_buf *answer, const rc_overlay *overlay)
{
    size_t count;
    rc_link *links = rc_links(overlay, &count);
    rc_put_u32(answer, (uint32_t)count);
    for (const rc_link *link = links; link < links + count; link++) {
        rc_put_u32(answer, link->peer);
        rc_put_string(answer, link->transport);
        rc_put_string(answer, link->address);
        rc_put_u32(answer, link->round_trip_us);
        rc_put_u32(answer, link->silence_ms);
        rc_put_u64(answer, link->queued);
    }
    free(links);
}

static enum rank_state state_of(const struct rank *rank)
{
    if (rank->ended)
        return RANK_EXITED;
    if (!rank->pid)
        return RANK_STARTING;
    return process_is_stopped(procfs_process(rank->pid)) ? RANK_STOPPED : RANK_RUNNING;
}

static void put_rank(rc_buf *answer, const struct rank *rank)
{
    char *executable = rank->pid && !rank->ended ? procfs_executable(rank->pid) : NULL;
    rc_put_u32(answer, rank->crew->plan->world);
    rc_put_u32(answer, rank->number);
    rc_put_u32(answer, (uint32_t)rank->pid);
    rc_put_u8(answer, (uint8_t)state_of(rank));
    rc_put_string(answer, executable);
    free(executable);
}

void census_answer(struct agent *agent, uint32_t id)
{
    rc_buf answer = {0};
    put_links(&answer, agent->overlay);
    const struct crew *crew;
    LIST_FOREACH (crew, &agent->crews, link)
        for (uint32_t local = 0; local < crew->count; local++)
            put_rank(&answer, &crew->ranks[local]);
    canvass_reply(agent, id, &answer);
}

/* ---- At the root ----------------------------------------------------------------------------- */

static void take_links(struct census *census, rc_id from, rc_reader *answer)
{
    for (uint32_t count = rc_get_count(answer, sizeof(rc_id)); count; count--) {
        rc_link link = {.peer = rc_get_u32(answer)};
        link.transport = rc_get_string(answer);
        snprintf(link.address, sizeof link.address, "%s", rc_get_string(answer));
        link.round_trip_us = rc_get_u32(answer);
        link.silence_ms = rc_get_u32(answer);
        link.queued = rc_get_u64(answer);
        const rc_daemon *peer = rc_describe(census->overlay, link.peer);
        if (peer && peer->parent == from)
            census->uplinks[link.peer] = link;
    }
}

static void on_canvassed(void *arg)
{
    struct census *census = arg;
    for (rc_id id = 0; id < rc_size(census->overlay); id++) {
        census->ranks[id] = rc_read(canvass_answer(census->canvass, id));
        take_links(census, id, &census->ranks[id]);
    }
    census->done(census->arg);
}

struct census *census_start(struct agent *agent, void (*done)(void *arg), void *arg)
{
    uint32_t size = rc_size(agent->overlay);
    struct census *census = rc_must(malloc(sizeof *census));
    *census = (struct census){
        .overlay = agent->overlay,
        .canvass =
            canvass_start(agent, ORDER_CENSUS, (rc_bytes){0}, PATIENCE_MS, on_canvassed, census),
        .uplinks = rc_must(calloc(size, sizeof *census->uplinks)),
        .ranks = rc_must(calloc(size, sizeof *census->ranks)),
        .done = done,
        .arg = arg,
    };
    return census;
}

void census_free(struct census *census)
{
    if (!census)
        return;
    canvass_free(census->canvass);
    free(census->uplinks);
    free(census->ranks);
    free(census);
}

bool census_has_heard(const struct census *census, rc_id daemon)
{
    return canvass_answer(census->canvass, daemon).size;
}

const rc_link *census_uplink(const struct census *census, rc_id daemon)
{
    return census->uplinks[daemon].transport ? &census->uplinks[daemon] : NULL;
}

/* For a rank that its daemon did not list. */
static enum rank_state presumed_state(const struct census *census, const struct part *part,
                                      rc_id daemon)
{
    if (part->done)
        return RANK_EXITED;
    if (rc_is_lost(census->overlay, daemon))
        return RANK_LOST;
    return census_has_heard(census, daemon) ? RANK_STARTING : RANK_UNKNOWN;
}

static void take_ranks(rc_reader answer, const struct world *world, struct rank_entry *table)
{
    while (answer.left && !answer.failed) {
        uint32_t id = rc_get_u32(&answer), rank = rc_get_u32(&answer);
        struct rank_entry other;
        struct rank_entry *entry =
            id == world->id && rank < world->map->size ? &table[rank] : &other;
        entry->pid = (pid_t)rc_get_u32(&answer);
        entry->state = rc_get_u8(&answer);
        entry->executable = rc_get_string(&answer);
    }
}

static void list_world(const struct census *census, const struct world *world,
                       struct rank_entry *table)
{
    const struct map *map = world->map;
    for (uint32_t rank = 0; rank < map->size; rank++) {
        uint32_t node = map->ranks[rank].node;
        const struct node *at = job_node(world->job, node);
        table[rank] = (struct rank_entry){
            .world = world->id,
            .spawn = world->spawn,
            .rank = rank,
            .daemon = at->daemon,
            .host = at->daemon == RC_ROOT ? world->job->setup.origin.host : at->host.name,
            .executable = "",
            .state = presumed_state(census, &world->parts[node], at->daemon),
        };
    }
    for (uint32_t node = 0; node < map->node_count; node++)
        if (map->local_sizes[node])
            take_ranks(census->ranks[job_node(world->job, node)->daemon], world, table);
}

struct rank_entry *census_ranks(const struct census *census, const struct job *job, size_t *count)
{
    const struct world *world;
    *count = 0;
    LIST_FOREACH (world, &job->worlds, link)
        *count += world->map->size;
    struct rank_entry *table = rc_must(calloc(*count + 1, sizeof *table));
    size_t end = *count;
    LIST_FOREACH (world, &job->worlds, link) { /* the newest comes first */
        end -= world->map->size;
        list_world(census, world, table + end);
    }
    return table;
}
