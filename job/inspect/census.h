/* Every daemon's links and ranks as they are now. They are asked for when someone wants them, so
 * that no job pays for them at its start. */
#ifndef JOB_INSPECT_CENSUS_H
#define JOB_INSPECT_CENSUS_H

#include "../root/job.h"

enum rank_state {
    RANK_UNKNOWN, /* its daemon did not answer */
    RANK_STARTING,
    RANK_RUNNING,
    RANK_STOPPED, /* by a signal or a debugger */
    RANK_EXITED,
    RANK_LOST, /* with its daemon */
};

struct rank_entry {
    uint32_t world, spawn; /* as in struct failure */
    uint32_t rank;
    rc_id daemon;
    const char *host;
    const char *executable; /* its path on that host, or "" unless it runs or is stopped */
    pid_t pid;              /* or 0 */
    enum rank_state state;
};

struct census;

/* At the root, after the roll call. `done` runs once, within 1.3 s, unless the census is freed
 * first, and may free it. The other calls are for after that. */
struct census *census_start(struct agent *agent, void (*done)(void *arg), void *arg);
void census_free(struct census *census); /* before rc_close() */

bool census_has_heard(const struct census *census, rc_id daemon);

/* The link between a daemon and its parent, as the parent sees it, or NULL. */
const rc_link *census_uplink(const struct census *census, rc_id daemon);

/* The job's process table, in an array that the caller frees: the ranks of the command line in
 * their order, while any of them runs, and then those that were spawned. Its strings belong to the
 * census and the job. */
struct rank_entry *census_ranks(const struct census *census, const struct job *job, size_t *count);

/* On a daemon, for ORDER_CENSUS. */
void census_answer(struct agent *agent, uint32_t id);

#endif
