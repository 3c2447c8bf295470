/* A child searches, since hwloc may load a GPU's driver, which can take seconds or crash. The file
 * is in memory, so nothing is left to remove. */
#include "chart.h"

#include "../loop.h"
#include "../place/hardware.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PATH_SIZE 64

struct chart {
    struct agent *agent;
    int file;
    pid_t pid;          /* of the child, until it is reaped */
    struct event *line; /* a pipe that the child's end closes */
    void (*done)(const char *path, void *arg);
    void *arg;
};

static _Noreturn void search(pid_t daemon, int file, int line)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "rollcall-hwloc");
    family_close_the_rest((int[]){file, line}, 2);
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    _exit(getppid() == daemon && hardware_export(path) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool reap(struct chart *chart)
{
    int status = -1;
    waitpid(chart->pid, &status, 0);
    pids_remove(&chart->agent->keepers.pids, chart->pid);
    chart->pid = 0;
    return !status;
}

static void on_end(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct chart *chart = arg;
    watch_close(&chart->line);
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), chart->file);
    chart->done(reap(chart) ? path : NULL, chart->arg);
}

struct chart *chart_new(struct agent *agent, void (*done)(const char *path, void *arg), void *arg)
{
    struct chart *chart = rc_must(malloc(sizeof *chart));
    *chart = (struct chart){agent, memfd_create("topology", MFD_CLOEXEC), .done = done, .arg = arg};
    int ends[2];
    if (chart->file >= 0 && !pipe2(ends, O_CLOEXEC)) {
        pid_t daemon = getpid();
        chart->line = watch_new(agent->base, ends[0], on_end, chart);
        chart->pid = family_fork();
        if (!chart->pid)
            search(daemon, chart->file, ends[1]);
        close(ends[1]);
    }
    if (chart->pid <= 0) {
        chart_free(chart);
        return NULL;
    }
    pids_add(&agent->keepers.pids, chart->pid);
    return chart;
}

void chart_free(struct chart *chart)
{
    if (!chart)
        return;
    if (chart->pid > 0 && !kill(chart->pid, SIGKILL))
        reap(chart);
    watch_close(&chart->line);
    if (chart->file >= 0)
        close(chart->file);
    free(chart);
}
