/* The keeper's own process. It may block, on a slow exec or a hung file system, and the daemon
 * will still be heard. */
#include "keeper_process.h"

#include "../loop.h"
#include "../protocol.h"
#include "litter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define LINGER_MS 500 /* for what a rank left running, such as a >(tee log), to end by itself */
#define NEVER UINT64_MAX

struct watch {
    const struct duty *duty;
    int daemon;  /* -1 once it is gone */
    pid_t *pids; /* of the ranks that run */
    uint32_t running;
    bool ending, littered, lingered;
    uint64_t term_at, kill_at;
};

static void tell(int daemon, const struct keeper_note *note)
{
    size_t size = note->kind == KEEPER_STARTED ? sizeof *note : offsetof(struct keeper_note, start);
    send(daemon, note, size, MSG_NOSIGNAL);
}

static void signal_ranks(const struct watch *watch, uint32_t which, int signal)
{
    for (uint32_t local = 0; local < watch->duty->count; local++)
        if (watch->pids[local] && (which == ALL_RANKS || which == local))
            killpg(watch->pids[local], signal);
}

static void signal_descendants(int signal)
{
    struct pids family = {0};
    family_own_children(&family);
    family_signal(&family, signal);
    free(family.list);
}

static void end_ranks(struct watch *watch, uint32_t grace_ms)
{
    if (!watch->ending) {
        signal_ranks(watch, ALL_RANKS, SIGTERM);
        signal_ranks(watch, ALL_RANKS, SIGCONT);
    }
    watch->ending = true;
    watch->kill_at = MIN(watch->kill_at, clock_ms() + grace_ms);
}

static void obey(struct watch *watch)
{
    while (watch->daemon >= 0) {
        struct keeper_command command;
        ssize_t size = recv(watch->daemon, &command, sizeof command, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size != sizeof command) {
            watch->daemon = -1;
            watch->littered = true;
            end_ranks(watch, watch->duty->grace_ms);
        } else if (command.kind == KEEPER_SIGNAL) {
            signal_ranks(watch, command.local, (int)command.value);
        } else if (command.kind == KEEPER_END) {
            end_ranks(watch, command.value);
        } else {
            watch->littered = true;
        }
    }
}

/* Returns whether any descendant is left: as a subreaper, we have a child as long as one is. */
static bool reap(struct watch *watch)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        for (uint32_t local = 0; local < watch->duty->count; local++) {
            if (watch->pids[local] != pid)
                continue;
            watch->pids[local] = 0;
            watch->running--;
            tell(watch->daemon, &(struct keeper_note){
                                    .kind = KEEPER_EXITED, .local = local, .wait_status = status});
        }
    }
    return pid == 0;
}

/* A signal for the ranks stays in the socket until all of them are there to get it. */
static bool is_told_to_end(struct watch *watch)
{
    struct keeper_command command;
    ssize_t size = recv(watch->daemon, &command, sizeof command, MSG_DONTWAIT | MSG_PEEK);
    if (size == 0 || (size > 0 && command.kind != KEEPER_SIGNAL))
        obey(watch);
    return watch->ending;
}

static void start_ranks(struct watch *watch)
{
    const struct duty *duty = watch->duty;
    for (uint32_t local = 0; local < duty->count; local++) {
        const int *fds = duty->fds + (size_t)local * RANK_FDS;
        if (!is_told_to_end(watch)) {
            struct keeper_note note = {.kind = KEEPER_STARTED, .local = local};
            duty->method->start(local, fds, &note.start, duty->brief);
            watch->pids[local] = note.start.pid;
            watch->running += note.start.pid > 0;
            tell(watch->daemon, &note);
            reap(watch);
        }
        for (int i = 0; i < RANK_FDS; i++)
            if (fds[i] >= 0)
                close(fds[i]);
    }
}

/* Does what is due, and returns the time of the next step. */
static uint64_t escalate(struct watch *watch, uint64_t now)
{
    if (!watch->running && !watch->lingered) {
        watch->lingered = true;
        watch->term_at = now + LINGER_MS;
    }
    if (now >= watch->term_at) {
        signal_descendants(SIGTERM);
        watch->term_at = NEVER;
        watch->kill_at = MIN(watch->kill_at, now + watch->duty->grace_ms);
    }
    if (now < watch->kill_at)
        return MIN(watch->term_at, watch->kill_at);
    signal_ranks(watch, ALL_RANKS, SIGKILL);
    signal_descendants(SIGKILL);
    return now + KILL_INTERVAL_MS;
}

/* Returns false if it gave up on some. */
static bool outlive_descendants(struct watch *watch, int child_signals)
{
    uint64_t give_up_at = NEVER;
    while (reap(watch)) {
        uint64_t now = clock_ms(), next = escalate(watch, now);
        if (now >= give_up_at)
            return false;
        if (now >= watch->kill_at)
            give_up_at = MIN(give_up_at, now + KILL_PATIENCE_MS);
        struct pollfd fds[] = {{.fd = child_signals, .events = POLLIN},
                               {.fd = watch->daemon, .events = POLLIN}};
        poll(fds, COUNT(fds), (int)MIN(next - now, INT_MAX));
        struct signalfd_siginfo ignored;
        if (fds[0].revents && read(child_signals, &ignored, sizeof ignored) < 0)
            continue;
        obey(watch);
    }
    return true;
}

static void close_the_rest(const struct duty *duty, int daemon)
{
    size_t count = (size_t)duty->count * RANK_FDS;
    int *kept = rc_must(calloc(count + 1, sizeof *kept));
    memcpy(kept, duty->fds, count * sizeof *kept);
    kept[count] = daemon;
    family_close_the_rest(kept, count + 1);
    free(kept);
}

/* Returns whether all descendants have ended, and this process is as it was. */
static bool serve(const struct duty *duty, int daemon, int child_signals)
{
    struct watch watch = {
        .duty = duty,
        .daemon = daemon,
        .pids = rc_must(calloc(duty->count, sizeof *watch.pids)),
        .term_at = NEVER,
        .kill_at = NEVER,
    };
    struct rlimit own_files;
    getrlimit(RLIMIT_NOFILE, &own_files);
    setrlimit(RLIMIT_NOFILE, &duty->files);
    start_ranks(&watch);
    bool all_ended = outlive_descendants(&watch, child_signals);
    obey(&watch);
    if (watch.littered)
        litter_remove(duty->directory, duty->began);
    free(watch.pids);
    return all_ended && !setrlimit(RLIMIT_NOFILE, &own_files);
}

void keeper_process(struct duty duty, int daemon)
{
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "rollcall-keeper");
    close_the_rest(&duty, daemon);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    int child_signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    if (child_signals < 0)
        _exit(EXIT_FAILURE);
    int home = open(".", O_PATH | O_CLOEXEC); /* starting a rank takes us to its directory */

    rc_buf packet = {0};
    bool is_fit;
    do {
        is_fit = serve(&duty, daemon, child_signals) && !fchdir(home);
        tell(daemon, &(struct keeper_note){.kind = is_fit ? KEEPER_IDLE : KEEPER_FINISHED});
    } while (is_fit && duty_receive(&duty, daemon, &packet));
    _exit(EXIT_SUCCESS);
}
