#include "keeper_process.h"

#include "../loop.h"
#include "litter.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct keeper {
    struct keeper_charge charge;
    pid_t pid;
    struct event *socket; /* NULL once the keeper has ended */
    struct event *timer;  /* until then its deadline; after that, the next look for strays */
    struct pids elders;   /* the daemon's children from before: the library's logins */
    time_t began;
    uint64_t give_up_at;
    bool finished, littered;
};

/* What a dead keeper's ranks left running is the daemon's now. Returns whether there was any. */
static bool kill_strays(struct keeper *keeper)
{
    struct pids children = {0}, strays = {0};
    family_children(getpid(), &children);
    for (pid_t *child = children.list; child && child < children.list + children.count; child++)
        if (!pids_have(&keeper->elders, *child) && !pids_have(keeper->charge.keepers, *child))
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
    litter_remove(keeper->charge.directory, keeper->began);
    keeper->charge.gone(keeper->charge.arg);
}

static void bury(struct keeper *keeper)
{
    pids_remove(keeper->charge.keepers, keeper->pid);
    watch_close(&keeper->socket);
    event_del(keeper->timer);
    if (keeper->finished) {
        waitpid(keeper->pid, NULL, 0);
        keeper->charge.gone(keeper->charge.arg);
        return;
    }
    keeper->charge.died(keeper->charge.arg);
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
    const struct keeper_charge *charge = &keeper->charge;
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
        if (note.kind == KEEPER_STARTED)
            charge->started(note.local, &note.start, charge->arg);
        else if (note.kind == KEEPER_EXITED)
            charge->exited(note.local, note.wait_status, charge->arg);
        else
            keeper->finished = true;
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
    if (!keeper->littered)
        command(keeper, (struct keeper_command){.kind = KEEPER_EXPECT_LITTER});
    keeper->littered = true;
}

static pid_t fork_keeper(const struct keeper *keeper, int socket)
{
    pid_t pid = family_fork();
    if (!pid)
        keeper_process(&keeper->charge, socket, keeper->began);
    return pid;
}

struct keeper *keeper_new(struct event_base *base, const struct keeper_charge *charge,
                          rc_error *error)
{
    struct keeper *keeper = rc_must(malloc(sizeof *keeper));
    *keeper = (struct keeper){.charge = *charge, .began = time(NULL), .pid = -1};
    keeper->timer = timer_new(base, on_timer, keeper);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    family_children(getpid(), &keeper->elders);

    int ends[2] = {-1, -1};
    if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        keeper->pid = fork_keeper(keeper, ends[1]);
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
    pids_add(charge->keepers, keeper->pid);
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    watch_close(&keeper->socket);
    event_free(keeper->timer);
    free(keeper->elders.list);
    free(keeper);
}
