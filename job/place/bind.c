/* Decides whether a node's ranks are bound, and turns their CPUs into masks and words. */
#include "bind.h"

#include "cpulist.h"
#include "hardware.h"
#include "seat.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct binding *unbound(uint32_t count)
{
    struct binding *bindings = rc_must(calloc(count + 1, sizeof *bindings));
    for (uint32_t i = 0; i < count; i++)
        bindings[i].text = rc_must(strdup("not bound"));
    return bindings;
}

void place_free_bindings(struct binding *bindings, uint32_t count)
{
    for (uint32_t i = 0; bindings && i < count; i++) {
        CPU_FREE(bindings[i].cpus);
        free(bindings[i].text);
    }
    free(bindings);
}

/* Prints "core 2" or "cores 2-3,6". */
static void print_set(FILE *out, const char *noun, const cpu_set_t *set, size_t size)
{
    fprintf(out, "%s%s", noun, CPU_COUNT_S(size, set) == 1 ? "" : "s");
    char separator = ' ';
    for (size_t at = 0; at < 8 * size; at++) {
        if (!CPU_ISSET_S(at, size, set))
            continue;
        size_t first = at;
        while (CPU_ISSET_S(at + 1, size, set))
            at++;
        fprintf(out, "%c%zu", separator, first);
        if (at > first)
            fprintf(out, "-%zu", at);
        separator = ',';
    }
}

static void set_binding(struct binding *binding, const struct topology *topology,
                        const bool *chosen)
{
    uint32_t threads = topology->counts[LEVEL_THREAD], limit = threads;
    for (uint32_t i = 0; i < threads; i++)
        limit = MAX(limit, topology->cpus[i].number + 1);
    size_t size = CPU_ALLOC_SIZE(limit), length;
    cpu_set_t *cpus = rc_must(calloc(1, size));
    cpu_set_t *cores = rc_must(calloc(1, size));
    cpu_set_t *packages = rc_must(calloc(1, size));
    for (uint32_t i = 0; i < threads; i++) {
        if (chosen[i]) {
            CPU_SET_S(topology->cpus[i].number, size, cpus);
            CPU_SET_S(topology->cpus[i].in[LEVEL_CORE], size, cores);
            CPU_SET_S(topology->cpus[i].in[LEVEL_PACKAGE], size, packages);
        }
    }

    free(binding->text);
    FILE *out = rc_must(open_memstream(&binding->text, &length));
    print_set(out, "bound to package", packages, size);
    print_set(out, ", core", cores, size);
    print_set(out, " (CPU", cpus, size);
    fputc(')', out);
    fclose(out);
    binding->cpus = cpus;
    binding->cpus_size = size;
    free(cores);
    free(packages);
}

static bool bind_as_listed(struct binding *bindings, const struct topology *topology,
                           const struct bind_rule *rule, const uint32_t *ranks, uint32_t count,
                           rc_error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        const char *list = rule->cpu_lists[ranks[i]];
        if (!*list)
            continue;
        bool *chosen = rc_must(calloc(topology->counts[LEVEL_THREAD], sizeof *chosen));
        ok = cpulist_choose(list, topology, rule_unit(rule), chosen, error) ||
             rc_fail(error, "rank %u has %s", ranks[i], error->text);
        if (ok)
            set_binding(&bindings[i], topology, chosen);
        free(chosen);
    }
    return ok;
}

static bool bind_by_rule(struct binding *bindings, const struct topology *topology,
                         const struct bind_rule *rule, uint32_t count, rc_error *error)
{
    struct stretch *seats = rc_must(calloc(count, sizeof *seats));
    bool ok = seat_ranks(topology, rule, count, seats, error);
    for (uint32_t i = 0; ok && i < count; i++) {
        bool *chosen = rc_must(calloc(topology->counts[LEVEL_THREAD], sizeof *chosen));
        memset(chosen + seats[i].first, true, seats[i].end - seats[i].first);
        set_binding(&bindings[i], topology, chosen);
        free(chosen);
    }
    free(seats);
    return ok;
}

static bool is_required(const struct bind_rule *rule)
{
    return rule->when >= BIND_OR_FAIL;
}

/* A lone rank on a lone core is where it would be bound already. */
static bool is_ruled_out(const struct bind_rule *rule, uint32_t count)
{
    return !count || rule->when == BIND_NEVER || (rule->when == BIND_IF_FULL && count == 1);
}

struct binding *bind_on(const struct topology *topology, const struct bind_rule *rule,
                        const uint32_t *ranks, uint32_t count, rc_error *error)
{
    struct binding *bindings = unbound(count);
    if (is_ruled_out(rule, count) ||
        (rule->when == BIND_IF_FULL && count != topology->counts[rule_unit(rule)]))
        return bindings;
    bool ok = rule->cpu_lists ? bind_as_listed(bindings, topology, rule, ranks, count, error)
                              : bind_by_rule(bindings, topology, rule, count, error);
    if (ok || !is_required(rule))
        return bindings;
    place_free_bindings(bindings, count);
    return NULL;
}

/* The CPUs of another machine mean nothing here. */
static void disarm(struct binding *bindings, uint32_t count)
{
    for (struct binding *binding = bindings; binding < bindings + count; binding++) {
        if (!binding->cpus)
            continue;
        char *text = rc_format(
            "not bound, as hwloc describes another machine; there it would be %s", binding->text);
        free(binding->text);
        CPU_FREE(binding->cpus);
        *binding = (struct binding){.text = text};
    }
}

struct binding *place_bind(const struct map *map, uint32_t node, rc_error *error)
{
    const struct bind_rule *rule = map->rule;
    uint32_t count = map->local_sizes[node];
    if (is_ruled_out(rule, count) ||
        (rule->when == BIND_IF_FULL && !hardware_has_exactly(rule_unit(rule), count)))
        return unbound(count);

    struct topology topology = {0};
    if (!hardware_load(&topology, error)) {
        topology_clear(&topology);
        return is_required(rule) ? NULL : unbound(count);
    }
    uint32_t *ranks = rc_must(calloc(count, sizeof *ranks));
    for (uint32_t rank = 0; rank < map->size; rank++)
        if (map->ranks[rank].node == node)
            ranks[map->ranks[rank].local_rank] = rank;
    struct binding *bindings = bind_on(&topology, rule, ranks, count, error);
    if (bindings && topology.foreign)
        disarm(bindings, count);
    free(ranks);
    topology_clear(&topology);
    return bindings;
}
