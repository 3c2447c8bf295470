#include "keeper_process.h"

#include "../loop.h"
#include "litter.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct keeper {
    struct keepers *keepers;
    pid_t pid;
    struct event *socket; /* NULL once the keeper has ended */
    struct event *timer;  /* until then its deadline; after that, the next look for strays */
    struct pids elders;   /* the daemon's children from before: the library's logins */
    uint64_t give_up_at;
    struct engagement {
        const struct keeper_events *events;
        void *arg;
        const char *directory;
        time_t began;
        bool finished, littered;
    } now;
};

/* What a dead keeper's ranks left running is the daemon's now. Returns whether there was any. */
static bool kill_strays(struct keeper *keeper)
{
    struct pids children = {0}, strays = {0};
    family_own_children(&children);
    for (pid_t *child = children.list; child && child < children.list + children.count; child++)
        if (!pids_have(&keeper->elders, *child) && !pids_have(&keeper->keepers->pids, *child))
            pids_add(&strays, *child);
    size_t count = strays.count;
    family_signal(&strays, SIGKILL);
    for (size_t i = 0; i < count; i++)
        waitpid(strays.list[i], NULL, WNOHANG | __WALL);
    free(children.list);
    free(strays.list);
    return count;
}

static void sweep(struct keeper *keeper)
{
    if (kill_strays(keeper) && clock_ms() < keeper->give_up_at) {
        timer_set(keeper->timer, KILL_INTERVAL_MS);
        return;
    }
    litter_remove(keeper->now.directory, keeper->now.began);
    keeper->now.events->gone(keeper->now.arg);
}

static void bury(struct keeper *keeper)
{
    pids_remove(&keeper->keepers->pids, keeper->pid);
    watch_close(&keeper->socket);
    event_del(keeper->timer);
    if (keeper->now.finished) {
        waitpid(keeper->pid, NULL, 0);
        keeper->now.events->gone(keeper->now.arg);
        return;
    }
    keeper->now.events->died(keeper->now.arg);
    keeper->give_up_at = clock_ms() + KILL_PATIENCE_MS;
    sweep(keeper); /* the keeper is a stray now, and is reaped like one */
}

static void on_timer(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct keeper *keeper = arg;
    if (keeper->socket)
        bury(keeper);
    else
        sweep(keeper);
}

static void on_notes(int fd, short what, void *arg)
{
    (void)what;
    struct keeper *keeper = arg;
    const struct keeper_events *events = keeper->now.events;
    for (;;) {
        struct keeper_note note;
        ssize_t size = recv(fd, &note, sizeof note, MSG_DONTWAIT);
        if (size < 0 && errno == ECONNRESET) /* it left a command unread; its notes follow */
            continue;
        if (size < 0 && errno == EAGAIN)
            return;
        if (size <= 0) {
            bury(keeper);
            return;
        }
        if (note.kind == KEEPER_IDLE) {
            event_del(keeper->socket);
            event_del(keeper->timer);
            events->gone(keeper->now.arg);
            return;
        }
        if (note.kind == KEEPER_STARTED)
            events->started(note.local, &note.start, keeper->now.arg);
        else if (note.kind == KEEPER_EXITED)
            events->exited(note.local, note.wait_status, keeper->now.arg);
        else
            keeper->now.finished = true;
    }
}

