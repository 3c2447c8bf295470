#include "pick.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct list *list_of(struct pool **pool, const rc_hosts *hosts, const char *title)
{
    size_t count;
    struct list *list = pool_zeroes(pool, 1, sizeof *list);
    list->title = title;
    list->index = hosts;
    list->hosts = rc_hosts_all(hosts, &count);
    list->count = (uint32_t)count;
    list->order = rc_hosts_order(hosts, &list->order_count);
    list->slots = pool_zeroes(pool, count, sizeof *list->slots);
    for (size_t i = 0; i < count; i++)
        list->slots[i] = list->hosts[i].slots;
    return list;
}

static uint32_t index_in(const rc_hosts *hosts, const char *name)
{
    size_t count;
    const rc_host *found = rc_hosts_find(hosts, name);
    return found ? (uint32_t)(found - rc_hosts_all(hosts, &count)) : NOT_LISTED;
}

/* An address has no short form. The caller frees it. */
static char *short_name(const char *name)
{
    bool is_address = isdigit((unsigned char)*name) || strchr(name, ':') || *name == '.';
    return rc_must(strndup(name, is_address ? strlen(name) : strcspn(name, ".")));
}

static void index_other_names(struct list *list, struct this_machine *machine)
{
    list->short_names = pool_hosts(machine->pool);
    list->by_short_name = pool_zeroes(machine->pool, list->count, sizeof *list->by_short_name);
    list->local = NOT_LISTED;
    for (uint32_t i = 0; i < list->count; i++) {
        char *name = short_name(list->hosts[i].name);
        bool ambiguous = rc_hosts_find(list->short_names, name);
        rc_hosts_add(list->short_names, &(rc_host){.name = name}, NULL);
        list->by_short_name[index_in(list->short_names, name)] = ambiguous ? NOT_LISTED : i;
        free(name);
        if (list->local == NOT_LISTED && this_machine_is(machine, list->hosts[i].name))
            list->local = i;
    }
}

static uint32_t find_by_other_name(struct list *list, struct this_machine *machine,
                                   const char *name)
{
    if (!list->short_names)
        index_other_names(list, machine);
    char *shortened = short_name(name);
    uint32_t found = index_in(list->short_names, shortened);
    free(shortened);
    if (found != NOT_LISTED)
        found = list->by_short_name[found];
    bool domains_differ =
        found != NOT_LISTED && strchr(name, '.') && strchr(list->hosts[found].name, '.');
    if (found != NOT_LISTED && !domains_differ)
        return found;
    return this_machine_is(machine, name) ? list->local : NOT_LISTED;
}

uint32_t list_locate(struct list *list, struct this_machine *machine, const char *name,
                     rc_error *error)
{
    uint32_t found = index_in(list->index, name);
    if (found == NOT_LISTED)
        found = find_by_other_name(list, machine, name);
    if (found != NOT_LISTED || !error)
        return found;

    const char **names = pool_zeroes(machine->pool, list->count, sizeof *names);
    for (uint32_t i = 0; i < list->count; i++)
        names[i] = list->hosts[i].name;
    const char *listed = pool_keep(machine->pool, rc_fold_names(names, list->count));
    rc_fail(error, "%s is not in %s, which has %.400s%s", name, list->title, listed,
            strlen(listed) > 400 ? "..." : "");
    return NOT_LISTED;
}

/* The pick says how to log in if it likes, and can lower the limit but not raise it. */
static rc_host combine(const rc_host *pick, rc_host host)
{
    host.user = pick->user ? pick->user : host.user;
    host.port = pick->port ? pick->port : host.port;
    if (pick->slots && (!host.slots_stated || (pick->slots_stated && pick->slots < host.slots))) {
        host.slots = pick->slots;
        host.slots_stated = pick->slots_stated;
    }
    if (pick->max_slots)
        host.max_slots = host.max_slots ? MIN(host.max_slots, pick->max_slots) : pick->max_slots;
    return host;
}

struct list *list_pick(struct list *picks, struct list *from, struct this_machine *machine,
                       rc_error *error)
{
    if (!from)
        return picks;
    struct pool **pool = machine->pool;
    rc_hosts *picked = pool_hosts(pool);
    uint32_t *slots = pool_zeroes(pool, picks->count, sizeof *slots);
    uint32_t *places = pool_zeroes(pool, picks->count, sizeof *places);
    for (uint32_t i = 0; i < picks->count; i++) {
        const rc_host *pick = &picks->hosts[i];
        uint32_t found = list_locate(from, machine, pick->name, from->is_default ? NULL : error);
        if (found == NOT_LISTED && !from->is_default)
            return NULL;
        rc_host host = found == NOT_LISTED ? *pick : combine(pick, from->hosts[found]);
        if (!rc_hosts_find(picked, host.name) && !rc_hosts_add(picked, &host, error))
            return NULL;
        places[i] = index_in(picked, host.name);
        if (picks->slots[i])
            slots[places[i]] += picks->slots[i];
        else if (found != NOT_LISTED)
            slots[places[i]] = from->slots[found];
        else
            slots[places[i]] = 1;
    }

    struct list *list = list_of(pool, picked, picks->title);
    uint32_t *order = pool_zeroes(pool, picks->order_count, sizeof *order);
    for (size_t i = 0; i < picks->order_count; i++)
        order[i] = places[picks->order[i]];
    list->slots = slots;
    list->order = order;
    list->order_count = picks->order_count;
    return list;
}
