#include "policy.h"

#include "../loop.h"

#include <stdlib.h>
#include <string.h>

#define OBJECTS "package, numa, l3cache, l2cache, l1cache, core or hwthread"

/* A value such as "ppr:2:socket:PE=4" is read word by word, in any letter case. */
struct reading {
    struct placement *placement;
    const char *value;
    char *copy, *rest;
    bool mapped_to_objects, bind_given, overload, no_overload, if_supported;
    rc_error *error;
};

static const char *next_word(struct reading *reading)
{
    return reading->rest ? strsep(&reading->rest, ":,") : NULL;
}

static bool is(const char *word, const char *name)
{
    return word && strcasecmp(word, name) == 0;
}

static bool find_level(const char *word, enum level *level)
{
    static const struct {
        const char *name;
        enum level level;
    } names[] = {
        {"node", LEVEL_NODE},       {"board", LEVEL_NODE}, {"package", LEVEL_PACKAGE},
        {"socket", LEVEL_PACKAGE},  {"numa", LEVEL_NUMA},  {"l3cache", LEVEL_L3},
        {"l2cache", LEVEL_L2},      {"l1cache", LEVEL_L1}, {"core", LEVEL_CORE},
        {"hwthread", LEVEL_THREAD},
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        if (is(word, names[i].name)) {
            *level = names[i].level;
            return true;
        }
    }
    return false;
}

static bool read_count(struct reading *reading, const char *word, uint32_t *count)
{
    uint64_t number;
    if (!word || !rc_parse_number(word, 1, MAX_CPUS, &number))
        return rc_fail(reading->error, "'%s' is not a number from 1 to %u", word ? word : "",
                       MAX_CPUS);
    *count = (uint32_t)number;
    return true;
}

static bool read_map_modifier(struct reading *reading, const char *word)
{
    struct placement *placement = reading->placement;
    if (strncasecmp(word, "pe=", 3) == 0)
        return read_count(reading, word + 3, &placement->rule.width);
    if (strncasecmp(word, "file=", 5) == 0) {
        /* A path may hold ':' and ',', so it takes all the rest. */
        placement->rank_file = reading->value + (word - reading->copy) + 5;
        reading->rest = NULL;
    } else if (is(word, "span")) {
        placement->mapping = SPREAD_SPAN;
    } else if (is(word, "oversubscribe")) {
        placement->oversubscribe = true;
    } else if (is(word, "nooversubscribe")) {
        placement->no_oversubscribe = true;
    } else if (is(word, "hwtcpus") || is(word, "corecpus")) {
        placement->rule.threads = is(word, "hwtcpus");
    } else if (is(word, "nolocal")) {
        placement->no_local = true;
    } else {
        return rc_fail(reading->error,
                       "'%s' is not supported; there are PE=N, span, oversubscribe, "
                       "nooversubscribe, hwtcpus, corecpus, nolocal and file=PATH",
                       word);
    }
    return true;
}

static bool read_map_by(struct reading *reading)
{
    struct placement *placement = reading->placement;
    struct bind_rule *rule = &placement->rule;
    const char *word = next_word(reading);
    bool from_file = is(word, "rankfile");
    if (is(word, "ppr")) {
        if (!read_count(reading, next_word(reading), &rule->per_object))
            return false;
        if (!find_level(next_word(reading), &rule->object))
            return rc_fail(reading->error, "ppr:N needs one of node, " OBJECTS " after it");
    } else if (is(word, "node")) {
        placement->mapping = SPREAD_BY_NODE;
    } else if (is(word, "seq")) {
        placement->sequential = true;
    } else if (*word && !is(word, "slot") && !from_file && !find_level(word, &rule->object)) {
        return rc_fail(reading->error,
                       "'%s' is not supported; use slot, node, seq, ppr:N:OBJECT, " OBJECTS, word);
    }
    reading->mapped_to_objects = rule->object != LEVEL_NODE;
    if (!reading->mapped_to_objects) {
        placement->per_node = rule->per_object;
        rule->per_object = 0;
    }

    while ((word = next_word(reading)))
        if (!read_map_modifier(reading, word))
            return false;
    if (placement->sequential && placement->rank_file)
        return rc_fail(reading->error, "seq takes its order from --hostfile, not from a rank file");
    if (from_file && !placement->rank_file)
        return rc_fail(reading->error, "name the file, as rankfile:file=PATH");
    return true;
}

static bool read_rank_by(struct reading *reading)
{
    struct placement *placement = reading->placement;
    enum level *order = &placement->rule.order;
    placement->ranking = SPREAD_BY_SLOT;
    *order = LEVEL_NODE;
    for (const char *word; (word = next_word(reading));) {
        if (is(word, "node"))
            placement->ranking = SPREAD_BY_NODE;
        else if (is(word, "span"))
            placement->ranking = SPREAD_SPAN;
        else if (is(word, "fill"))
            *order = LEVEL_THREAD;
        else if (!is(word, "slot") && !find_level(word, order))
            return rc_fail(reading->error,
                           "'%s' is not supported; use slot, node, fill, span, " OBJECTS, word);
    }
    return true;
}

