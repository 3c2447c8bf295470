/* A map's memory, and its form on the wire. */
#ifndef JOB_PLACE_PACK_H
#define JOB_PLACE_PACK_H

#include "../place.h"

struct map *map_new(uint32_t node_count); /* with no ranks and no rule */
void map_copy_rule(struct map *map, const struct bind_rule *rule);

void rule_pack(const struct bind_rule *rule, rc_buf *buf);
void rule_unpack(rc_reader *reader, struct bind_rule *rule); /* the caller frees its cpu_lists */

#endif
