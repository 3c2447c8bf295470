/* A rank's environment. */
#ifndef JOB_NODE_VARIABLES_H
#define JOB_NODE_VARIABLES_H

#include "brief.h"

/* Above those that shell scripts use, as in "exec 3>&1", since they wrap many MPI programs. */
#define PMI_DESCRIPTOR 15

/* Returns a list that the caller frees. The strings that it had to make are added to `own`. */
char **variables_for(struct brief *brief, uint32_t local, const char *directory, struct env *own);

#endif
