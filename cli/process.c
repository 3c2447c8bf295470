#include "process.h"

#include "../job/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Or else the first socket would become stdout. Writes to the stand-in fail, as they should. */
static void occupy_closed_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

struct event_base *process_prepare(struct rlimit *files)
{
    occupy_closed_descriptors();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    getrlimit(RLIMIT_NOFILE, files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files->rlim_max, files->rlim_max});

    struct event_base *base = event_base_new();
    if (!base)
        fprintf(stderr, "rollcall: cannot make an event loop: %s\n", describe_errno(errno));
    return base;
}

struct event *process_catch(struct event_base *base, int signal, event_callback_fn fn, void *arg)
{
    struct event *event = rc_must(evsignal_new(base, signal, fn, arg));
    event_add(event, NULL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    return event;
}
