/* Takes ranks' backtraces on their nodes, and merges them on the way up the tree. */
#ifndef JOB_INSPECT_STACKS_H
#define JOB_INSPECT_STACKS_H

#include "census.h"

/* Each node reports what it has by then. */
#define STACKS_PATIENCE_MS 20000

/* Root: asks for these ranks, all of one world. Take them from a fresh census, since the reduction
 * waits for each of their daemons. `fn` gets traces (see traces.h), or fails if one of those is
 * lost. As with any question, post_abandon(owner) makes it fail at once. */
void stacks_ask(struct agent *agent, const struct rank_entry *ranks, size_t count,
                const void *owner, post_answer_fn *fn, void *arg);

/* On a daemon, for ORDER_STACKS. */
void stacks_take(struct agent *agent, uint32_t id, rc_reader *order);
void stacks_stop(struct agent *agent); /* ends the debuggers that run */

#endif
