/* The keeper is a child of the daemon that starts a world's ranks on a node, and outlives them.
 * Whichever of the two dies, the other ends every descendant and removes the job's files.
 * This is the daemon's side; keeper_process.c is the other. */
#ifndef JOB_KEEPER_KEEPER_H
#define JOB_KEEPER_KEEPER_H

#include "../failure.h"
#include "family.h"

#include <sys/resource.h>

/* A rank's descriptors: stdin, stdout, stderr and the PMI-1 socket. */
#define RANK_FDS 4

/* What came of starting a rank. */
struct start {
    pid_t pid; /* or 0, and then the rest says why */
    enum failure_kind failure;
    rc_error why;
    bool displaced; /* it runs in another directory, since the launcher's is not on this host */
};

struct keeper_charge {
    uint32_t count;
    const int *fds; /* RANK_FDS for each rank, or -1. The caller closes its copies */
    const char *directory;
    uint32_t grace_ms;
    struct rlimit files;
    struct pids *keepers; /* all of this daemon's, which must not be taken for strays */
    void *arg;

    /* In the keeper's process. */
    void (*start)(uint32_t local, const int *fds, struct start *result, void *arg);

    /* In the daemon. */
    void (*started)(uint32_t local, const struct start *result, void *arg);
    void (*exited)(uint32_t local, int wait_status, void *arg);
    void (*died)(void *arg); /* the keeper itself, before its time */
    void (*gone)(void *arg); /* all processes and files are. The last call; it may free */
};

struct keeper;

struct keeper *keeper_new(struct event_base *base, const struct keeper_charge *charge,
                          rc_error *error);
void keeper_free(struct keeper *keeper); /* once it is gone */

/* Signals the process group of one local rank, or of ALL_RANKS. */
void keeper_signal(struct keeper *keeper, uint32_t local, int signal);

/* Sends TERM now and KILL after the grace. A second call can only shorten it. */
void keeper_end(struct keeper *keeper, uint32_t grace_ms);

/* From now on there may be files to remove. Jobs without MPI do not pay for looking. */
void keeper_expect_litter(struct keeper *keeper);

#endif
