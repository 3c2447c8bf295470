/* A list of hosts that finds each by name in constant time, and what may be in one. */
#include "list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAME 255
#define FIRST_CAPACITY 8

struct rc_hosts {
    rc_host *all;
    size_t count, capacity;
    uint32_t *buckets; /* 2 * capacity of them, each an index + 1 or 0 */
    uint32_t *order;
    size_t order_count, order_capacity;
};

/* These names reach ssh's command line, and from there a ProxyCommand's shell. */
static bool check_name(const char *kind, const char *name, const char *punctuation, rc_error *error)
{
    if (!name || !*name)
        return rc_fail(error, "a %s name is empty", kind);
    if (strlen(name) > MAX_NAME)
        return rc_fail(error, "the %s name '%.40s...' is longer than %d characters", kind, name,
                       MAX_NAME);
    if (*name == '-')
        return rc_fail(error, "the %s name '%s' begins with '-'", kind, name);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < ' ' || *at > '~')
            return rc_fail(error, "a %s name cannot hold the byte 0x%02x, which follows '%.*s'",
                           kind, *at, (int)((const char *)at - name), name);
        if (!isalnum(*at) && !strchr(punctuation, *at))
            return rc_fail(error, "the %s name '%s' cannot hold '%c'", kind, name, *at);
    }
    return true;
}

bool rc_host_check(const rc_host *host, rc_error *error)
{
    return check_name("host", host->name, "-._:%+", error) &&
           (!host->user || check_name("user", host->user, "-._@", error));
}

/* Returns the bucket that holds the name, or else the empty one where it belongs. */
static uint32_t *bucket_of(const rc_hosts *hosts, const char *name)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *at = name; *at; at++)
        hash = (hash ^ (uint64_t)tolower((unsigned char)*at)) * 0x100000001b3;
    for (hash ^= hash >> 32;; hash++) {
        uint32_t *bucket = &hosts->buckets[hash % (2 * hosts->capacity)];
        if (!*bucket || strcasecmp(hosts->all[*bucket - 1].name, name) == 0)
            return bucket;
    }
}

static void grow(rc_hosts *hosts)
{
    hosts->capacity = hosts->capacity ? 2 * hosts->capacity : FIRST_CAPACITY;
    hosts->all = rc_must(reallocarray(hosts->all, hosts->capacity, sizeof *hosts->all));
    free(hosts->buckets);
    hosts->buckets = rc_must(calloc(2 * hosts->capacity, sizeof *hosts->buckets));
    for (uint32_t i = 0; i < hosts->count; i++)
        *bucket_of(hosts, hosts->all[i].name) = i + 1;
}

rc_hosts *rc_hosts_new(void)
{
    rc_hosts *hosts = rc_must(calloc(1, sizeof *hosts));
    grow(hosts);
    return hosts;
}

void rc_hosts_free(rc_hosts *hosts)
{
    if (!hosts)
        return;
    for (size_t i = 0; i < hosts->count; i++) {
        free((char *)hosts->all[i].name);
        free((char *)hosts->all[i].user);
    }
    free(hosts->all);
    free(hosts->buckets);
    free(hosts->order);
    free(hosts);
}

static bool merge(rc_host *known, const rc_host *again, rc_error *error)
{
    if (known->user && again->user && strcmp(known->user, again->user) != 0)
        return rc_fail(error, "%s is named with two users, '%s' and '%s'", known->name, known->user,
                       again->user);
    if (known->port && again->port && known->port != again->port)
        return rc_fail(error, "%s is named with two ports, %u and %u", known->name, known->port,
                       again->port);
    if (!known->user && again->user)
        known->user = rc_must(strdup(again->user));
    if (!known->port)
        known->port = again->port;

    known->slots = (known->slots ? known->slots : 1) + (again->slots ? again->slots : 1);
    known->max_slots =
        known->max_slots && again->max_slots ? known->max_slots + again->max_slots : 0;
    known->slots_stated |= again->slots_stated;
    return true;
}

static bool check_slots(const rc_host *host, rc_error *error)
{
    if (host->slots > RC_MAX_SLOTS || host->max_slots > RC_MAX_SLOTS)
        return rc_fail(error, "%s has more than %u slots", host->name, RC_MAX_SLOTS);
    return true;
}

static void append_to_order(rc_hosts *hosts, uint32_t index)
{
    if (hosts->order_count == hosts->order_capacity) {
        hosts->order_capacity = 2 * hosts->order_capacity + FIRST_CAPACITY;
        hosts->order =
            rc_must(reallocarray(hosts->order, hosts->order_capacity, sizeof *hosts->order));
    }
    hosts->order[hosts->order_count++] = index;
}

bool rc_hosts_add(rc_hosts *hosts, const rc_host *host, rc_error *error)
{
    if (!rc_host_check(host, error) || !check_slots(host, error))
        return false;
    if (hosts->order_count == RC_MAX_HOSTS)
        return rc_fail(error, "there are more than %u hosts", RC_MAX_HOSTS);
    if (hosts->count == hosts->capacity)
        grow(hosts);

    uint32_t *bucket = bucket_of(hosts, host->name);
    if (*bucket) {
        rc_host *known = &hosts->all[*bucket - 1];
        if (!merge(known, host, error) || !check_slots(known, error))
            return false;
    } else {
        rc_host *added = &hosts->all[hosts->count++];
        *added = *host;
        added->name = rc_must(strdup(host->name));
        added->user = host->user ? rc_must(strdup(host->user)) : NULL;
        *bucket = (uint32_t)hosts->count;
    }
    append_to_order(hosts, *bucket - 1);
    return true;
}

const rc_host *rc_hosts_all(const rc_hosts *hosts, size_t *count)
{
    *count = hosts->count;
    return hosts->all;
}

rc_host *hosts_at(rc_hosts *hosts, size_t index)
{
    return &hosts->all[index];
}

const uint32_t *rc_hosts_order(const rc_hosts *hosts, size_t *count)
{
    *count = hosts->order_count;
    return hosts->order;
}

const rc_host *rc_hosts_find(const rc_hosts *hosts, const char *name)
{
    uint32_t found = *bucket_of(hosts, name);
    return found ? &hosts->all[found - 1] : NULL;
}
