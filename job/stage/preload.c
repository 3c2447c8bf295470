/* Pieces are broadcast, so each crosses a link once, and a node passes one on while it writes the
 * one before. A receiver cannot pause a broadcast. So the pieces are counted in laps, each node
 * signs for each lap when it is written, and only a few laps are ever unsigned. */
#include "preload.h"

#include "../io/worker.h"
#include "records.h"
#include "source.h"

#include <errno.h>
#include <sys/param.h>

#define LAP_PIECES 4
#define OPEN_LAPS 4
#define TICK_MS 250
#define MEGABYTE 1e6

struct lap {
    uint32_t unsigned_by; /* how many nodes */
    uint64_t bytes;       /* of all files, up to its end */
};

struct preload {
    struct job *job;
    struct map *map; /* NULL once it is no longer sending */
    uint32_t id;
    rc_group *group;
    uint32_t node_count;

    struct worker *worker;
    bool reading, scanned;
    struct source source; /* the worker's while `reading`, like the next two */
    rc_buf order;
    bool failed;

    uint64_t pieces, laps_sent, laps_signed;
    struct lap laps[OPEN_LAPS];
    uint64_t *receipts; /* for each node */
    uint64_t bytes_written;

    struct event *tick;
    uint64_t began;
};

bool preload_is_sending(const struct preload *preload)
{
    return preload && preload->map;
}

bool preload_needs(const struct preload *preload, uint32_t node)
{
    return preload_is_sending(preload) && preload->map->local_sizes[node];
}

/* ---- Progress -------------------------------------------------------------------------------- */

static char *name_slowest(const struct preload *preload)
{
    const char **names = rc_must(calloc(preload->node_count, sizeof *names));
    size_t count = 0;
    for (uint32_t node = 0; node < preload->map->node_count; node++)
        if (preload_needs(preload, node) && preload->receipts[node] == preload->laps_signed)
            names[count++] = job_node(preload->job, node)->host.name;
    char *folded = rc_fold_names(names, count);
    free(names);
    return folded;
}

static char *describe_progress(const struct preload *preload)
{
    if (!preload->scanned)
        return rc_format("rollcall: preloading, listing the files");
    char *slowest = preload->laps_signed < preload->laps_sent ? name_slowest(preload) : NULL;
    uint64_t size = MAX(preload->source.manifest.size, preload->bytes_written);
    char *line = rc_format("rollcall: preloading, %.1f of %.1f MB, waiting for %s",
                           (double)preload->bytes_written / MEGABYTE, (double)size / MEGABYTE,
                           slowest ? slowest : "the files to be read");
    free(slowest);
    return line;
}

static void on_tick(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct preload *preload = arg;
    char *line = describe_progress(preload);
    console_progress(preload->job->setup.console, line, clock_ms() - preload->began);
    free(line);
    timer_set(preload->tick, TICK_MS);
}

/* ---- Sending --------------------------------------------------------------------------------- */

static bool is_wanted(void *arg)
{
    return worker_wait(((struct preload *)arg)->worker, -1, 0, 0);
}

static void read_piece(void *arg)
{
    struct preload *preload = arg;
    const struct job_setup *setup = &preload->job->setup;
    struct source *source = &preload->source;
    preload->order = order_new(ORDER_PIECE, preload->id);
    preload->failed = (!preload->scanned && !manifest_fill(&source->manifest, setup->request,
                                                           &setup->origin, is_wanted, preload)) ||
                      !source_read(source, &preload->order);
}

static void read_more(struct preload *preload)
{
    if (preload->reading || preload->source.ended ||
        preload->laps_sent - preload->laps_signed == OPEN_LAPS)
        return;
    preload->reading = true;
    worker_go(preload->worker);
}

static void announce(struct preload *preload)
{
    const struct job *job = preload->job;
    rc_buf order = order_new(ORDER_STAGE, preload->id);
    rc_put_u64(&order, job->nonce);
    rc_put_u8(&order, job->setup.request->preload_binary);
    rc_put_u8(&order, job->setup.request->preload_files != NULL);
    post_broadcast(job->post, preload->group, TAG_ORDERS, &order);
}

