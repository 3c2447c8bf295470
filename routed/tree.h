/* The shape of an overlay in which nothing has failed. In every shape a parent's id is lower than
 * its children's, and the layers above rely on that. */
#ifndef ROUTED_TREE_H
#define ROUTED_TREE_H

#include <rollcall.h>

#define TREE_DEFAULT_RADIX 32

struct tree {
    uint32_t radix; /* children a daemon: 1 is linear, RC_MAX_DAEMONS direct, and 0 binomial */
    uint32_t size;
};

/* Reads "radix", "radix:K", "binomial", "direct" or "linear" into tree->radix. */
bool tree_parse(const char *name, struct tree *tree);

rc_id tree_parent(const struct tree *tree, rc_id id);                /* RC_NOBODY for the root */
rc_id tree_child(const struct tree *tree, rc_id id, uint32_t index); /* RC_NOBODY past the last */

#endif
