/* Which CPUs each of a node's ranks gets under a rule. Arithmetic alone. */
#ifndef JOB_PLACE_SEAT_H
#define JOB_PLACE_SEAT_H

#include "policy.h"

/* Fills in a stretch of CPUs for each of `count` local ranks. Fails if the node lacks a level that
 * the rule names, or if ranks would share a core and the rule does not allow that. */
bool seat_ranks(const struct topology *topology, const struct bind_rule *rule, uint32_t count,
                struct stretch *cpus, rc_error *error);

#endif
