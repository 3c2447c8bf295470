/* Follows one world from its start to its last byte of output. */
#include "world.h"

#include "../io/input.h"
#include "meetings.h"
#include "names.h"
#include "roster.h"
#include "spawning.h"

#include <stdlib.h>
#include <string.h>

#define PAUSE_ABOVE ((size_t)2 << 20)
#define RESUME_BELOW ((size_t)1 << 20)

static void answer_spawn(struct world *world, bool ok)
{
    if (world->ticket)
        post_answer(world->job->post, world->asker, world->ticket, ok,
                    ok ? rc_buf_bytes(&world->plan) : (rc_bytes){0});
    world->ticket = 0;
}

static void close_input(struct world *world, uint32_t node)
{
    if (world->input)
        input_close(world->input, job_node(world->job, node)->daemon);
}

static void end_part(struct world *world, uint32_t node)
{
    world->parts[node].over = true;
    close_input(world, node);
    if (--world->unfinished)
        meetings_review(world->job);
    else
        world_free(world);
}

static void end_part_if_over(struct world *world, uint32_t node)
{
    const struct part *part = &world->parts[node];
    if (part->done && part->lanes == part->ended_lanes)
        end_part(world, node);
}

void world_lose(struct world *world, uint32_t node)
{
    answer_spawn(world, false);
    end_part(world, node);
}

/* Returns NO_NODE for a sender that has no part, or none any more. */
static uint32_t sender(const struct world *world, const rc_message *message)
{
    uint32_t node = world->job->node_of[message->from];
    return node == NO_NODE || world->parts[node].over ? NO_NODE : node;
}

/* ---- Output ---------------------------------------------------------------------------------- */

static void set_paused(struct world *world, enum lane lane, bool paused)
{
    if (world->paused[lane] != paused)
        rc_stream_pause(world->job->overlay, world_tag(world->id, lane), paused);
    world->paused[lane] = paused;
}

void world_throttle(struct world *world)
{
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++) {
        size_t backlog = console_backlog(world->job->setup.console, lane);
        set_paused(world, lane, backlog > (world->paused[lane] ? RESUME_BELOW : PAUSE_ABOVE));
    }
}

static void on_output(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct world *world = arg;
    enum lane lane = message->tag - world_tag(world->id, 0);
    console_write(world->job->setup.console, lane, message->bytes);
    world_throttle(world);
    uint32_t node = sender(world, message);
    if (node == NO_NODE)
        return;
    world->parts[node].received[lane] += message->bytes.size;
    if (!message->bytes.size) {
        world->parts[node].ended_lanes |= (uint8_t)(1U << lane);
        end_part_if_over(world, node);
    }
}

/* ---- News ------------------------------------------------------------------------------------ */

static void blame(struct world *world, uint32_t node, struct failure failure)
{
    failure.host = job_node(world->job, node)->host.name;
    failure.world = world->id;
    failure.node = node;
    failure.spawn = world->spawn;
    answer_spawn(world, false);
    job_fail(world->job, &failure);
}

static void take_started(struct world *world, uint32_t node)
{
    if (world->parts[node].started)
        return;
    world->parts[node].started = true;
    if (world->input)
        input_open(world->input, job_node(world->job, node)->daemon);
    if (!--world->unstarted)
        answer_spawn(world, true);
}

static void take_attendance(struct world *world, uint32_t node, rc_reader *reader)
{
    struct attendance *total = &world->attendance;
    uint32_t absent = total->absent_rank;
    attendance_merge(total, attendance_unpack(reader));
    if (total->absent_rank != absent)
        world->absent_node = node;
    if (attendance_is_stuck(total))
        blame(world, world->absent_node,
              (struct failure){.kind = FAILURE_ABSENT,
                               .rank = total->absent_rank,
                               .pid = total->absent_pid,
                               .code = (int)total->absent_meetings});
}

static void take_notice(struct job *job, rc_reader *reader)
{
    const char *topic = rc_get_string(reader), *text = rc_get_string(reader);
    if (outcome_is_new_notice(job->setup.outcome, topic))
        console_say(job->setup.console, text);
}

static void describe_world(struct job *job, rc_id to, rc_reader *question)
{
    uint32_t ticket = rc_get_u32(question);
    const struct world *world = job_find_world(job, rc_get_u32(question));
    post_answer(job->post, to, ticket, world, world ? rc_buf_bytes(&world->plan) : (rc_bytes){0});
}