static bool read_bind_to(struct reading *reading)
{
    struct bind_rule *rule = &reading->placement->rule;
    const char *word = next_word(reading);
    if (is(word, "none"))
        rule->when = BIND_NEVER;
    else if (find_level(word, &rule->target))
        reading->bind_given = true;
    else if (*word)
        return rc_fail(reading->error, "'%s' is not supported; use none, " OBJECTS, word);

    while ((word = next_word(reading))) {
        if (is(word, "overload-allowed") || is(word, "overload"))
            reading->overload = true;
        else if (is(word, "no-overload"))
            reading->no_overload = true;
        else if (is(word, "if-supported"))
            reading->if_supported = true;
        else if (!read_count(reading, word, &rule->width))
            return rc_fail(reading->error,
                           "'%s' is not supported; there are overload-allowed, no-overload, "
                           "if-supported and a count",
                           word);
    }
    return true;
}

static bool read_option(struct reading *reading, const char *name, const char *value,
                        bool (*read)(struct reading *reading))
{
    if (!value)
        return true;
    reading->value = value;
    reading->rest = reading->copy = rc_must(strdup(value));
    bool ok =
        read(reading) || rc_fail(reading->error, "%s %s: %s", name, value, reading->error->text);
    free(reading->copy);
    return ok;
}

static enum bind_when when_to_bind(const struct reading *reading)
{
    const struct placement *placement = reading->placement;
    bool asked = reading->bind_given || placement->rule.width || placement->rank_file;
    if (!asked && !reading->mapped_to_objects)
        return BIND_IF_FULL;
    if (reading->overload || (asked && placement->oversubscribe && !reading->no_overload))
        return BIND_ALWAYS;
    return asked && !reading->if_supported ? BIND_OR_FAIL : BIND_IF_ROOM;
}

/* What one option leaves open follows from the others. */
static bool settle(struct reading *reading)
{
    struct placement *placement = reading->placement;
    struct bind_rule *rule = &placement->rule;
    if (placement->oversubscribe && placement->no_oversubscribe)
        return rc_fail(reading->error, "oversubscribing is both allowed and forbidden");
    if (rule->object == LEVEL_THREAD || rule->target == LEVEL_THREAD)
        rule->threads = true;
    if (rule->when != BIND_NEVER)
        rule->when = when_to_bind(reading);

    enum level unit = rule_unit(rule);
    if (!reading->bind_given)
        rule->target = reading->mapped_to_objects && !rule->width ? rule->object : unit;
    if (rule->width > 1 && rule->target < LEVEL_CORE)
        return rc_fail(reading->error, "several %ss a rank need --bind-to core or hwthread",
                       level_name(unit));
    /* A wide rank takes the next free cores, since it does not fit in one. */
    if (rule->width > 1 && rule->object >= rule->target && !rule->per_object)
        rule->object = LEVEL_NODE;
    if (!reading->mapped_to_objects && reading->bind_given && rule->width <= 1)
        rule->object = rule->target;
    if (placement->ranking == SPREAD_SPAN && rule->order == LEVEL_NODE)
        rule->order = rule->object;
    return true;
}

bool policy_parse(struct placement *placement, const char *map_by, const char *rank_by,
                  const char *bind_to, rc_error *error)
{
    struct reading reading = {.placement = placement, .error = error};
    if (!read_option(&reading, "--map-by", map_by, read_map_by))
        return false;
    placement->ranking = placement->mapping;
    return read_option(&reading, "--rank-by", rank_by, read_rank_by) &&
           read_option(&reading, "--bind-to", bind_to, read_bind_to) && settle(&reading);
}

const struct placement *policy_of(const struct request *request)
{
    static const struct placement defaults = {.rule.target = LEVEL_CORE};
    return request->placement ? request->placement : &defaults;
}

enum level rule_unit(const struct bind_rule *rule)
{
    return rule->threads ? LEVEL_THREAD : LEVEL_CORE;
}

uint32_t rule_width(const struct bind_rule *rule)
{
    return rule->width ? rule->width : 1;
}

uint32_t app_per_node(const struct request *request, const struct app *app)
{
    return app->per_node ? app->per_node : policy_of(request)->per_node;
}

uint32_t app_share_count(const struct request *request, const struct app *app)
{
    return app->shares ? app->share_count : request->node_count;
}

struct share app_share(const struct request *request, const struct app *app, uint32_t index)
{
    return app->shares ? app->shares[index]
                       : (struct share){index, request->nodes[index].host.slots};
}
