/* Whether the user or the site has already configured something in an MPI library. A variable of
 * ours would win over their files, so those are searched too. `env` is a rank's. */
#ifndef JOB_NODE_MPI_SETTINGS_H
#define JOB_NODE_MPI_SETTINGS_H

#include <stdbool.h>

bool open_mpi_has_setting(char *const *env, const char *beginning);
bool ucx_has_setting(char *const *env, const char *name);
bool has_infiniband(void);

#endif
