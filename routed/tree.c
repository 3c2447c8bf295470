#include "routed/tree.h"

#include <string.h>
#include <strings.h>

#define BINOMIAL 0

bool tree_parse(const char *name, struct tree *tree)
{
    static const char radix_of[] = "radix:";
    uint64_t radix;
    if (!strcasecmp(name, "radix"))
        radix = TREE_DEFAULT_RADIX;
    else if (!strcasecmp(name, "binomial"))
        radix = BINOMIAL;
    else if (!strcasecmp(name, "direct"))
        radix = RC_MAX_DAEMONS;
    else if (!strcasecmp(name, "linear"))
        radix = 1;
    else if (strncasecmp(name, radix_of, strlen(radix_of)) != 0 ||
             !rc_parse_number(name + strlen(radix_of), 1, RC_MAX_DAEMONS, &radix))
        return false;
    tree->radix = (uint32_t)radix;
    return true;
}

/* In a binomial tree a child's id is its parent's with one higher bit set. */
static uint32_t bit_length(rc_id id)
{
    return id ? 32 - (uint32_t)__builtin_clz(id) : 0;
}

rc_id tree_parent(const struct tree *tree, rc_id id)
{
    if (id == RC_ROOT)
        return RC_NOBODY;
    if (tree->radix == BINOMIAL)
        return id ^ (1U << (bit_length(id) - 1));
    return (id - 1) / tree->radix;
}

rc_id tree_child(const struct tree *tree, rc_id id, uint32_t index)
{
    uint64_t child = UINT64_MAX;
    if (tree->radix == BINOMIAL && index < 32)
        child = id | (UINT64_C(1) << (bit_length(id) + index));
    else if (index < tree->radix)
        child = (uint64_t)id * tree->radix + 1 + index;
    return child < tree->size ? (rc_id)child : RC_NOBODY;
}
