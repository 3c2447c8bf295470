/* Binding on a given topology, which for a dry run is another node's. */
#ifndef JOB_PLACE_BIND_H
#define JOB_PLACE_BIND_H

#include "../place.h"
#include "topology.h"

/* As place_bind(). `ranks` are the node's, by local rank. */
struct binding *bind_on(const struct topology *topology, const struct bind_rule *rule,
                        const uint32_t *ranks, uint32_t count, rc_error *error);

#endif
