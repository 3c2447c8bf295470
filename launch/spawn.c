/* Starting a child with exactly the descriptors and signal handling that it should have.
 *
 * posix_spawn() cannot ask for a signal at the parent's death, so this does what that does: a clone
 * that shares our memory, on a stack of its own, while we wait for its exec. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/basics.h"

#define CHILD_STACK (32 << 10)
#define MAX_FDS 16

/* The sanitizer's record of our stack would be left describing the child's frames. */
#define IN_CHILD __attribute__((no_sanitize_address))

struct birth {
    const rc_command *command;
    pid_t parent;
    int error;
};

IN_CHILD static bool arrange_descriptors(const rc_command *command)
{
    /* Each goes out of the way first, since one may sit where another belongs. */
    int count = (int)command->fd_count;
    int moved[MAX_FDS];
    for (int i = 0; i < count; i++) {
        moved[i] = command->fds[i];
        if (moved[i] == RC_NO_FD)
            continue;
        int fd = command->fds[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : command->fds[i];
        moved[i] = fd < count ? fcntl(fd, F_DUPFD_CLOEXEC, count) : fd;
        if (moved[i] < 0)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (moved[i] == RC_NO_FD)
            close(i);
        else if (dup2(moved[i], i) < 0)
            return false;
    closefrom(count);
    return true;
}

IN_CHILD static int become_child(void *arg)
{
    struct birth *birth = arg;
    const rc_command *command = birth->command;
    const struct sigaction standard = {.sa_handler = SIG_DFL};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &standard, NULL);
    setsid();
    if (command->tracer) /* without Yama this fails, and is not needed */
        prctl(PR_SET_PTRACER, (unsigned long)command->tracer);
    if (command->orphan_signal) {
        prctl(PR_SET_PDEATHSIG, command->orphan_signal);
        if (getppid() != birth->parent)
            return EXIT_FAILURE;
    }
    if (arrange_descriptors(command) && (!command->directory || !chdir(command->directory))) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (!command->held || !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
            execve(command->path, command->argv, command->envp);
    }
    birth->error = errno;
    return EXIT_FAILURE;
}

/* The kernel halts a traced child after its exec. That becomes an ordinary stop, which leaves the
 * child free for a debugger. If it is killed meanwhile, it is still the caller's to reap. */
static void hold(pid_t pid)
{
    siginfo_t info;
    waitid(P_PID, (id_t)pid, &info, WSTOPPED | WEXITED | WNOWAIT);
    if (!ptrace(PTRACE_DETACH, pid, NULL, (long)SIGSTOP))
        waitid(P_PID, (id_t)pid, &info, WSTOPPED | WEXITED | WNOWAIT);
}

pid_t rc_spawn(const rc_command *command)
{
    if (command->fd_count > MAX_FDS) {
        errno = EINVAL;
        return -1;
    }
    /* No handler of ours may run in the child while it shares our memory. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    struct birth birth = {.command = command, .parent = getpid()};
    _Alignas(16) char stack[CHILD_STACK];
    pid_t pid = clone(become_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);
    int error = pid < 0 ? errno : birth.error;
    if (pid > 0 && error)
        waitpid(pid, NULL, 0);
    else if (pid > 0 && command->held)
        hold(pid);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error ? -1 : pid;
}

static int why_not_runnable(const char *path)
{
    struct stat info;
    if (stat(path, &info))
        return ENOENT;
    return S_ISREG(info.st_mode) && !access(path, X_OK) ? 0 : EACCES;
}

char *rc_find_program(const char *name, const char *search)
{
    if (strchr(name, '/')) {
        errno = why_not_runnable(name);
        return errno ? NULL : rc_must(strdup(name));
    }
    int error = ENOENT;
    for (const char *at = search ? search : "/usr/bin:/bin"; *name; at++) {
        int length = (int)strcspn(at, ":");
        char *path = length ? rc_format("%.*s/%s", length, at, name) : rc_format("./%s", name);
        int why = why_not_runnable(path);
        if (!why)
            return path;
        free(path);
        if (why == EACCES)
            error = EACCES;
        at += length;
        if (!*at)
            break;
    }
    errno = error;
    return NULL;
}
