/* Groups. Their members travel with each message, as runs of ids, so that a daemon can relay for a
 * group that it has never heard of. */
#include "grpcomm/state.h"

struct run {
    rc_id first;
    uint32_t count;
};

static void put_run(rc_buf *members, struct run run)
{
    rc_put_u32(members, run.first);
    rc_put_u32(members, run.count);
}

static bool next_run(rc_reader *members, struct run *run)
{
    run->first = rc_get_u32(members);
    run->count = rc_get_u32(members);
    return !members->failed;
}

static rc_group *new_group(struct grpcomm *grpcomm, uint64_t name)
{
    rc_group *group = zeroes(1, sizeof *group);
    group->grpcomm = grpcomm;
    group->next.group = name;
    LIST_INSERT_HEAD(&grpcomm->groups, group, siblings);
    return group;
}

rc_group *group_of_everyone(struct grpcomm *grpcomm)
{
    rc_group *group = new_group(grpcomm, 0);
    put_run(&group->members, (struct run){RC_ROOT, grpcomm->routes->tree.size});
    return group;
}

rc_group *grpcomm_group(struct grpcomm *grpcomm, uint64_t name, const rc_id *members, size_t count)
{
    if (!name || !count || members[count - 1] >= grpcomm->routes->tree.size)
        return NULL;
    for (size_t i = 1; i < count; i++)
        if (members[i] <= members[i - 1])
            return NULL;

    rc_group *group = new_group(grpcomm, name);
    struct run run = {members[0], 0};
    for (size_t i = 0; i < count; i++, run.count++) {
        if (members[i] != run.first + run.count) {
            put_run(&group->members, run);
            run = (struct run){members[i], 0};
        }
    }
    put_run(&group->members, run);
    return group;
}

void rc_group_free(rc_group *group)
{
    if (!group)
        return;
    if (group->grpcomm) {
        reduce_forget_group(group->grpcomm, group->next.group);
        LIST_REMOVE(group, siblings);
    }
    rc_buf_free(&group->members);
    free(group);
}

bool members_have(rc_bytes members, rc_id id)
{
    rc_reader reader = rc_read(members);
    struct run run;
    while (next_run(&reader, &run))
        if (id >= run.first && id - run.first < run.count)
            return true;
    return false;
}

/* How many parts this daemon waits for: its own, and one from each child with a member below. */
uint32_t members_sources(const struct grpcomm *grpcomm, rc_bytes members)
{
    size_t most = grpcomm->children.count;
    struct table children = {0};
    rc_reader reader = rc_read(members);
    struct run run;
    while (next_run(&reader, &run)) {
        if (run.first <= 1 && run.first + run.count == grpcomm->routes->tree.size)
            return (uint32_t)most + members_have(members, grpcomm->self);
        rc_id end = MIN(run.first + run.count, grpcomm->routes->tree.size);
        for (rc_id id = MAX(run.first, grpcomm->self + 1); id < end && children.count < most;
             id++) {
            rc_id child = routes_way_down(grpcomm->routes, grpcomm->self, id);
            if (child != RC_NOBODY && !routes_is_lost(grpcomm->routes, id) &&
                !table_get(&children, child))
                table_put(&children, child, &run);
        }
    }
    uint32_t sources = (uint32_t)children.count + members_have(members, grpcomm->self);
    table_clear(&children, NULL);
    return sources;
}

struct ids members_lost(const struct grpcomm *grpcomm, rc_bytes members, uint32_t since_epoch,
                        uint32_t until_epoch)
{
    until_epoch = MIN(until_epoch, routes_epoch(grpcomm->routes));
    struct ids lost = {zeroes(until_epoch, sizeof(rc_id)), 0};
    for (uint32_t index = since_epoch; index < until_epoch; index++) {
        struct change change = routes_change(grpcomm->routes, index);
        if (change.kind == CHANGE_LOST && members_have(members, change.id))
            lost.at[lost.count++] = change.id;
    }
    return lost;
}
