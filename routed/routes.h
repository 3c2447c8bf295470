/* The tree as it is now: its shape, and a log of changes to it. The root writes the log and every
 * daemon replays it, so daemons with logs of one length (one epoch) agree on every route. */
#ifndef ROUTED_ROUTES_H
#define ROUTED_ROUTES_H

#include "routed/tree.h"
#include "wire/queue.h"
#include "wire/table.h"

enum change_kind {
    CHANGE_LOST,    /* its children belong to its nearest living ancestor */
    CHANGE_HOISTED, /* it cannot reach its parent, and is a child of the root from now on */
    CHANGE_KINDS
};

struct change {
    enum change_kind kind;
    rc_id id;
};

/* Start with {.tree = shape}. */
struct routes {
    struct tree tree;
    struct queue log;
    struct table marked[CHANGE_KINDS];
};

struct ids {
    rc_id *at; /* the receiver frees it */
    size_t count;
};

/* Returns false, and changes nothing, for the root, an unknown or lost daemon, or a repeat. */
bool routes_apply(struct routes *routes, struct change change);
uint32_t routes_epoch(const struct routes *routes);
struct change routes_change(const struct routes *routes, uint32_t index);
bool routes_is_lost(const struct routes *routes, rc_id id);

rc_id routes_parent(const struct routes *routes, rc_id id);
struct ids routes_children(const struct routes *routes, rc_id id);

/* The child of `self` whose subtree holds `to`, or RC_NOBODY if the way leads up. */
rc_id routes_way_down(const struct routes *routes, rc_id self, rc_id to);

void routes_clear(struct routes *routes);

#endif
