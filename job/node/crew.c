#include "crew.h"

#include "../io/feed.h"
#include "../io/output.h"
#include "../keeper/keeper.h"
#include "../keeper/litter.h"
#include "../loop.h"
#include "../pmix/host.h"
#include "../stage/stage.h"
#include "brief.h"
#include "news.h"
#include "pmi1_sockets.h"
#include "start.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* ---- The end --------------------------------------------------------------------------------- */

static void crew_free(struct crew *crew)
{
    LIST_REMOVE(crew, link);
    post_abandon(crew->agent->post, crew);
    pmi1_sockets_free(crew);
    watch_close(&crew->gate);
    pmix_forget(crew);
    feed_free(crew->feed);
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        output_free(crew->outputs[lane]);
    event_free(crew->attendance_timer);
    if (crew->bindings)
        place_free_bindings(crew->bindings, crew->count);
    rc_group_free(crew->group);
    plan_free(crew->plan);
    free(crew->directory);
    free(crew->ranks);
    free(crew);
}

static void on_drained(void *arg)
{
    struct crew *crew = arg;
    uint8_t lanes = 0;
    for (int lane = 0; lane < OUTPUT_LANES; lane++) {
        if (!output_is_drained(crew->outputs[lane]))
            return;
        lanes |= (uint8_t)(output_was_used(crew->outputs[lane]) << lane);
    }
    tell_done(crew, lanes);
    crew_free(crew);
}

static void tell_of_results(struct crew *crew)
{
    const struct stage *stage = stage_of_job(crew->agent, crew->plan->nonce);
    if (!stage || !results_exist(&stage->files))
        return;
    char *text =
        rc_format("rollcall: what ranks wrote among the preloaded files is kept in %s:%s\n",
                  crew_host(crew), stage->files.refuge);
    tell_notice(crew, stage->files.refuge, text);
    free(text);
}

static void on_keeper_gone(void *arg)
{
    struct crew *crew = arg;
    tell_of_results(crew);
    if (crew->has_directory) /* it may have been made after the keeper had looked */
        litter_remove_directory(crew->directory);
    keeper_release(crew->keeper);
    crew->keeper = NULL;
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        output_finish(crew->outputs[lane]);
}

static void on_keeper_died(void *arg)
{
    tell_keeper_died(arg);
}

void crew_end(struct crew *crew, uint32_t grace_ms)
{
    crew->ending = true;
    if (crew->keeper)
        keeper_end(crew->keeper, grace_ms);
}

void crew_abandon(struct crew *crew, bool at_once)
{
    crew->abandoned = true;
    crew_end(crew, at_once ? 0 : crew->plan->request.kill_grace_ms);
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        output_discard(crew->outputs[lane]);
}

/* ---- While the ranks run --------------------------------------------------------------------- */

static void on_exited(uint32_t local, int status, void *arg)
{
    struct rank *rank = &((struct crew *)arg)->ranks[local];
    pmi1_socket_close(rank); /* its last word may be an abort */
    pmix_catch_up(rank->crew->agent);
    if (WIFSIGNALED(status))
        tell_failure(rank, FAILURE_SIGNALLED, WTERMSIG(status), NULL);
    else if (WEXITSTATUS(status))
        tell_failure(rank, FAILURE_EXITED, WEXITSTATUS(status), NULL);
    else if (rank->in_mpi)
        tell_failure(rank, FAILURE_UNFINALIZED, 0, NULL);
    rank_ended(rank);
}

static void on_started(uint32_t local, const struct start *start, void *arg)
{
    struct crew *crew = arg;
    struct rank *rank = &crew->ranks[local];
    rank->pid = start->pid;
    if (start->displaced && !local) {
        char *text = rc_format("rollcall: %s has no directory %s, so its ranks start in the "
                               "login's own\n",
                               crew_host(crew), crew->plan->origin.directory);
        tell_notice(crew, "no working directory", text);
        free(text);
    }
    if (!start->pid) {
        tell_failure(rank, start->failure, 0, start->why.text);
        rank_ended(rank);
    }
    if (++crew->started == crew->count && (crew->feed || crew->plan->parent))
        tell(crew, NEWS_STARTED);
}

