/* What --map-by, --rank-by, --bind-to and their kin ask for. */
#ifndef JOB_PLACE_POLICY_H
#define JOB_PLACE_POLICY_H

#include "../request.h"
#include "topology.h"

enum bind_when {
    BIND_IF_FULL, /* only if the ranks fill the node's cores exactly */
    BIND_NEVER,
    BIND_IF_ROOM, /* unless ranks would have to share a core */
    BIND_OR_FAIL, /* and it is an error if they would */
    BIND_ALWAYS,
};

/* How a node puts its own ranks on its CPUs. */
struct bind_rule {
    enum bind_when when;
    enum level object;   /* ranks go to objects of this level in turn, */
    uint32_t per_object; /* or so many to each (ppr), if this is not 0 */
    enum level target;   /* what a rank is bound to, in or around its object */
    uint32_t width;      /* how many targets a rank gets (PE), or 0 */
    bool threads;        /* hardware threads count as cores */
    /* Local ranks go round the objects of this level. LEVEL_NODE keeps the order of mapping, and
     * LEVEL_THREAD fills one object after another. */
    enum level order;
    char **cpu_lists; /* a rank file's, for each rank up to a NULL, "" for none; or NULL */
};

/* The order in which nodes get ranks, or ranks get numbers. */
enum spread {
    SPREAD_BY_SLOT, /* one node after another */
    SPREAD_BY_NODE, /* one rank a node, in turn */
    SPREAD_SPAN,    /* one rank an object, in turn over all nodes */
};

struct placement {
    struct bind_rule rule;
    enum spread mapping, ranking;
    bool oversubscribe;      /* stated slots are no limit */
    bool no_oversubscribe;   /* all slots are one */
    bool wrap;               /* ranks beyond the slots go round the nodes again, as in Hydra */
    uint32_t per_node;       /* for apps with no -N of their own (ppr:N:node), or 0 */
    uint32_t slots_per_node; /* in place of each node's own (-ppn), or 0 */

    /* For whoever makes the request: */
    bool sequential;       /* fill in `rank_nodes` from the order of the host list */
    bool no_local;         /* leave this machine out */
    const char *rank_file; /* fill in `rank_nodes` and `rule.cpu_lists` from this */

    uint32_t *rank_nodes; /* each rank's node, or NULL */
    uint32_t rank_node_count;
};

/* Fills in a placement from the values of the three options, each of which may be NULL. Flags that
 * other options have set in it are taken into account. `rank_file` may then point into `map_by`. */
bool policy_parse(struct placement *placement, const char *map_by, const char *rank_by,
                  const char *bind_to, rc_error *error);

const struct placement *policy_of(const struct request *request); /* never NULL */

/* LEVEL_CORE or LEVEL_THREAD: what one rank needs for itself. */
enum level rule_unit(const struct bind_rule *rule);
uint32_t rule_width(const struct bind_rule *rule); /* at least 1 */

/* How many ranks an app wants on each node, or 0. */
uint32_t app_per_node(const struct request *request, const struct app *app);

/* The nodes that an app may use. */
uint32_t app_share_count(const struct request *request, const struct app *app);
struct share app_share(const struct request *request, const struct app *app, uint32_t index);

#endif
