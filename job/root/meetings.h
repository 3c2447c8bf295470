/* Fences of ranks that are not one whole world, such as those that connect after a spawn. */
#ifndef JOB_ROOT_MEETINGS_H
#define JOB_ROOT_MEETINGS_H

#include "world.h"

/* Takes a NEWS_MEETING, and answers all nodes as rc_allgather() would once the last has come. */
void meetings_join(struct job *job, rc_id from, rc_reader *question);

/* Fails those that wait for a node whose ranks have ended. With no world left, that is all. */
void meetings_review(struct job *job);

#endif
