/* What passes between a daemon and its keeper, one struct a packet, but for duties. Both are the
 * same program, and the socket has no other end. */
#ifndef JOB_KEEPER_KEEPER_PROCESS_H
#define JOB_KEEPER_KEEPER_PROCESS_H

#include "keeper.h"

#define KILL_INTERVAL_MS 10
#define KILL_PATIENCE_MS 5000 /* a process that SIGKILL has not ended by then is stuck in I/O */

struct keeper_command {
    enum {
        KEEPER_SIGNAL,
        KEEPER_END,
        KEEPER_EXPECT_LITTER
    } kind;
    uint32_t local;
    uint32_t value; /* the signal, or the grace */
};

struct keeper_note {
    enum {
        KEEPER_STARTED,
        KEEPER_EXITED,
        KEEPER_FINISHED, /* and about to exit */
        KEEPER_IDLE      /* finished, and fit for another duty */
    } kind;
    uint32_t local;
    int wait_status;
    struct start start; /* sent only with KEEPER_STARTED */
};

/* To be called with all signals blocked. */
_Noreturn void keeper_process(struct duty duty, int daemon);

#endif
