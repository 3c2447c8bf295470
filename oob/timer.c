#include "oob/timer.h"

#include <event2/event.h>
#include <time.h>

#include "wire/basics.h"

struct timer {
    struct event *event;
    void (*fire)(void *arg);
    void *arg;
};

static void on_time(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    const struct timer *timer = arg;
    timer->fire(timer->arg);
}

struct timer *timer_new(struct event_base *base, void (*fire)(void *arg), void *arg)
{
    struct timer *timer = zeroes(1, sizeof *timer);
    *timer = (struct timer){rc_must(evtimer_new(base, on_time, timer)), fire, arg};
    return timer;
}

void timer_after(struct timer *timer, uint32_t milliseconds)
{
    struct timeval delay = {milliseconds / 1000, (suseconds_t)(milliseconds % 1000) * 1000};
    evtimer_add(timer->event, &delay);
}

void timer_soon(struct timer *timer)
{
    event_active(timer->event, EV_TIMEOUT, 1);
}

void timer_free(struct timer *timer)
{
    if (timer)
        event_free(timer->event);
    free(timer);
}

uint32_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}
