#include "signals.h"

#include "../job/loop.h"
#include "process.h"

#include <fcntl.h>
#include <signal.h>

#define ECHO_MS 50
#define SUSPEND_STEP_MS 100

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT};

struct signals {
    struct signal_hooks hooks;
    struct event *events[COUNT(caught)];
    uint64_t ended_at; /* or 0 */
    struct event *suspend;
    bool ranks_stopped;
};

/* On a terminal we stop as any command does. The kernel ignores that where no shell could resume
 * us, as under `ssh -t`, and then the ranks must go on too. */
static void stop_launcher(struct signals *signals)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0) {
        raise(SIGSTOP);
        return;
    }
    close(terminal);
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    signals->hooks.forward(SIGCONT, signals->hooks.arg);
}

/* A rank has a session of its own, in which the kernel ignores a SIGTSTP that is not caught. So
 * SIGSTOP follows it, and once that is on its way the launcher stops too. */
static void on_suspend(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct signals *signals = arg;
    if (signals->ranks_stopped) {
        stop_launcher(signals);
        return;
    }
    signals->hooks.forward(SIGSTOP, signals->hooks.arg);
    signals->ranks_stopped = true;
    timer_set(signals->suspend, SUSPEND_STEP_MS);
}

/* timeout(1) sends its one signal twice: to its child, and to the process group that it leads. */
static void end(struct signals *signals, int signal)
{
    bool again = signals->ended_at;
    if (again && clock_ms() - signals->ended_at < ECHO_MS && getpgrp() == getppid())
        return;
    signals->ended_at = clock_ms();
    event_del(signals->suspend);
    signals->hooks.end(signal, again, signals->hooks.arg);
}

static void on_signal(int signal, short what, void *arg)
{
    (void)what;
    struct signals *signals = arg;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) {
        end(signals, signal);
        return;
    }
    signals->hooks.forward(signal, signals->hooks.arg);
    if (signal == SIGTSTP) {
        signals->ranks_stopped = false;
        timer_set(signals->suspend, SUSPEND_STEP_MS);
    } else if (signal == SIGCONT) {
        event_del(signals->suspend);
    }
}

void signals_ignore(int signal, void *arg)
{
    (void)signal, (void)arg;
}

static bool is_under_nohup(void)
{
    struct sigaction action;
    return !sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_IGN;
}

struct signals *signals_new(struct event_base *base, const struct signal_hooks *hooks)
{
    struct signals *signals = rc_must(calloc(1, sizeof *signals));
    signals->hooks = *hooks;
    signals->suspend = timer_new(base, on_suspend, signals);
    for (size_t i = 0; i < COUNT(caught); i++)
        if (caught[i] != SIGHUP || !is_under_nohup())
            signals->events[i] = process_catch(base, caught[i], on_signal, signals);
    return signals;
}

void signals_free(struct signals *signals)
{
    if (!signals)
        return;
    for (size_t i = 0; i < COUNT(caught); i++)
        if (signals->events[i])
            event_free(signals->events[i]);
    event_free(signals->suspend);
    free(signals);
}
