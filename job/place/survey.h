/* What the root learns of the nodes' hardware before it maps. */
#ifndef JOB_PLACE_SURVEY_H
#define JOB_PLACE_SURVEY_H

#include "../place.h"
#include "topology.h"

/* Reads a node's answer. The error names the host. Clear the topology on failure too. */
bool survey_read(const struct request *request, const rc_bytes *answers, uint32_t node,
                 struct topology *topology, rc_error *error);

#endif
