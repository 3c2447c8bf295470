/* Which hosts a job gets: those of -H, picked from the host file's, picked from the allocation; or
 * else those of the settings; or else this machine. */
#include "parser.h"
#include "pick.h"
#include "rankfile.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct chooser {
    struct parser *parser;
    struct pool **pool;
    rc_error *error;
    struct this_machine machine;
    bool in_slurm;

    struct list *base; /* what the command line picks from, or NULL */
    struct list *file; /* the job's host file, picked from that; or NULL */
    bool is_implied;   /* nobody named a host, so it is this machine */

    rc_hosts *seen; /* the names of request.nodes, in their order */
    uint32_t root;  /* this machine among those, or NOT_LISTED */
};

/* ---- Each program's list --------------------------------------------------------------------- */

static struct list *pick_by_file(struct chooser *chooser, const char *path, struct list *from)
{
    rc_hosts *hosts = pool_hosts(chooser->pool);
    if (!rc_hosts_read(hosts, path, chooser->error))
        return NULL;
    from = from && from->is_default ? NULL : from; /* one file replaces another */
    return list_pick(list_of(chooser->pool, hosts, path), from, &chooser->machine, chooser->error);
}

static struct list *pick_by_names(struct chooser *chooser, const char *names, struct list *from)
{
    rc_hosts *hosts = pool_hosts(chooser->pool);
    if (!rc_hosts_parse(hosts, names, chooser->error))
        return NULL;
    struct list *list = list_of(chooser->pool, hosts, "the host list");
    for (uint32_t i = 0; !from && i < list->count; i++)
        list->slots[i] = MAX(list->slots[i], 1);
    return list_pick(list, from, &chooser->machine, chooser->error);
}

static bool names_hosts(const struct parser *parser, bool by_name)
{
    bool named = by_name ? parser->job.host : parser->job.hostfile;
    return named || (by_name ? parser->programs[0].host : parser->programs[0].hostfile);
}

/* A settings file's hosts are for when there is no allocation. A variable's pick from it. */
static bool apply_host_settings(struct chooser *chooser)
{
    const struct parser *parser = chooser->parser;
    bool allocated = chooser->base != NULL, by_name = names_hosts(parser, true);
    if (parser->kept_nodes || names_hosts(parser, false) || (allocated && by_name))
        return true;
    enum source least = allocated ? SOURCE_MPIRUN_VARIABLE : SOURCE_SYSTEM_FILE;
    const char *path = setting_value(parser, "hostfile"), *names = setting_value(parser, "host");
    if (*path && setting_source(parser, "hostfile") >= least) {
        least = setting_source(parser, "hostfile");
        if (!(chooser->base = pick_by_file(chooser, path, chooser->base)))
            return false;
        chooser->base->is_default = !allocated;
    }
    if (*names && setting_source(parser, "host") >= least && !by_name) {
        if (!(chooser->base = pick_by_names(chooser, names, chooser->base)))
            return false;
        chooser->base->is_default = !allocated;
    }
    return true;
}

/* For a program that names no hosts, when nothing else does either. */
static struct list *imply_list(struct chooser *chooser, const struct rank_line *lines,
                               uint32_t count)
{
    rc_hosts *hosts = pool_hosts(chooser->pool);
    for (uint32_t i = 0; i < count; i++)
        if (*lines[i].host != '+' && !rc_hosts_find(hosts, lines[i].host))
            rc_hosts_add(hosts, &(rc_host){.name = lines[i].host}, NULL);
    size_t named;
    rc_hosts_all(hosts, &named);
    chooser->is_implied = !named;
    if (!named)
        rc_hosts_add(hosts, &(rc_host){.name = chooser->machine.name}, NULL);
    return list_of(chooser->pool, hosts, "the host list");
}

static struct list *own_list(struct chooser *chooser, const struct scope *program)
{
    struct list *list = chooser->file ? chooser->file : chooser->base;
    if (program->hostfile && !(list = pick_by_file(chooser, program->hostfile, chooser->base)))
        return NULL;
    return program->host ? pick_by_names(chooser, program->host, list) : list;
}

/* ---- From lists to nodes --------------------------------------------------------------------- */

static bool is_own_login(const rc_host *host)
{
    const struct passwd *self = host->user ? getpwuid(geteuid()) : NULL;
    return (!host->port || host->port == 22) &&
           (!host->user || (self && strcmp(self->pw_name, host->user) == 0));
}

/* With --on, every list was picked from the overlay's. */
static rc_id kept_daemon(const struct chooser *chooser, const rc_host *host)
{
    const struct list *kept = chooser->base;
    return chooser->parser->kept_nodes[rc_hosts_find(kept->index, host->name) - kept->hosts].daemon;
}

