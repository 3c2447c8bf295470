/* Settings for the MPI library that keep its own TCP working: which interfaces, and which ports.
 * They are defaults. Where the user has made such a setting, in a variable or in one of the
 * library's files, ours is left out. */
#ifndef JOB_NODE_STEERING_H
#define JOB_NODE_STEERING_H

#include "brief.h"

/* `user` is the environment that the ranks would have without it. It may read files. */
void steering_add(const struct brief *brief, char *const *user, struct env *env);

/* Removes from a list the variables whose values hold for one node only. */
void steering_drop(char **list);

#endif
