/* A child searches, since hwloc may load a GPU's driver, which can take seconds or crash. */
#include "chart.h"

#include "../loop.h"
#include "../place/hardware.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define KILLED_WITHIN_MS 1000 /* or else it is stuck in a driver, and is left behind */

struct chart {
    struct crew *crew;
    char *path;
    pid_t pid;          /* of the child, until it is reaped */
    struct event *line; /* a pipe that the child's end closes */
    void (*done)(const char *path, struct crew *crew);
};

static bool steers_hwloc(char *const *env)
{
    while (env && *env && strncmp(*env, "HWLOC_", strlen("HWLOC_")) != 0)
        env++;
    return env && *env;
}

/* MPICH would put our file before the user's own settings. */
static bool wants_own_search(const struct plan *plan)
{
    bool wants = steers_hwloc(environ) || steers_hwloc(plan->origin.env);
    for (uint32_t app = 0; app < plan->request.app_count; app++)
        wants |= steers_hwloc(plan->request.apps[app].env);
    return wants;
}

static _Noreturn void search(pid_t daemon, const char *path, int line)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "rollcall-hwloc");
    family_close_the_rest(&line, 1);
    _exit(getppid() == daemon && hardware_export(path) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool reap(struct chart *chart)
{
    int status = -1;
    waitpid(chart->pid, &status, 0);
    pids_remove(&chart->crew->agent->keepers.pids, chart->pid);
    chart->pid = 0;
    return !status;
}

static void on_end(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct chart *chart = arg;
    watch_close(&chart->line);
    chart->done(reap(chart) ? chart->path : NULL, chart->crew);
}

struct chart *chart_new(struct crew *crew, void (*done)(const char *path, struct crew *crew))
{
    int ends[2];
    bool fits_a_reply = !strpbrk(crew->directory, " \n");
    if (!crew->keeper || !fits_a_reply || wants_own_search(crew->plan) ||
        !crew_make_directory(crew, NULL) || pipe2(ends, O_CLOEXEC))
        return NULL;
    struct chart *chart = rc_must(malloc(sizeof *chart));
    *chart = (struct chart){crew, rc_format("%s/topology.xml", crew->directory), .done = done};
    chart->line = watch_new(crew->agent->base, ends[0], on_end, chart);
    pid_t daemon = getpid();
    chart->pid = family_fork();
    if (!chart->pid)
        search(daemon, chart->path, ends[1]);
    close(ends[1]);
    if (chart->pid < 0) {
        chart_free(chart);
        return NULL;
    }
    pids_add(&crew->agent->keepers.pids, chart->pid);
    return chart;
}

void chart_free(struct chart *chart)
{
    if (!chart)
        return;
    if (chart->pid > 0 && !kill(chart->pid, SIGKILL) &&
        poll(&(struct pollfd){event_get_fd(chart->line), POLLIN, 0}, 1, KILLED_WITHIN_MS) > 0)
        reap(chart);
    watch_close(&chart->line);
    free(chart->path);
    free(chart);
}
