/* The root's side of one job, on an overlay that is ready. Jobs share nothing but the agent. */
#ifndef JOB_ROOT_JOB_H
#define JOB_ROOT_JOB_H

#include "../io/console.h"
#include "../node/agent.h"
#include "../plan.h"
#include "outcome.h"

/* All that it points to must outlive the job. */
struct job_setup {
    struct agent *agent; /* the root's */
    const struct request *request;
    struct origin origin;
    int input;
    struct console *console;
    struct outcome *outcome;                       /* which the job adds to */
    bool shares_overlay;                           /* with other jobs, so it must expel no daemon */
    void (*on_roster)(rc_bytes roster, void *arg); /* at most once: see roster.h */
    void *roster_arg;
};

struct job;

struct job *job_start(const struct job_setup *setup);
void job_event(struct job *job, const rc_event *event); /* pass on all of the overlay's */
void job_console_moved(struct job *job);

/* Signals these ranks of the command line, or with NULL all ranks. */
void job_signal(struct job *job, const uint32_t *ranks, size_t count, int signal);

/* Whether the job waits for this daemon, or for one behind it. */
bool job_depends_on(const struct job *job, rc_id daemon);

/* Records a failure, and ends the job unless it can and should keep going. */
void job_fail(struct job *job, const struct failure *failure);

void job_end(struct job *job); /* for a failure that is in the outcome already */

/* On a shared overlay, a job that is ending stops waiting for silent daemons. They end its ranks
 * when they are back. Call this outside the overlay's callbacks. Returns whether it left any. */
bool job_leave_silent_daemons(struct job *job);

/* Has the nodes end the ranks by themselves. Only job_free() may follow. */
void job_abandon(struct job *job, bool at_once);

/* Whether to report a failure now: the job goes on, and the console has what was written before. */
bool job_can_report(const struct job *job, const struct failure *failure);

/* Whether all ranks have ended, and the console has all their output. */
bool job_is_done(const struct job *job);
void job_free(struct job *job); /* before rc_close() */

/* place_print(), to the console's stdout. */
bool job_print_map(struct console *console, const struct request *request, const struct map *map,
                   const rc_bytes *answers, rc_error *error);

#endif
