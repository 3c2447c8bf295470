/* A debugger's list of the ranks of the command line. It is made once, when all have started, and
 * late enough that a short job never pays for it.
 *
 * It holds their count, and for each its PID (0 if it has ended), its host and its executable. A
 * string that is the same as the rank's before it is packed as "". */
#ifndef JOB_ROOT_ROSTER_H
#define JOB_ROOT_ROSTER_H

#include "world.h"

/* For a job whose first world has been started. The list goes to its setup's `on_roster`. */
struct roster *roster_start(struct job *job);
void roster_free(struct roster *roster);

#endif
