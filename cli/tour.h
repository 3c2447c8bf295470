/* What `check` and `clean` share: they start daemons, do something on those that come up, and
 * report the others. */
#ifndef CLI_TOUR_H
#define CLI_TOUR_H

#include "report/report.h"
#include "root.h"

struct tour {
    struct root root;
    struct progress progress;
    int signal;       /* that interrupted it, or 0 */
    json_t *findings; /* what to add to the report */
    void *arg;        /* the subcommand's */
};

struct tour_plan {
    enum command command;
    bool (*visit)(struct tour *tour); /* after the roll call. Returns whether all went well */
    void (*clear)(struct tour *tour); /* after the overlay has closed; or NULL */
};

/* The subcommand's main(). */
int tour_main(const struct tour_plan *plan, int argc, char **argv);

/* One turn of the loop. Returns false if there is no point in going on. */
bool tour_turn(struct tour *tour);

static inline bool tour_includes_root(const struct tour *tour)
{
    return tour->root.options->request.node_count > tour->root.options->host_count;
}

#endif
