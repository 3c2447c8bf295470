/* This node's topology as hwloc's XML, found once for all of a crew's MPICH ranks. Each would
 * otherwise go through /sys by itself. */
#ifndef JOB_NODE_CHART_H
#define JOB_NODE_CHART_H

#include "crew.h"

struct chart;

/* `done` gets the path of a file in the crew's directory, or NULL. If no search can or should
 * begin, this returns NULL instead. */
struct chart *chart_new(struct crew *crew, void (*done)(const char *path, struct crew *crew));
void chart_free(struct chart *chart);

#endif