static void command(struct keeper *keeper, struct keeper_command what)
{
    if (keeper->socket)
        send(event_get_fd(keeper->socket), &what, sizeof what, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void keeper_signal(struct keeper *keeper, uint32_t local, int signal)
{
    command(keeper, (struct keeper_command){KEEPER_SIGNAL, local, (uint32_t)signal});
}

void keeper_end(struct keeper *keeper, uint32_t grace_ms)
{
    command(keeper, (struct keeper_command){.kind = KEEPER_END, .value = grace_ms});
    if (keeper->socket) /* it may be stopped, or stuck in an exec */
        timer_set(keeper->timer, (uint64_t)grace_ms + KILL_PATIENCE_MS + 1000);
}

void keeper_expect_litter(struct keeper *keeper)
{
    if (!keeper->now.littered)
        command(keeper, (struct keeper_command){.kind = KEEPER_EXPECT_LITTER});
    keeper->now.littered = true;
}

/* ---- Life ------------------------------------------------------------------------------------ */

/* One that still runs is idle, and has nothing to put in order. */
static void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    if (keeper->socket && keeper->pid > 0) {
        pids_remove(&keeper->keepers->pids, keeper->pid);
        kill(keeper->pid, SIGKILL);
        waitpid(keeper->pid, NULL, 0);
    }
    watch_close(&keeper->socket);
    event_free(keeper->timer);
    free(keeper->elders.list);
    free(keeper);
}

static pid_t fork_keeper(const struct duty *duty, int socket)
{
    pid_t pid = family_fork();
    if (!pid)
        keeper_process(*duty, socket);
    return pid;
}

static struct keeper *keeper_new(struct keepers *keepers, struct event_base *base,
                                 const struct duty *duty, rc_error *error)
{
    struct keeper *keeper = rc_must(malloc(sizeof *keeper));
    *keeper = (struct keeper){.keepers = keepers, .pid = -1};
    keeper->timer = timer_new(base, on_timer, keeper);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    family_own_children(&keeper->elders);

    int ends[2] = {-1, -1};
    if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        keeper->pid = fork_keeper(duty, ends[1]);
    int cause = errno;
    if (ends[0] >= 0) {
        keeper->socket = watch_new(base, ends[0], on_notes, keeper);
        close(ends[1]);
    }
    if (keeper->pid < 0) {
        rc_fail(error, "cannot start the ranks: %s", describe_errno(cause));
        keeper_free(keeper);
        return NULL;
    }
    pids_add(&keepers->pids, keeper->pid);
    return keeper;
}

/* Someone may have stopped or killed it meanwhile. */
static bool is_awake(const struct keeper *keeper)
{
    siginfo_t news = {0};
    return !waitid(P_PID, (id_t)keeper->pid, &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) &&
           !news.si_pid;
}

/* Ranks inherit these from the keeper, and are meant to have the daemon's as they are now. */
static bool is_scheduled_as_we_are(const struct keeper *keeper)
{
    cpu_set_t ours, its;
    return getpriority(PRIO_PROCESS, (id_t)keeper->pid) == getpriority(PRIO_PROCESS, 0) &&
           !sched_getaffinity(0, sizeof ours, &ours) &&
           !sched_getaffinity(keeper->pid, sizeof its, &its) && CPU_EQUAL(&ours, &its);
}

/* NULL if there is none that can take it. */
static struct keeper *wake_idle(struct keepers *keepers, const struct duty *duty)
{
    struct keeper *keeper = keepers->idle;
    keepers->idle = NULL;
    if (keeper && is_awake(keeper) && is_scheduled_as_we_are(keeper) &&
        duty_send(duty, event_get_fd(keeper->socket))) {
        event_add(keeper->socket, NULL);
        return keeper;
    }
    keeper_free(keeper);
    return NULL;
}

struct keeper *keeper_engage(struct keepers *keepers, struct event_base *base,
                             const struct duty *duty, const struct keeper_events *events, void *arg,
                             rc_error *error)
{
    struct keeper *keeper = wake_idle(keepers, duty);
    if (!keeper)
        keeper = keeper_new(keepers, base, duty, error);
    if (keeper)
        keeper->now = (struct engagement){events, arg, duty->directory, .began = duty->began};
    return keeper;
}

void keeper_release(struct keeper *keeper)
{
    if (keeper && keeper->socket && !keeper->keepers->idle)
        keeper->keepers->idle = keeper;
    else
        keeper_free(keeper);
}

void keepers_clear(struct keepers *keepers)
{
    keeper_free(keepers->idle);
    free(keepers->pids.list);
}
