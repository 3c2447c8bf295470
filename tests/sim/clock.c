#include "tests/sim/clock.h"

#define OVERDUE UINT64_MAX

struct appointment {
    uint64_t time, ticket;
    struct alarm *alarm;
};

static bool is_before(const struct appointment *a, const struct appointment *b)
{
    return a->time != b->time ? a->time < b->time : a->ticket < b->ticket;
}

void alarm_set(struct clock *clock, struct alarm *alarm, uint64_t delay)
{
    if (clock->count == clock->capacity) {
        clock->capacity = MAX(2 * clock->capacity, 256);
        clock->heap = rc_must(reallocarray(clock->heap, clock->capacity, sizeof *clock->heap));
    }
    alarm->ticket = ++clock->alarms_set;
    struct appointment new = {clock->now + delay, alarm->ticket, alarm};
    size_t at = clock->count++;
    for (; at && is_before(&new, &clock->heap[(at - 1) / 2]); at = (at - 1) / 2)
        clock->heap[at] = clock->heap[(at - 1) / 2];
    clock->heap[at] = new;
}

void alarm_cancel(struct alarm *alarm)
{
    alarm->ticket = 0;
}

static struct appointment take_first(struct clock *clock)
{
    struct appointment *heap = clock->heap;
    struct appointment first = heap[0];
    struct appointment last = heap[--clock->count];
    size_t at = 0;
    for (size_t child = 1; child < clock->count; at = child, child = 2 * at + 1) {
        child += child + 1 < clock->count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool clock_step(struct clock *clock, uint64_t until)
{
    if (!clock->count || clock->heap[0].time > until) {
        clock->now = until;
        return false;
    }
    struct appointment due = take_first(clock);
    struct alarm *alarm = due.alarm;
    clock->now = due.time;
    if (alarm->ticket != due.ticket)
        return true;
    alarm->ticket = 0;
    if (!alarm->process || process_runs(alarm->process)) {
        alarm->ring(alarm->arg);
    } else if (!alarm->process->dead) {
        alarm->ticket = OVERDUE;
        queue_push(&alarm->process->overdue, alarm);
    }
    return true;
}

void clock_clear(struct clock *clock)
{
    free(clock->heap);
    *clock = (struct clock){0};
}

bool process_runs(const struct process *process)
{
    return !process->stops && !process->dead;
}

/* What is overdue rings in any order: a tick may come before the frames that excuse a peer. */
void process_continue(struct clock *clock, struct process *process)
{
    if (--process->stops)
        return;
    struct alarm *alarm;
    while ((alarm = queue_pop(&process->overdue)))
        if (alarm->ticket == OVERDUE)
            alarm_set(clock, alarm, draw(clock, MS));
}

/* SplitMix64's finalizer. */
uint64_t scramble(uint64_t a, uint64_t b)
{
    uint64_t bits = a * UINT64_C(0xd1342543de82ef95) + (b + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t draw(struct clock *clock, uint64_t bound)
{
    clock->chance = scramble(clock->chance, 0);
    return bound ? clock->chance % bound : 0;
}

bool one_in(struct clock *clock, uint64_t odds)
{
    return !draw(clock, odds);
}
