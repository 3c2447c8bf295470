/* The files that MPI ranks leave behind when they are killed. */
#ifndef JOB_KEEPER_LITTER_H
#define JOB_KEEPER_LITTER_H

#include <stdbool.h>
#include <time.h>

const char *litter_temporary_directory(void);

/* An unguessable path for a world's files on this node, which the caller frees. It is not made. */
char *litter_name_directory(void);
bool litter_is_name(const char *path); /* whether it could be such a path, of any node */

void litter_remove_directory(const char *directory); /* if it is this user's */

/* Removes that directory, and the shared memory that this user's MPI libraries have made since
 * `began` and that no process uses any more. */
void litter_remove(const char *directory, time_t began);

#endif
