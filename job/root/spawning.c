/* MPI_Comm_spawn: places and starts another world of the same job. */
#include "spawning.h"

#include "../environment.h"
#include "../node/steering.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* How many ranks each node runs now. The caller frees it. */
static uint32_t *count_load(const struct job *job)
{
    uint32_t nodes = job->setup.request->node_count;
    uint32_t *load = rc_must(calloc(nodes, sizeof *load));
    const struct world *world;
    LIST_FOREACH (world, &job->worlds, link)
        for (uint32_t node = 0; node < nodes; node++)
            load[node] += world->parts[node].over ? 0 : world->map->local_sizes[node];
    return load;
}

/* `hosts` is as "a,b:2", or "" for all. A count after a name is passed over. */
static bool is_named(const char *hosts, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = hosts; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (!strncasecmp(at, name, length) && strchr(",: ", at[length]))
            return true;
    }
    return !*hosts;
}

static void list_candidates(const struct job *job, struct app *app, const char *hosts)
{
    uint32_t nodes = job->setup.request->node_count;
    app->shares = rc_must(calloc(nodes, sizeof *app->shares));
    for (uint32_t node = 0; node < nodes; node++) {
        const struct node *at = job_node(job, node);
        bool named = is_named(hosts, at->host.name) ||
                     (at->daemon == RC_ROOT && is_named(hosts, job->setup.origin.host));
        if (named && !rc_is_lost(job->overlay, at->daemon))
            app->shares[app->share_count++].node = node;
    }
}

/* Free slots are filled first. The rest go round the nodes, the least crowded first. */
static void share_out(const struct job *job, struct app *app, uint32_t *load)
{
    uint32_t left = app->ranks, used = 0;
    for (uint32_t extra = 0; left; extra++) {
        for (struct share *share = app->shares; share < app->shares + app->share_count; share++) {
            uint32_t room = job->slots[share->node] + extra, node = share->node;
            uint32_t taken = MIN(left, room - MIN(room, load[node]));
            share->slots += taken;
            load[node] += taken;
            left -= taken;
        }
    }
    for (uint32_t i = 0; i < app->share_count; i++)
        if (app->shares[i].slots)
            app->shares[used++] = app->shares[i];
    app->share_count = used;
}

static struct map *place_spawned(const struct job *job, struct request request, rc_reader *question,
                                 rc_error *error)
{
    uint32_t *load = count_load(job);
    uint64_t total = 0;
    bool ok = request.app_count || rc_fail(error, "it names no program");
    for (struct app *app = request.apps; app < request.apps + request.app_count; app++) {
        const char *hosts = rc_get_string(question);
        list_candidates(job, app, hosts);
        total += app->ranks;
        if (!app->share_count)
            ok = rc_fail(error, "the job has no host among \"%.200s\"", hosts);
        else if (!app->ranks || total > JOB_MAX_RANKS)
            ok = rc_fail(error, "it must ask for 1 to %u ranks", JOB_MAX_RANKS);
        else
            share_out(job, app, load);
    }
    request.nodes = rc_must(calloc(request.node_count, sizeof *request.nodes));
    for (uint32_t node = 0; node < request.node_count; node++)
        request.nodes[node].host =
            (rc_host){.name = job_node(job, node)->host.name, .slots = MAX(load[node], 1)};
    struct map *map = ok ? place_map(&request, NULL, error) : NULL;
    if (map)
        map->universe = MAX(job->universe, map->size);
    free(request.nodes);
    free(load);
    return map;
}

/* A child has its parent's -x and directory, unless it is given others. Open MPI passes on all its
 * variables, and those that were chosen for the parent's node must be chosen afresh. */
static void inherit(struct app *child, const struct app *parent)
{
    char **given = env_inheritable(child->env);
    steering_drop(given);
    char **merged = env_merge((char *const *const[]){parent->env, given}, 2);
    rc_buf packed = {0};
    rc_put_strings(&packed, merged);
    rc_reader reader = rc_read(rc_buf_bytes(&packed));
    free(child->env);
    child->env = rc_get_strings(&reader);
    rc_buf_free(&packed);
    free(merged);
    free(given);
    if (!child->directory)
        child->directory = parent->directory;
}

static struct world *start_spawned(struct world *parent, const struct plan *elder,
                                   struct plan *plan, rc_reader *question, rc_error *error)
{
    struct job *job = parent->job;
    struct request *request = &plan->request;
    if (question->failed || plan->parent_rank >= elder->map->size) {
        rc_fail(error, "it names no program");
        return NULL;
    }
    for (uint32_t i = 0; i < request->app_count; i++)
        inherit(&request->apps[i], &elder->request.apps[elder->map->ranks[plan->parent_rank].app]);
    plan->map = place_spawned(job, *request, question, error);
    plan->inheritance = rc_get_strings(question);
    return plan->map ? world_start(job, plan) : NULL;
}

void spawn_world(struct world *parent, rc_id from, rc_reader *question)
{
    struct job *job = parent->job;
    uint32_t ticket = rc_get_u32(question);
    struct plan plan = {.parent = parent->id, .request = *job->setup.request};
    plan.parent_rank = rc_get_u32(question);
    plan.request.apps = apps_unpack(question, &plan.request.app_count);
    plan.request.placement = NULL;
    plan.request.stdin_rank = STDIN_NONE;

    struct plan *elder = rc_must(plan_unpack(rc_buf_bytes(&parent->plan)));
    rc_error error;
    struct world *world =
        job->ending ? NULL : start_spawned(parent, elder, &plan, question, &error);
    if (world) {
        world->asker = from;
        world->ticket = ticket;
    } else {
        post_answer(job->post, from, ticket, false, (rc_bytes){0});
    }
    if (!world && !job->ending) {
        char *text =
            rc_format("rollcall: rank %u's spawn was refused: %s\n", plan.parent_rank, error.text);
        console_say(job->setup.console, text);
        free(text);
    }
    plan_free(elder);
    free(plan.inheritance);
    apps_free(plan.request.apps, plan.request.app_count);
}
