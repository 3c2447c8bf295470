/* The CPUs of a line in a rank file: "0-3" are cores of the node, "1:0,2" are cores of package 1,
 * "1:*" is all of it, and ';' joins several of these. */
#ifndef JOB_PLACE_CPULIST_H
#define JOB_PLACE_CPULIST_H

#include "topology.h"

bool cpulist_check(const char *list, rc_error *error); /* its form alone */

/* Sets chosen[i] for each of topology.cpus in the list, whose numbers count objects of `unit`. */
bool cpulist_choose(const char *list, const struct topology *topology, enum level unit,
                    bool *chosen, rc_error *error);

#endif