static void on_input_over(int error, void *arg)
{
    if (error)
        tell_trouble(arg, "cannot read back stdin from a temporary file: %s", strerror(error));
    else
        tell(arg, NEWS_INPUT_CLOSED);
}

bool crew_make_directory(struct crew *crew, rc_error *error)
{
    keeper_expect_litter(crew->keeper);
    crew->has_directory = crew->has_directory || !mkdir(crew->directory, 0700);
    return crew->has_directory ||
           rc_fail(error, "cannot make the directory %s: %s", crew->directory, strerror(errno));
}

struct rank *crew_find(struct crew *crew, uint32_t number)
{
    const struct map *map = crew->plan->map;
    if (number >= map->size || map->ranks[number].node != crew->node)
        return NULL;
    return &crew->ranks[map->ranks[number].local_rank];
}

void crew_signal(struct crew *crew, uint32_t rank, int signal)
{
    const struct rank *one = crew_find(crew, rank);
    if (crew->keeper && (one || rank == ALL_RANKS))
        keeper_signal(crew->keeper, one ? rank_local(one) : ALL_RANKS, signal);
}

void crew_writable(struct crew *crew)
{
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        output_writable(crew->outputs[lane]);
}

/* ---- The beginning --------------------------------------------------------------------------- */

static bool open_descriptors(struct rank *rank, int fds[RANK_FDS])
{
    struct crew *crew = rank->crew;
    const struct plan *plan = crew->plan;
    const struct request *request = &plan->request;
    if (request->stdin_rank == STDIN_ALL || request->stdin_rank == rank->number) {
        if (!crew->feed)
            crew->feed = feed_new(crew->agent->base, crew->agent->overlay,
                                  world_tag(plan->world, LANE_STDIN), on_input_over, crew);
        fds[0] = feed_open(crew->feed);
        if (fds[0] < 0)
            return false;
    }
    char tag[32] = "";
    if (request->tag_output)
        snprintf(tag, sizeof tag, "[%u] ", rank->number);
    for (int lane = 0; lane < OUTPUT_LANES; lane++) {
        bool terminal = lane == LANE_STDOUT && plan->origin.terminal;
        fds[1 + lane] = output_open(crew->outputs[lane], terminal, tag, request->timestamp_output);
        if (fds[1 + lane] < 0)
            return false;
        if (terminal)
            ioctl(fds[1 + lane], TIOCSWINSZ,
                  &(struct winsize){.ws_row = plan->origin.rows, .ws_col = plan->origin.columns});
    }
    fds[3] = pmi1_socket_open(rank);
    return fds[3] >= 0;
}

/* A daemon that was started on the launcher's own machine, or by Slurm, has inherited the limit
 * that the launcher raised. */
static struct rlimit original_limit(const struct crew *crew)
{
    struct rlimit ours = crew->agent->files, launchers = crew->plan->origin.files;
    return ours.rlim_cur == ours.rlim_max && ours.rlim_max == launchers.rlim_max ? launchers : ours;
}

static struct keeper *engage_keeper(struct crew *crew, struct duty duty, rc_error *error)
{
    static const struct method method = {start_rank, brief_pack, brief_renew};
    static const struct keeper_events events = {on_started, on_exited, on_keeper_died,
                                                on_keeper_gone};
    struct agent *agent = crew->agent;
    const struct stage *stage = stage_of_job(agent, crew->plan->nonce);
    struct brief brief = {
        .config = rc_settings(agent->overlay),
        .plan = crew->plan,
        .node = crew->node,
        .count = crew->count,
        .ranks = ranks_on(crew->plan->map, crew->node),
        .bindings = crew->bindings,
        .directory = crew->directory,
        .gate_port = crew->gate_port,
        .stage = stage ? stage->files.directory : NULL,
        .stage_has_programs = stage && stage->has_programs,
        .stage_is_workplace = stage && stage->is_workplace,
    };
    duty.method = &method;
    duty.brief = &brief;
    struct keeper *keeper =
        keeper_engage(&agent->keepers, agent->base, &duty, &events, crew, error);
    free(brief.ranks);
    return keeper;
}

