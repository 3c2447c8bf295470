#ifndef JOB_ROOT_SPAWNING_H
#define JOB_ROOT_SPAWNING_H

#include "world.h"

/* Answers a NEWS_SPAWN from a rank of `parent`: with the new world's plan once its ranks run. */
void spawn_world(struct world *parent, rc_id from, rc_reader *question);

#endif
