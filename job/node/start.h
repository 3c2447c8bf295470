#ifndef JOB_NODE_START_H
#define JOB_NODE_START_H

#include "../keeper/keeper.h"

/* In the keeper's process: starts one of a crew's ranks, in its directory and on its CPUs. */
void start_rank(uint32_t local, const int *fds, struct start *result, void *crew);

#endif
