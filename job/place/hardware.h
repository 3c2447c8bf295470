/* This machine's topology, within the CPUs that the calling thread may use. That is how a batch
 * system's cpuset and a user's taskset are respected. */
#ifndef JOB_PLACE_HARDWARE_H
#define JOB_PLACE_HARDWARE_H

#include "topology.h"

/* Loads hwloc, which takes milliseconds. Clear the topology afterwards, on failure too. */
bool hardware_load(struct topology *topology, rc_error *error);

/* Writes all that hwloc can find, devices too, as XML. It leaves hwloc and its plug-ins loaded. */
bool hardware_export(const char *path);

/* Gives the counts of cores and threads alone, mostly without hwloc. */
bool hardware_count(struct topology *topology, rc_error *error);

/* Whether there are exactly so many objects of LEVEL_CORE or LEVEL_THREAD. It stops looking as soon
 * as it knows that there are not. */
bool hardware_has_exactly(enum level level, uint32_t count);

#endif
