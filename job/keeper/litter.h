/* The files that MPI ranks leave behind when they are killed. */
#ifndef JOB_KEEPER_LITTER_H
#define JOB_KEEPER_LITTER_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Holds the last part of a world's directory name, and so marks all that its ranks start. */
#define LITTER_VARIABLE "ROLLCALL_MARK"

const char *litter_temporary_directory(void);

/* An unguessable path for a world's files on this node, which the caller frees. It is not made. */
char *litter_name_directory(void);
bool litter_is_name(const char *path); /* whether it could be such a path, of any node */

void litter_remove_directory(const char *directory); /* if it is this user's */

/* Whether that is the last part of such a path, from a daemon of this host that is dead. */
bool litter_is_orphaned(const char *name);

/* Removes that directory, and the shared memory that this user's MPI libraries have made since
 * `began` and that no process uses any more. */
void litter_remove(const char *directory, time_t began);
uint32_t litter_remove_segments(time_t began); /* returns how many */

#endif
