/* This node's topology as hwloc's XML, found once for all of a crew's MPICH ranks. Each would
 * otherwise go through /sys by itself. */
#ifndef JOB_NODE_CHART_H
#define JOB_NODE_CHART_H

#include "agent.h"

struct chart;

/* `done` gets a path that holds for as long as the chart, or NULL. If the search cannot even begin,
 * this returns NULL instead. */
struct chart *chart_new(struct agent *agent, void (*done)(const char *path, void *arg), void *arg);
void chart_free(struct chart *chart);

#endif