/* Whether the launcher itself starts the host's ranks. */
static bool is_root(struct chooser *chooser, const rc_host *host)
{
    const char *launcher = setting_value(chooser->parser, "launcher");
    if (chooser->parser->kept_nodes)
        return kept_daemon(chooser, host) == RC_ROOT;
    if (chooser->is_implied || strcasecmp(launcher, "local") == 0)
        return chooser->is_implied;
    if (chooser->in_slurm && strcasecmp(launcher, "slurm") == 0) {
        /* Under salloc this process is outside the job's cpuset, even on one of its nodes. */
        const char *inside = getenv("SLURMD_NODENAME");
        return inside && strcasecmp(inside, host->name) == 0;
    }
    return this_machine_is(&chooser->machine, host->name) && is_own_login(host);
}

static uint32_t node_for(struct chooser *chooser, const rc_host *host, uint32_t slots, bool root)
{
    struct options *options = &chooser->parser->options;
    struct request *request = &options->request;
    size_t count;
    const rc_host *seen = rc_hosts_find(chooser->seen, host->name);
    if (root && chooser->root != NOT_LISTED)
        return chooser->root;
    if (seen)
        return (uint32_t)(seen - rc_hosts_all(chooser->seen, &count));
    if (!rc_hosts_add(chooser->seen, host, chooser->error))
        return NOT_LISTED;

    struct node node = {*host, RC_ROOT};
    node.host.slots = host->slots ? host->slots : slots;
    if (root) {
        chooser->root = request->node_count;
    } else if (chooser->parser->kept_nodes) {
        node.daemon = kept_daemon(chooser, host);
    } else {
        options->hosts =
            pool_grow(chooser->pool, options->hosts, options->host_count, sizeof *options->hosts);
        options->hosts[options->host_count++] = node.host;
        node.daemon = (rc_id)options->host_count;
    }
    request->nodes =
        pool_grow(chooser->pool, request->nodes, request->node_count, sizeof *request->nodes);
    request->nodes[request->node_count] = node;
    return request->node_count++;
}

/* A list may name this machine in several ways. They add up, as one name repeated does. */
static void merge_alias(struct node *node, struct share *share, const rc_host *alias,
                        uint32_t slots)
{
    share->slots = MAX(share->slots, 1) + MAX(slots, 1);
    node->host.slots = MAX(node->host.slots, 1) + MAX(alias->slots, 1);
    node->host.slots_stated |= alias->slots_stated;
    node->host.max_slots =
        node->host.max_slots && alias->max_slots ? node->host.max_slots + alias->max_slots : 0;
}

/* Gives the app its shares. Returns the node of each host of the list, or NULL. */
static uint32_t *adopt(struct chooser *chooser, const struct list *list, struct app *app)
{
    struct request *request = &chooser->parser->options.request;
    uint32_t *nodes = pool_zeroes(chooser->pool, list->count, sizeof *nodes);
    struct share *root_share = NULL;
    app->shares = pool_zeroes(chooser->pool, list->count, sizeof *app->shares);
    for (uint32_t i = 0; i < list->count; i++) {
        const rc_host *host = &list->hosts[i];
        bool root = is_root(chooser, host);
        nodes[i] = NOT_LISTED;
        if (root && policy_of(request)->no_local)
            continue;
        if ((nodes[i] = node_for(chooser, host, list->slots[i], root)) == NOT_LISTED)
            return NULL;
        if (root && root_share) {
            merge_alias(&request->nodes[nodes[i]], root_share, host, list->slots[i]);
            continue;
        }
        root_share = root ? &app->shares[app->share_count] : root_share;
        app->shares[app->share_count++] = (struct share){nodes[i], list->slots[i]};
    }
    if (app->share_count)
        return nodes;
    rc_fail(chooser->error, "--nolocal leaves no host");
    return NULL;
}

/* ---- Rank by rank ---------------------------------------------------------------------------- */

static void follow_order(struct chooser *chooser, const struct list *list, const uint32_t *nodes)
{
    struct placement *placement = chooser->parser->options.request.placement;
    placement->rank_nodes = pool_zeroes(chooser->pool, list->order_count, sizeof(uint32_t));
    for (size_t i = 0; i < list->order_count; i++)
        if (nodes[list->order[i]] != NOT_LISTED)
            placement->rank_nodes[placement->rank_node_count++] = nodes[list->order[i]];
}

/* "+n2" is the list's third host. */
static uint32_t locate(struct chooser *chooser, struct list *list, const char *host)
{
    uint64_t index;
    if (*host != '+')
        return list_locate(list, &chooser->machine, host, chooser->error);
    if (strncasecmp(host, "+n", 2) == 0 && rc_parse_number(host + 2, 0, list->count - 1, &index))
        return (uint32_t)index;
    rc_fail(chooser->error, "'%s' is none of the hosts +n0 to +n%u", host, list->count - 1);
    return NOT_LISTED;
}

