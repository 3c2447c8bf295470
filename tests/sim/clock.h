/* Virtual time and chance. Nothing else in the simulator looks at a clock or draws a number, which
 * is why a seed replays exactly. */
#ifndef SIM_CLOCK_H
#define SIM_CLOCK_H

#include "wire/basics.h"
#include "wire/queue.h"

/* Time is in microseconds. */
#define MS UINT64_C(1000)
#define SECOND (1000 * MS)

struct clock {
    uint64_t now, alarms_set, chance;
    struct appointment *heap;
    size_t count, capacity;
};

/* Its alarms wait while it is stopped, and never ring once it is dead. */
struct process {
    unsigned stops;
    bool dead;
    struct queue overdue;
};

/* It must outlive the clock's last step. */
struct alarm {
    void (*ring)(void *arg);
    void *arg;
    struct process *process; /* NULL for the kernel and the network */
    uint64_t ticket;         /* 0 unless it is set */
};

void alarm_set(struct clock *clock, struct alarm *alarm, uint64_t delay); /* replaces its time */
void alarm_cancel(struct alarm *alarm);
bool clock_step(struct clock *clock, uint64_t until); /* false if nothing is due by then */
void clock_clear(struct clock *clock);

bool process_runs(const struct process *process);
void process_continue(struct clock *clock, struct process *process); /* undoes one stop */

uint64_t scramble(uint64_t a, uint64_t b);
uint64_t draw(struct clock *clock, uint64_t bound); /* below the bound, or 0 */
bool one_in(struct clock *clock, uint64_t odds);

#endif
