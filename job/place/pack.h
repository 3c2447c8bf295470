/* A map's memory, and its form on the wire. */
#ifndef JOB_PLACE_PACK_H
#define JOB_PLACE_PACK_H

#include "../place.h"

struct map *map_new(uint32_t node_count); /* with no ranks and no rule */
void map_copy_rule(struct map *map, const struct bind_rule *rule);

#endif
