/* Which variables a rank gets. All lists end with NULL. */
#ifndef JOB_ENVIRONMENT_H
#define JOB_ENVIRONMENT_H

#include <rollcall.h>

/* A growing list of "NAME=VALUE" that owns its strings; start with {0}. */
struct env {
    char **list;
    size_t count;
};

void env_add(struct env *env, const char *format, ...) RC_PRINTF(2);
void env_free(struct env *env);

/* The value of the last entry with that name, or NULL. */
const char *env_get(char *const *list, const char *name);

/* These return a list that the caller frees, of strings that still belong to the arguments. */

/* The launcher's variables, without those that belong to one host or login. */
char **env_portable(char *const *list);

/* A daemon's variables, without those by which some other launcher speaks to MPI. */
char **env_inheritable(char *const *list);

/* Each name once, with its last value in the last layer that has it. A layer may be NULL. */
char **env_merge(char *const *const *layers, size_t count);

#endif
