/* Tells libpmix about a world: its size, where its ranks are, and which of them may connect. */
#include "server.h"

#include <unistd.h>

/* All that one registration borrows. */
struct description {
    struct infos job;
    struct infos *lists; /* one for each app, then one for each local rank */
    size_t list_count;
    char *names, *ranks, *peers;
    pmix_proc_t parent;
};

static bool succeeded(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

pmix_proc_t space_proc(uint64_t nonce, uint32_t world, uint32_t rank)
{
    pmix_proc_t proc = {.rank = rank};
    plan_world_name(&(struct plan){.nonce = nonce}, world, proc.nspace);
    return proc;
}

static char *list_ranks(const uint32_t *ranks, uint32_t count)
{
    char *text;
    size_t size;
    FILE *out = rc_must(open_memstream(&text, &size));
    for (uint32_t i = 0; i < count; i++)
        fprintf(out, "%s%u", i ? "," : "", ranks[i]);
    fclose(out);
    return text;
}

/* Writes the maps, "raw:node1,node2" and "raw:0,1;2,3", and returns how many nodes have ranks.
 * libpmix's folded forms would garble some host names. */
static uint32_t list_nodes(struct description *d, const struct plan *plan, const struct crew *crew)
{
    const struct map *map = plan->map;
    size_t names_size, ranks_size;
    FILE *names = rc_must(open_memstream(&d->names, &names_size));
    FILE *ranks = rc_must(open_memstream(&d->ranks, &ranks_size));
    fputs("raw:", names);
    fputs("raw:", ranks);
    uint32_t *ordered = place_ranks_by_node(map), used = 0;
    for (uint32_t node = 0, at = 0; node < map->node_count; at += map->local_sizes[node++]) {
        if (!map->local_sizes[node])
            continue;
        char *list = list_ranks(ordered + at, map->local_sizes[node]);
        fprintf(names, "%s%s", used ? "," : "", plan_host(plan, node));
        fprintf(ranks, "%s%s", used ? ";" : "", list);
        used++;
        if (crew && node == crew->node)
            d->peers = list;
        else
            free(list);
    }
    fclose(names);
    fclose(ranks);
    free(ordered);
    return used;
}

static pmix_value_t rank_value(uint32_t rank)
{
    return (pmix_value_t){PMIX_PROC_RANK, {.rank = rank}};
}

static void describe_apps(struct description *d, const struct map *map)
{
    for (uint32_t first = 0, end = 0; first < map->size; first = end) {
        while (end < map->size && map->ranks[end].app == map->ranks[first].app)
            end++;
        struct infos *app = &d->lists[d->list_count++];
        infos_add_u32(app, PMIX_APPNUM, map->ranks[first].app);
        infos_add_u32(app, PMIX_APP_SIZE, end - first);
        infos_add(app, PMIX_APPLDR, rank_value(first));
        infos_add_list(&d->job, PMIX_APP_INFO_ARRAY, app);
    }
}

/* Ranks of several worlds on one node need different node ranks. */
static uint32_t ranks_of_older_crews(const struct crew *crew)
{
    uint32_t count = 0;
    while ((crew = LIST_NEXT(crew, link)))
        count += crew->count;
    return count;
}

/* libpmix works out from the maps what a rank may ask about those on other nodes. */
static void describe_crew(struct description *d, const struct crew *crew)
{
    const struct plan *plan = crew->plan;
    infos_add_u32(&d->job, PMIX_LOCAL_SIZE, crew->count);
    infos_add_string(&d->job, PMIX_LOCAL_PEERS, d->peers);
    infos_add(&d->job, PMIX_LOCALLDR, rank_value(crew->ranks->number));
    infos_add_string(&d->job, PMIX_TMPDIR, crew->directory);
    infos_add_string(&d->job, PMIX_NSDIR, crew->directory);
    infos_add_flag(&d->job, PMIX_TDIR_RMCLEAN);
    uint32_t older = ranks_of_older_crews(crew);
    for (uint32_t local = 0; local < crew->count; local++) {
        uint32_t rank = crew->ranks[local].number;
        struct infos *list = &d->lists[d->list_count++];
        infos_add(list, PMIX_RANK, rank_value(rank));
        infos_add(list, PMIX_GLOBAL_RANK, rank_value(rank));
        infos_add_u32(list, PMIX_APPNUM, plan->map->ranks[rank].app);
        infos_add(list, PMIX_LOCAL_RANK, (pmix_value_t){PMIX_UINT16, {.uint16 = (uint16_t)local}});
        infos_add(list, PMIX_NODE_RANK,
                  (pmix_value_t){PMIX_UINT16, {.uint16 = (uint16_t)(older + local)}});
        infos_add_string(list, PMIX_HOSTNAME, plan_host(plan, crew->node));
        infos_add_list(&d->job, PMIX_PROC_DATA, list);
    }
}

static void describe(struct description *d, const struct plan *plan, const struct crew *crew)
{
    const struct map *map = plan->map;
    uint32_t nodes = list_nodes(d, plan, crew);
    infos_add_u32(&d->job, PMIX_JOB_SIZE, map->size);
    infos_add_u32(&d->job, PMIX_UNIV_SIZE, map->universe);
    infos_add_u32(&d->job, PMIX_MAX_PROCS, map->universe);
    infos_add_u32(&d->job, PMIX_JOB_NUM_APPS, plan->request.app_count);
    infos_add_u32(&d->job, PMIX_NUM_NODES, nodes);
    infos_add_string(&d->job, PMIX_NODE_MAP, d->names);
    infos_add_string(&d->job, PMIX_PROC_MAP, d->ranks);
    if (plan->parent) {
        d->parent = space_proc(plan->nonce, plan->parent, plan->parent_rank);
        infos_add_flag(&d->job, PMIX_SPAWNED);
        infos_add(&d->job, PMIX_PARENT_ID, (pmix_value_t){PMIX_PROC, {.proc = &d->parent}});
    }
    size_t lists = plan->request.app_count + (crew ? crew->count : 0);
    d->lists = rc_must(calloc(lists, sizeof *d->lists));
    describe_apps(d, map);
    if (crew)
        describe_crew(d, crew);
}

static void description_free(struct description *d)
{
    for (size_t i = 0; i < d->list_count; i++)
        infos_free(&d->lists[i]);
    infos_free(&d->job);
    free(d->lists);
    free(d->names);
    free(d->ranks);
    free(d->peers);
}

static pmix_status_t enrol(const struct pmix_server *server, const struct plan *plan)
{
    const struct crew *crew = agent_find(server->agent, plan->world);
    uint32_t count = crew ? crew->count : 0;
    pmix_proc_t proc = space_proc(plan->nonce, plan->world, 0);
    struct description description = {0};
    describe(&description, plan, crew);
    pmix_status_t status =
        server->server_register_nspace(proc.nspace, (int)count, description.job.array.array,
                                       description.job.array.size, NULL, NULL);
    description_free(&description);
    for (uint32_t local = 0; succeeded(status) && local < count; local++) {
        proc.rank = crew->ranks[local].number;
        status = server->server_register_client(&proc, geteuid(), getegid(), NULL, NULL, NULL);
    }
    return status;
}

static void ignore(pmix_status_t status, void *arg)
{
    (void)status, (void)arg;
}

/* An Open MPI rank that a debugger has marked waits in MPI_Init for this word. A rank that has got
 * so far has been released, and libpmix keeps the event for those that listen later. */
static void announce_release(struct pmix_server *server)
{
    static const pmix_info_t only_to_listeners = {.key = PMIX_EVENT_NON_DEFAULT,
                                                  .value = {PMIX_BOOL, {.flag = true}}};
    server->Notify_event(PMIX_DEBUGGER_RELEASE, NULL, PMIX_RANGE_LOCAL, &only_to_listeners, 1,
                         ignore, NULL);
}

bool space_add(struct pmix_server *server, rc_bytes bytes, rc_error *error)
{
    struct plan *plan = plan_unpack(bytes);
    pmix_status_t status = plan ? enrol(server, plan) : PMIX_ERR_UNPACK_FAILURE;
    if (!succeeded(status)) {
        plan_free(plan);
        return rc_fail(error, "libpmix refused the job: %s", server->Error_string(status));
    }
    if (plan->origin.debugged)
        announce_release(server);
    struct space *space = rc_must(malloc(sizeof *space));
    space->plan = plan;
    LIST_INSERT_HEAD(&server->spaces, space, link);
    return true;
}

const struct plan *space_find(const struct pmix_server *server, uint32_t world)
{
    const struct space *space;
    LIST_FOREACH (space, &server->spaces, link)
        if (space->plan->world == world)
            return space->plan;
    return NULL;
}

void spaces_drop(struct pmix_server *server, uint64_t nonce)
{
    for (struct space *space = LIST_FIRST(&server->spaces), *next; space; space = next) {
        next = LIST_NEXT(space, link);
        if (space->plan->nonce != nonce)
            continue;
        const pmix_proc_t proc = space_proc(nonce, space->plan->world, 0);
        server->server_deregister_nspace(proc.nspace, ignore, NULL);
        LIST_REMOVE(space, link);
        plan_free(space->plan);
        free(space);
    }
}