static void on_news(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct world *world = arg;
    uint32_t node = sender(world, message);
    rc_reader reader = rc_read(message->bytes);
    enum news kind = rc_get_u8(&reader);
    if (node == NO_NODE)
        return;
    switch (kind) {
    case NEWS_STARTED:
        take_started(world, node);
        break;
    case NEWS_INPUT_CLOSED:
        close_input(world, node);
        break;
    case NEWS_FAILURE:
        blame(world, node, failure_unpack(&reader));
        break;
    case NEWS_ATTENDANCE:
        take_attendance(world, node, &reader);
        break;
    case NEWS_NOTICE:
        take_notice(world->job, &reader);
        break;
    case NEWS_DONE:
        take_attendance(world, node, &reader);
        world->parts[node].lanes = rc_get_u8(&reader);
        world->parts[node].done = true;
        end_part_if_over(world, node);
        break;
    case NEWS_PUBLISH:
    case NEWS_LOOKUP:
    case NEWS_UNPUBLISH:
        names_serve(world->job->names, message->from, kind, &reader);
        break;
    case NEWS_MEETING:
        meetings_join(world->job, message->from, &reader);
        break;
    case NEWS_DESCRIBE:
        describe_world(world->job, message->from, &reader);
        break;
    case NEWS_SPAWN:
        spawn_world(world, message->from, &reader);
        break;
    case NEWS_SURVEY:
    case NEWS_RECEIPT:
        break;
    }
}

/* ---- Life ------------------------------------------------------------------------------------ */

static void on_input_failed(int error, void *arg)
{
    job_trouble(arg, "cannot read stdin: %s", describe_errno(error));
}

static void expect_input(struct world *world, uint32_t rank)
{
    struct job *job = world->job;
    if (rank == STDIN_NONE)
        return;
    world->input = input_new(job->setup.agent->base, job->overlay, world_tag(world->id, LANE_STDIN),
                             job->setup.input, on_input_failed, job);
    for (uint32_t node = 0; node < world->map->node_count; node++)
        if (rank == STDIN_ALL ? !world->parts[node].over : node == world->map->ranks[rank].node)
            input_expect(world->input, job_node(job, node)->daemon);
}

static void listen_to_nodes(struct world *world, bool on)
{
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++)
        rc_listen(world->job->overlay, world_tag(world->id, lane), on ? on_output : NULL, world);
    rc_listen(world->job->overlay, world_tag(world->id, LANE_NEWS), on ? on_news : NULL, world);
}

struct world *world_start(struct job *job, struct plan *plan)
{
    plan->world = ++job->setup.agent->last_id;
    plan->nonce = job->nonce;
    plan->avoided_addresses = job->avoided_addresses.list;
    plan->origin = job->setup.origin;
    struct map *map = plan->map;
    struct world *world = rc_must(malloc(sizeof *world));
    *world = (struct world){
        .job = job,
        .id = plan->world,
        .spawn = plan->parent ? ++job->spawns : 0,
        .map = map,
        .group = nodes_group(job->overlay, plan->world, &plan->request, map->local_sizes),
        .parts = rc_must(calloc(map->node_count, sizeof *world->parts)),
        .attendance = NO_ATTENDANCE,
    };
    for (uint32_t node = 0; node < map->node_count; node++) {
        world->parts[node].over = !map->local_sizes[node];
        world->unfinished += !world->parts[node].over;
    }
    world->unstarted = world->unfinished;
    LIST_INSERT_HEAD(&job->worlds, world, link);
    listen_to_nodes(world, true);
    expect_input(world, plan->request.stdin_rank);
    if (!world->spawn)
        job->roster = roster_start(job);

    rc_buf order = order_new(ORDER_START, world->id);
    plan_pack(plan, &world->plan);
    rc_put_raw(&order, world->plan.data, rc_buf_bytes(&world->plan).size);
    if (post_broadcast(job->post, world->group, TAG_ORDERS, &order))
        return world;
    world_free(world);
    job_trouble(job, "the job's arguments, environment and map take more than %zu MiB",
                RC_MAX_MESSAGE >> 20);
    return NULL;
}

void world_order(struct world *world, rc_buf *order)
{
    post_broadcast(world->job->post, world->group, TAG_ORDERS, order);
}

void world_free(struct world *world)
{
    LIST_REMOVE(world, link);
    meetings_review(world->job);
    answer_spawn(world, false);
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++)
        set_paused(world, lane, false);
    listen_to_nodes(world, false);
    for (uint32_t node = 0; node < world->map->node_count; node++)
        close_input(world, node);
    input_free(world->input);
    post_abandon(world->job->post, world->group);
    /* Ranks that were ended, or that failed, may have left a fence open. */
    if (world->job->ending || world->job->setup.outcome->failure_count)
        rc_group_cancel(world->job->overlay, world->group);
    rc_group_free(world->group);
    place_free(world->map);
    rc_buf_free(&world->plan);
    free(world->parts);
    free(world);
}