static bool start_keeper(struct crew *crew, rc_error *error)
{
    size_t fd_count = (size_t)crew->count * RANK_FDS;
    int *fds = rc_must(calloc(fd_count + 1, sizeof *fds));
    for (size_t i = 0; i < fd_count; i++)
        fds[i] = -1;
    bool ok = true;
    for (uint32_t local = 0; ok && local < crew->count; local++)
        ok = open_descriptors(&crew->ranks[local], fds + (size_t)local * RANK_FDS) ||
             rc_fail(error, "cannot make pipes for %u ranks: %s", crew->count,
                     describe_errno(errno));

    const struct duty duty = {
        .count = crew->count,
        .fds = fds,
        .directory = crew->directory,
        .grace_ms = crew->plan->request.kill_grace_ms,
        .files = original_limit(crew),
        .began = time(NULL),
    };
    if (ok)
        crew->keeper = engage_keeper(crew, duty, error);
    for (size_t i = 0; i < fd_count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(fds);
    return crew->keeper;
}

static bool bind_ranks(struct crew *crew, rc_error *error)
{
    crew->bindings = place_bind(crew->plan->map, crew->node, error);
    if (!crew->bindings)
        return false;
    for (uint32_t local = 0; crew->plan->request.report_bindings && local < crew->count; local++) {
        char *line = rc_format("rollcall: rank %u on %s: %s\n", crew->ranks[local].number,
                               crew_host(crew), crew->bindings[local].text);
        output_say(crew->outputs[LANE_STDERR], line);
        free(line);
    }
    return true;
}

static struct crew *crew_new(struct agent *agent, struct plan *plan, uint32_t node)
{
    const struct map *map = plan->map;
    struct crew *crew = rc_must(malloc(sizeof *crew));
    *crew = (struct crew){
        .agent = agent,
        .plan = plan,
        .node = node,
        .group = nodes_group(agent->overlay, plan->world, &plan->request, map->local_sizes),
        .directory = litter_name_directory(),
        .ranks = rc_must(calloc(map->local_sizes[node], sizeof *crew->ranks)),
        .count = map->local_sizes[node],
        .attendance_timer = timer_new(agent->base, tell_attendance, crew),
    };
    uint32_t *numbers = ranks_on(map, node);
    for (uint32_t local = 0; local < crew->count; local++)
        crew->ranks[local] = (struct rank){.crew = crew, .number = numbers[local]};
    free(numbers);
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++)
        crew->outputs[lane] = output_new(agent->base, agent->overlay, world_tag(plan->world, lane),
                                         crew->count, on_drained, crew);
    LIST_INSERT_HEAD(&agent->crews, crew, link);
    return crew;
}

void crew_start(struct agent *agent, rc_bytes bytes)
{
    struct plan *plan = plan_unpack(bytes);
    if (!plan) {
        rc_abort(agent->overlay, "a daemon could not read the job's description");
        return;
    }
    uint32_t node = 0, nodes = plan->request.node_count;
    while (node < nodes && plan->request.nodes[node].daemon != rc_self(agent->overlay))
        node++;
    if (node == nodes || !plan->map->local_sizes[node]) {
        plan_free(plan);
        return;
    }
    struct crew *crew = crew_new(agent, plan, node);
    rc_error error;
    if (!bind_ranks(crew, &error) || !pmix_open(crew, &error) || !start_keeper(crew, &error)) {
        tell_trouble(crew, "%s", error.text);
        on_keeper_gone(crew);
    }
}
