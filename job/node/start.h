#ifndef JOB_NODE_START_H
#define JOB_NODE_START_H

#include "../keeper/duty.h"

/* In the keeper's process: starts one of a brief's ranks, in its directory and on its CPUs. */
void start_rank(uint32_t local, const int *fds, struct start *result, void *arg);

#endif
