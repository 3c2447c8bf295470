#include "routed/routes.h"

#include "wire/basics.h"

static bool is_hoisted(const struct routes *routes, rc_id id)
{
    return table_get(&routes->marked[CHANGE_HOISTED], id);
}

bool routes_is_lost(const struct routes *routes, rc_id id)
{
    return table_get(&routes->marked[CHANGE_LOST], id);
}

bool routes_apply(struct routes *routes, struct change change)
{
    if (change.kind >= CHANGE_KINDS || change.id == RC_ROOT || change.id >= routes->tree.size ||
        routes_is_lost(routes, change.id) || table_get(&routes->marked[change.kind], change.id))
        return false;
    struct change *entry = zeroes(1, sizeof *entry);
    *entry = change;
    queue_push(&routes->log, entry);
    table_put(&routes->marked[change.kind], change.id, entry);
    return true;
}

uint32_t routes_epoch(const struct routes *routes)
{
    return (uint32_t)routes->log.count;
}

struct change routes_change(const struct routes *routes, uint32_t index)
{
    return *(const struct change *)queue_at(&routes->log, index);
}

rc_id routes_parent(const struct routes *routes, rc_id id)
{
    if (is_hoisted(routes, id))
        return RC_ROOT;
    do
        id = tree_parent(&routes->tree, id);
    while (routes_is_lost(routes, id));
    return id;
}

static void add_id(rc_buf *ids, rc_id id)
{
    rc_put_raw(ids, &id, sizeof id);
}

struct ids routes_children(const struct routes *routes, rc_id id)
{
    rc_buf found = {0};
    rc_buf parents = {0}; /* itself, and the lost whose children it inherits */
    add_id(&parents, id);
    while (parents.size) {
        rc_id parent;
        parents.size -= sizeof parent;
        memcpy(&parent, parents.data + parents.size, sizeof parent);
        rc_id child;
        for (uint32_t i = 0; (child = tree_child(&routes->tree, parent, i)) != RC_NOBODY; i++) {
            if (routes_is_lost(routes, child))
                add_id(&parents, child);
            else if (!is_hoisted(routes, child))
                add_id(&found, child);
        }
    }
    rc_buf_free(&parents);

    const struct change *hoisted;
    if (id == RC_ROOT)
        TABLE_FOREACH (hoisted, &routes->marked[CHANGE_HOISTED])
            if (!routes_is_lost(routes, hoisted->id))
                add_id(&found, hoisted->id);
    return (struct ids){(void *)found.data, found.size / sizeof(rc_id)};
}

rc_id routes_way_down(const struct routes *routes, rc_id self, rc_id to)
{
    while (to > self) {
        rc_id parent = routes_parent(routes, to);
        if (parent == self)
            return to;
        to = parent;
    }
    return RC_NOBODY;
}

void routes_clear(struct routes *routes)
{
    for (int kind = 0; kind < CHANGE_KINDS; kind++)
        table_clear(&routes->marked[kind], NULL);
    queue_clear(&routes->log, free);
}
