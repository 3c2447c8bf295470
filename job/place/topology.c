#include "topology.h"

#include <stdlib.h>

const char *level_name(enum level level)
{
    static const char *const names[LEVELS] = {
        "node",     "package",  "NUMA domain", "L3 cache",
        "L2 cache", "L1 cache", "core",        "hardware thread",
    };
    return names[level];
}

static uint32_t first_cpu(const struct topology *topology, enum level level, uint32_t object)
{
    uint32_t low = 0, high = topology->counts[LEVEL_THREAD];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (topology->cpus[middle].in[level] < object)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct stretch topology_cpus(const struct topology *topology, enum level level,
                             struct stretch objects)
{
    return (struct stretch){first_cpu(topology, level, objects.first),
                            first_cpu(topology, level, objects.end)};
}

struct stretch topology_objects(const struct topology *topology, enum level level,
                                struct stretch cpus)
{
    return (struct stretch){topology->cpus[cpus.first].in[level],
                            topology->cpus[cpus.end - 1].in[level] + 1};
}

uint32_t topology_count_in(const struct topology *topology, enum level level, uint32_t object,
                           enum level inner)
{
    struct stretch cpus = topology_cpus(topology, level, (struct stretch){object, object + 1});
    struct stretch objects = topology_objects(topology, inner, cpus);
    return objects.end - objects.first;
}

bool topology_has(const struct topology *topology, enum level level, rc_error *error)
{
    return topology->counts[level] || rc_fail(error, "hwloc finds no %s", level_name(level));
}

/* A CPU travels as its number, and a bit for each level at which it begins another object. */
void topology_pack(const struct topology *topology, bool with_cpus, rc_buf *buf)
{
    for (int level = 0; level < LEVELS; level++)
        rc_put_u32(buf, topology->counts[level]);
    rc_put_u8(buf, topology->foreign);
    uint32_t count = with_cpus ? topology->counts[LEVEL_THREAD] : 0;
    rc_put_u32(buf, count);
    for (const struct cpu *cpu = topology->cpus; count--; cpu++) {
        uint8_t begins = 0;
        for (int level = 0; cpu > topology->cpus && level < LEVELS; level++)
            begins |= (uint8_t)((cpu->in[level] != cpu[-1].in[level]) << level);
        rc_put_u32(buf, cpu->number);
        rc_put_u8(buf, begins);
    }
}

static bool unpack_cpus(struct topology *topology, uint32_t count, rc_reader *reader)
{
    topology->cpus = rc_must(calloc(count, sizeof *topology->cpus));
    bool valid = count == topology->counts[LEVEL_THREAD];
    for (struct cpu *cpu = topology->cpus; cpu < topology->cpus + count; cpu++) {
        cpu->number = rc_get_u32(reader);
        valid = valid && cpu->number < MAX_CPUS;
        uint32_t begins = rc_get_u8(reader);
        for (int level = 0; cpu > topology->cpus && level < LEVELS; level++)
            cpu->in[level] = cpu[-1].in[level] + (begins >> level & 1);
    }
    for (int level = 0; level < LEVELS; level++)
        if (topology->counts[level])
            valid = valid && topology->cpus[count - 1].in[level] + 1 == topology->counts[level];
    return valid;
}

bool topology_unpack(struct topology *topology, rc_reader *reader)
{
    for (int level = 0; level < LEVELS; level++)
        topology->counts[level] = rc_get_u32(reader);
    topology->foreign = rc_get_u8(reader);
    uint32_t count = rc_get_count(reader, 5);
    return (!count || unpack_cpus(topology, count, reader)) && !reader->failed &&
           topology->counts[LEVEL_CORE] && topology->counts[LEVEL_THREAD];
}

void topology_clear(struct topology *topology)
{
    free(topology->cpus);
    *topology = (struct topology){0};
}