static void on_piece(void *arg)
{
    struct preload *preload = arg;
    const struct source *source = &preload->source;
    preload->reading = false;
    if (preload->failed) {
        job_fail(preload->job, &(struct failure){.kind = source->manifest.failure,
                                                 .rank = NO_RANK,
                                                 .text = source->manifest.error.text});
        return;
    }
    if (!preload->scanned)
        announce(preload);
    preload->scanned = true;
    if (++preload->pieces % LAP_PIECES == 0 || source->ended) {
        rc_put_u8(&preload->order, RECORD_RECEIPT);
        preload->laps[preload->laps_sent++ % OPEN_LAPS] =
            (struct lap){preload->node_count, source->bytes_read};
    }
    post_broadcast(preload->job->post, preload->group, TAG_ORDERS, &preload->order);
    read_more(preload);
}

/* Returns the map. */
static struct map *stop_sending(struct preload *preload)
{
    struct map *map = preload->map;
    preload->map = NULL;
    worker_free(preload->worker);
    preload->worker = NULL;
    event_del(preload->tick);
    console_progress_end(preload->job->setup.console);
    post_abandon(preload->job->post, preload->group);
    return map;
}

static void take_receipt(struct preload *preload, uint32_t node)
{
    struct lap *lap = &preload->laps[preload->receipts[node]++ % OPEN_LAPS];
    if (--lap->unsigned_by)
        return;
    preload->laps_signed++;
    preload->bytes_written = lap->bytes;
    struct job *job = preload->job;
    if (!preload->reading && preload->source.ended && preload->laps_signed == preload->laps_sent)
        world_start(job,
                    &(struct plan){.request = *job->setup.request, .map = stop_sending(preload)});
    else
        read_more(preload);
}

static void on_news(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct preload *preload = arg;
    uint32_t node = preload->job->node_of[message->from];
    rc_reader reader = rc_read(message->bytes);
    enum news kind = rc_get_u8(&reader);
    if (node == NO_NODE)
        return;
    if (kind == NEWS_FAILURE) {
        struct failure failure = failure_unpack(&reader);
        failure.host = job_node(preload->job, node)->host.name;
        job_fail(preload->job, &failure);
    } else if (kind == NEWS_RECEIPT && preload_needs(preload, node)) {
        take_receipt(preload, node);
    }
}

/* ---- Life ------------------------------------------------------------------------------------ */

struct preload *preload_start(struct job *job, struct map *map)
{
    struct agent *agent = job->setup.agent;
    uint32_t id = ++agent->last_id;
    struct preload *preload = rc_must(malloc(sizeof *preload));
    *preload = (struct preload){
        .job = job,
        .map = map,
        .id = id,
        .group = nodes_group(job->overlay, id, job->setup.request, map->local_sizes),
        .source.file = -1,
        .receipts = rc_must(calloc(map->node_count, sizeof *preload->receipts)),
        .tick = timer_new(agent->base, on_tick, preload),
        .began = clock_ms(),
    };
    for (uint32_t node = 0; node < map->node_count; node++)
        preload->node_count += preload_needs(preload, node);
    preload->worker = worker_new(agent->base, read_piece, on_piece, preload);
    if (!preload->worker) {
        job_trouble(job, "cannot preload: %s", describe_errno(errno));
        preload_free(preload);
        return NULL;
    }
    rc_listen(job->overlay, world_tag(id, LANE_NEWS), on_news, preload);
    timer_set(preload->tick, TICK_MS);
    read_more(preload);
    return preload;
}

void preload_stop(struct preload *preload)
{
    if (preload_is_sending(preload))
        place_free(stop_sending(preload));
}

void preload_free(struct preload *preload)
{
    if (!preload)
        return;
    preload_stop(preload);
    struct job *job = preload->job;
    /* To all daemons, since it may have to wait for room, and the group is about to go. */
    rc_buf order = order_new(ORDER_UNSTAGE, preload->id);
    post_broadcast(job->post, NULL, TAG_ORDERS, &order);
    rc_listen(job->overlay, world_tag(preload->id, LANE_NEWS), NULL, NULL);
    rc_group_free(preload->group);
    event_free(preload->tick);
    source_free(&preload->source);
    rc_buf_free(&preload->order);
    free(preload->receipts);
    free(preload);
}
