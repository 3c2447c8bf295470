#include "worker.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#define PATIENCE_NS 100000000 /* before a thread that is stuck in a call is cancelled */

/* A byte on the socket pair hands the turn to the other side, and its end ends the thread. */
struct worker {
    pthread_t thread;
    int thread_end;
    struct event *loop_end;
    void (*work)(void *arg);
    void (*done)(void *arg);
    void *arg;
};

static void *serve(void *arg)
{
    struct worker *worker = arg;
    char turn;
    while (read(worker->thread_end, &turn, 1) == 1) {
        worker->work(worker->arg);
        send(worker->thread_end, &turn, 1, MSG_NOSIGNAL);
    }
    return NULL;
}

static void on_turn(int fd, short what, void *arg)
{
    (void)what;
    struct worker *worker = arg;
    char turn;
    if (read(fd, &turn, 1) == 1)
        worker->done(worker->arg);
}

static void release(struct worker *worker)
{
    watch_close(&worker->loop_end);
    close(worker->thread_end);
    free(worker);
}

struct worker *worker_new(struct event_base *base, void (*work)(void *arg), void (*done)(void *arg),
                          void *arg)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    struct worker *worker = rc_must(malloc(sizeof *worker));
    *worker = (struct worker){.thread_end = ends[1], .work = work, .done = done, .arg = arg};
    worker->loop_end = watch_new(base, ends[0], on_turn, worker);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&worker->thread, NULL, serve, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        return worker;
    release(worker);
    errno = error;
    return NULL;
}

void worker_go(struct worker *worker)
{
    send(event_get_fd(worker->loop_end), "", 1, MSG_NOSIGNAL);
}

bool worker_wait(struct worker *worker, int fd, short events, int timeout_ms)
{
    struct pollfd fds[] = {{.fd = worker->thread_end, .events = POLLIN},
                           {.fd = fd, .events = events}};
    poll(fds, COUNT(fds), timeout_ms);
    return !fds[0].revents;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    shutdown(event_get_fd(worker->loop_end), SHUT_WR);
    /* Cancelling is the last resort, since it makes the C library load an unwinder. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += PATIENCE_NS;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    if (pthread_timedjoin_np(worker->thread, NULL, &limit)) {
        pthread_cancel(worker->thread);
        pthread_join(worker->thread, NULL);
    }
    release(worker);
}
