#include "seat.h"

#include <stdlib.h>
#include <sys/param.h>

struct seat {
    uint32_t object, turn;  /* it is that object's rank number `turn` */
    struct stretch targets; /* what it is bound to */
    uint32_t first_cpu;     /* that is in both its object and its targets */
    uint64_t key;           /* local ranks are in the order of these */
};

/* How many ranks an object holds before they share cores. */
static uint32_t capacity(const struct topology *topology, const struct bind_rule *rule,
                         enum level level, uint32_t object)
{
    return topology_count_in(topology, level, object, rule_unit(rule));
}

/* Goes round the objects. They may differ in size, so one that is full is passed over until all
 * are. */
static void deal_in_turn(const struct topology *topology, const struct bind_rule *rule,
                         struct seat *seats, uint32_t count)
{
    uint32_t objects = topology->counts[rule->object];
    uint32_t *holds = rc_must(calloc(objects, sizeof *holds));
    uint32_t most = 0;
    for (uint32_t object = 0; object < objects; object++) {
        holds[object] = capacity(topology, rule, rule->object, object) / rule_width(rule);
        most = MAX(most, holds[object]);
    }
    for (uint32_t dealt = 0, lap = 0; dealt < count; lap++)
        for (uint32_t object = 0; object < objects && dealt < count; object++)
            if (!most || lap % most < holds[object])
                seats[dealt++].object = object;
    free(holds);
}

static void deal(const struct topology *topology, const struct bind_rule *rule, struct seat *seats,
                 uint32_t count)
{
    uint32_t objects = topology->counts[rule->object];
    if (rule->per_object)
        for (uint32_t i = 0; i < count; i++)
            seats[i].object = i / rule->per_object % objects;
    else
        deal_in_turn(topology, rule, seats, count);

    uint32_t *turns = rc_must(calloc(objects, sizeof *turns));
    for (uint32_t i = 0; i < count; i++)
        seats[i].turn = turns[seats[i].object]++;
    free(turns);
}

/* An object's ranks take the targets that it touches in turn. If it lies in one, all get it. */
static bool aim(const struct topology *topology, const struct bind_rule *rule, struct seat *seat,
                rc_error *error)
{
    struct stretch object = {seat->object, seat->object + 1};
    struct stretch cpus = topology_cpus(topology, rule->object, object);
    struct stretch targets = topology_objects(topology, rule->target, cpus);
    uint32_t width = rule_width(rule), choices = (targets.end - targets.first) / width;
    if (!choices)
        return rc_fail(error, "a rank needs %u %ss, and a %s has %u", width,
                       level_name(rule->target), level_name(rule->object),
                       targets.end - targets.first);
    seat->targets.first = targets.first + seat->turn % choices * width;
    seat->targets.end = seat->targets.first + width;
    seat->first_cpu = MAX(cpus.first, topology_cpus(topology, rule->target, seat->targets).first);
    return true;
}

static bool check_load(const struct topology *topology, const struct bind_rule *rule,
                       const struct seat *seats, uint32_t count, rc_error *error)
{
    uint32_t *loads = rc_must(calloc(topology->counts[rule->target], sizeof *loads));
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        uint32_t target = seats[i].targets.first;
        ok = ++loads[target] <= capacity(topology, rule, rule->target, target);
    }
    free(loads);
    if (ok)
        return true;
    uint32_t units = topology->counts[rule_unit(rule)];
    return rc_fail(error,
                   "bound like that, some of %u ranks would share a %s (each needs %u, and the "
                   "node has %u). "
                   "Pass --bind-to none, or --bind-to OBJECT:overload-allowed",
                   count, level_name(rule_unit(rule)), rule_width(rule), units);
}

static int by_key(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static void put_in_order(const struct topology *topology, enum level order, struct seat *seats,
                         uint32_t count)
{
    uint32_t *laps = rc_must(calloc(topology->counts[order], sizeof *laps));
    for (struct seat *seat = seats; seat < seats + count; seat++) {
        uint32_t object = topology->cpus[seat->first_cpu].in[order];
        if (order >= LEVEL_CORE)
            seat->key = (uint64_t)seat->object << 32 | seat->turn;
        else
            seat->key = (uint64_t)laps[object]++ << 32 | object;
    }
    qsort(seats, count, sizeof *seats, by_key);
    free(laps);
}

bool seat_ranks(const struct topology *topology, const struct bind_rule *rule, uint32_t count,
                struct stretch *cpus, rc_error *error)
{
    if (!topology_has(topology, rule->object, error) ||
        !topology_has(topology, rule->target, error) || !topology_has(topology, rule->order, error))
        return false;

    struct seat *seats = rc_must(calloc(count, sizeof *seats));
    deal(topology, rule, seats, count);
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = aim(topology, rule, &seats[i], error);
    ok = ok && (rule->when == BIND_ALWAYS || check_load(topology, rule, seats, count, error));
    if (ok)
        put_in_order(topology, rule->order, seats, count);
    for (uint32_t i = 0; ok && i < count; i++)
        cpus[i] = topology_cpus(topology, rule->target, seats[i].targets);
    free(seats);
    return ok;
}
