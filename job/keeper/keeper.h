/* The keeper is a child of the daemon that starts a world's ranks on a node, and outlives them.
 * Whichever of the two dies, the other ends every descendant and removes the job's files.
 * Afterwards it waits for another world, since a fork would be a third of a short job's cost.
 * This is the daemon's side; keeper_process.c is the other. */
#ifndef JOB_KEEPER_KEEPER_H
#define JOB_KEEPER_KEEPER_H

#include "duty.h"
#include "family.h"

struct event_base;
struct keeper;

/* All of a daemon's. Start with {0}. */
struct keepers {
    struct pids pids;    /* which must not be taken for strays */
    struct keeper *idle; /* or NULL */
};

struct keeper_events {
    void (*started)(uint32_t local, const struct start *result, void *arg);
    void (*exited)(uint32_t local, int wait_status, void *arg);
    void (*died)(void *arg); /* the keeper itself, before its time */
    void (*gone)(void *arg); /* all processes and files are. The last call; it may release */
};

/* Gives the duty to the idle keeper, or to a new one. The caller closes its copies of the
 * descriptors. */
struct keeper *keeper_engage(struct keepers *keepers, struct event_base *base,
                             const struct duty *duty, const struct keeper_events *events, void *arg,
                             rc_error *error);
void keeper_release(struct keeper *keeper);  /* once all is gone */
void keepers_clear(struct keepers *keepers); /* once all are released */

/* Signals the process group of one local rank, or of ALL_RANKS. */
void keeper_signal(struct keeper *keeper, uint32_t local, int signal);

/* Sends TERM now and KILL after the grace. A second call can only shorten it. */
void keeper_end(struct keeper *keeper, uint32_t grace_ms);

/* From now on there may be files to remove. Jobs without MPI do not pay for looking. */
void keeper_expect_litter(struct keeper *keeper);

#endif