static bool follow_lines(struct chooser *chooser, struct list *list, const uint32_t *nodes,
                         const struct rank_line *lines, uint32_t count)
{
    struct placement *placement = chooser->parser->options.request.placement;
    placement->rank_nodes = pool_zeroes(chooser->pool, count, sizeof(uint32_t));
    placement->rule.cpu_lists = pool_zeroes(chooser->pool, count + 1, sizeof(char *));
    placement->rank_node_count = count;
    for (uint32_t rank = 0; rank < count; rank++) {
        uint32_t index = locate(chooser, list, lines[rank].host);
        if (index == NOT_LISTED || nodes[index] == NOT_LISTED)
            return rc_fail(chooser->error, "%s:%zu: %s", placement->rank_file, lines[rank].number,
                           index == NOT_LISTED ? chooser->error->text
                                               : "--nolocal rules this host out");
        placement->rank_nodes[rank] = nodes[index];
        placement->rule.cpu_lists[rank] = lines[rank].cpu_list;
    }
    return true;
}

/* ---- All together ---------------------------------------------------------------------------- */

static bool has_own_hosts(const struct scope *program)
{
    return program->host || program->hostfile;
}

/* A rank file or a sequence covers the whole job, so nothing else may place ranks. */
static bool check_rank_by_rank(struct chooser *chooser, const char *what)
{
    const struct parser *parser = chooser->parser;
    const struct request *request = &parser->options.request;
    for (uint32_t i = 0; i < parser->program_count; i++) {
        if (i && has_own_hosts(&parser->programs[i]))
            return rc_fail(chooser->error, "with %s, hosts can only be named before the first ':'",
                           what);
        if (app_per_node(request, &request->apps[i]) || request->placement->slots_per_node ||
            request->placement->rule.per_object)
            return rc_fail(chooser->error, "%s cannot be combined with -N, -ppn or ppr", what);
    }
    return true;
}

static bool place_rank_by_rank(struct chooser *chooser, struct list *list)
{
    const struct parser *parser = chooser->parser;
    const struct request *request = &parser->options.request;
    const char *path = request->placement->rank_file;
    if (!check_rank_by_rank(chooser, path ? "a rank file" : "--map-by seq"))
        return false;

    uint32_t count = 0;
    const struct rank_line *lines = NULL;
    if (path && !(lines = rankfile_read(path, chooser->pool, &count, chooser->error)))
        return false;
    if (has_own_hosts(parser->programs) && !(list = own_list(chooser, parser->programs)))
        return false;
    list = list ? list : imply_list(chooser, lines, count);
    const uint32_t *nodes = adopt(chooser, list, request->apps);
    if (nodes && !path)
        follow_order(chooser, list, nodes);
    return nodes && (!path || follow_lines(chooser, list, nodes, lines, count));
}

/* Programs that name no hosts share the job's list; failing that, the first program's. */
static bool place_programs(struct chooser *chooser, struct list *job_list)
{
    const struct parser *parser = chooser->parser;
    const struct request *request = &parser->options.request;
    struct app unused = {0}, *sharing = NULL;
    for (uint32_t i = 0; i < parser->program_count; i++) {
        struct app *app = request->apps ? &request->apps[i] : &unused;
        bool own = has_own_hosts(&parser->programs[i]);
        if (!own && sharing) {
            app->shares = sharing->shares;
            app->share_count = sharing->share_count;
            continue;
        }
        struct list *list = own ? own_list(chooser, &parser->programs[i]) : job_list;
        if (!own && !list)
            list = imply_list(chooser, NULL, 0);
        if (!list || !adopt(chooser, list, app))
            return false;
        chooser->is_implied = false;
        if (!own || (i == 0 && !job_list))
            sharing = app;
    }
    return true;
}

bool nodes_choose(struct parser *parser, const rc_hosts *allocation, const char *system)
{
    struct chooser chooser = {
        .parser = parser,
        .pool = parser->pool,
        .error = &parser->error,
        .in_slurm = system && strcmp(system, "Slurm") == 0,
        .seen = pool_hosts(parser->pool),
        .root = NOT_LISTED,
    };
    this_machine_init(&chooser.machine, parser->pool);
    if (parser->kept_nodes)
        chooser.base = list_of(parser->pool, allocation, "the overlay");
    else if (system)
        chooser.base = list_of(parser->pool, allocation,
                               pool_keep(parser->pool, rc_format("the %s allocation", system)));
    const struct scope *job = &parser->job;
    if (!apply_host_settings(&chooser) ||
        (job->hostfile && !(chooser.file = pick_by_file(&chooser, job->hostfile, chooser.base))))
        return false;
    struct list *list = own_list(&chooser, &(struct scope){.host = job->host});
    if (!list && job->host)
        return false;
    const struct placement *placement = policy_of(&parser->options.request);
    return placement->rank_file || placement->sequential ? place_rank_by_rank(&chooser, list)
                                                         : place_programs(&chooser, list);
}
