/* Small things that many files need, most of them for the event loop. */
#ifndef JOB_LOOP_H
#define JOB_LOOP_H

#include <event2/event.h>
#include <rollcall.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* For qsort() and bsearch() on ranks, or on daemons' ids. */
static inline int compare_u32(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static inline uint64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static inline uint64_t random_u64(void)
{
    uint64_t number;
    if (getentropy(&number, sizeof number))
        abort();
    return number;
}

static inline struct event *timer_new(struct event_base *base, event_callback_fn fn, void *arg)
{
    return rc_must(evtimer_new(base, fn, arg));
}

static inline void timer_set(struct event *timer, uint64_t ms)
{
    event_add(timer, &(struct timeval){(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)});
}

/* Calls `fn` whenever `fd` is readable. The event owns the descriptor: see watch_close(). */
static inline struct event *watch_new(struct event_base *base, int fd, event_callback_fn fn,
                                      void *arg)
{
    struct event *watch = rc_must(event_new(base, fd, EV_READ | EV_PERSIST, fn, arg));
    event_add(watch, NULL);
    return watch;
}

/* Frees an event, if there is one, and closes its descriptor, if it has one. */
static inline void watch_close(struct event **watch)
{
    if (!*watch)
        return;
    int fd = event_get_fd(*watch);
    event_free(*watch);
    *watch = NULL;
    if (fd >= 0)
        close(fd);
}

#endif
