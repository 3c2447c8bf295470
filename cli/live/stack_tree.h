/* Prints backtraces as one tree, which branches where the ranks part ways. */
#ifndef CLI_LIVE_STACK_TREE_H
#define CLI_LIVE_STACK_TREE_H

#include <rollcall.h>
#include <stdio.h>

/* `traces` is as in job/inspect/traces.h, and `daemons` has each rank's. Returns whether any has
 * real frames. */
bool stack_tree_print(FILE *to, rc_bytes traces, rc_overlay *overlay, const rc_id *daemons);

#endif
