#ifndef JOB_PMI_MAPPING_H
#define JOB_PMI_MAPPING_H

#include "../place.h"

/* The value of PMI_process_mapping, "(vector,(first node,nodes,ranks on each),...)", which the
 * caller frees. NULL if it would not fit a PMI-1 value: MPICH then compares host names. */
char *mapping_describe(const struct map *map);

#endif
