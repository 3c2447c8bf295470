/* `rollcall clean` on the nodes: a canvass in which each removes what crashed overlays left. */
#ifndef JOB_INSPECT_CLEANING_H
#define JOB_INSPECT_CLEANING_H

#include "../keeper/remains.h"
#include "canvass.h"

struct canvass *cleaning_start(struct agent *agent, bool root_too, void (*done)(void *arg),
                               void *arg);
bool cleaning_result(const struct canvass *canvass, rc_id daemon, struct remains *remains);

/* On a daemon, for ORDER_CLEAN. */
void cleaning_answer(struct agent *agent, uint32_t id, rc_reader *order);

#endif
