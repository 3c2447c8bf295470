#include "pack.h"

#include "policy.h"

#include <stdlib.h>

struct map *map_new(uint32_t node_count)
{
    struct map *map = rc_must(calloc(1, sizeof *map));
    map->node_count = node_count;
    map->local_sizes = rc_must(calloc(node_count, sizeof *map->local_sizes));
    map->rule = rc_must(calloc(1, sizeof *map->rule));
    return map;
}

void place_free(struct map *map)
{
    if (!map)
        return;
    free(map->rule->cpu_lists);
    free(map->rule);
    free(map->local_sizes);
    free(map->ranks);
    free(map);
}

uint32_t *place_ranks_by_node(const struct map *map)
{
    uint32_t *first = rc_must(calloc(map->node_count, sizeof *first));
    uint32_t *ranks = rc_must(calloc(map->size, sizeof *ranks));
    for (uint32_t node = 1; node < map->node_count; node++)
        first[node] = first[node - 1] + map->local_sizes[node - 1];
    for (uint32_t rank = 0; rank < map->size; rank++)
        ranks[first[map->ranks[rank].node] + map->ranks[rank].local_rank] = rank;
    free(first);
    return ranks;
}

void rule_pack(const struct bind_rule *rule, rc_buf *buf)
{
    rc_put_u8(buf, (uint8_t)rule->when);
    rc_put_u8(buf, (uint8_t)rule->object);
    rc_put_u8(buf, (uint8_t)rule->target);
    rc_put_u8(buf, (uint8_t)rule->order);
    rc_put_u8(buf, rule->threads);
    rc_put_u32(buf, rule->per_object);
    rc_put_u32(buf, rule->width);
    rc_put_strings(buf, rule->cpu_lists);
}

void rule_unpack(rc_reader *reader, struct bind_rule *rule)
{
    rule->when = rc_get_u8(reader);
    rule->object = rc_get_u8(reader);
    rule->target = rc_get_u8(reader);
    rule->order = rc_get_u8(reader);
    rule->threads = rc_get_u8(reader);
    rule->per_object = rc_get_u32(reader);
    rule->width = rc_get_u32(reader);
    rule->cpu_lists = rc_get_strings(reader);
    if (!*rule->cpu_lists) {
        free(rule->cpu_lists);
        rule->cpu_lists = NULL;
    }
    reader->failed |= rule->when > BIND_ALWAYS || rule->object >= LEVELS ||
                      rule->target >= LEVELS || rule->order >= LEVELS || rule->width > MAX_CPUS;
}

static bool unpack_rule(struct map *map, rc_reader *reader)
{
    rule_unpack(reader, map->rule);
    uint32_t lists = 0;
    while (map->rule->cpu_lists && map->rule->cpu_lists[lists])
        lists++;
    return !lists || lists >= map->size;
}

void map_copy_rule(struct map *map, const struct bind_rule *rule)
{
    rc_buf packed = {0};
    rule_pack(rule, &packed);
    rc_reader reader = rc_read(rc_buf_bytes(&packed));
    unpack_rule(map, &reader);
    rc_buf_free(&packed);
}

void place_pack(const struct map *map, rc_buf *buf)
{
    rc_put_u32(buf, map->node_count);
    rc_put_u32(buf, map->size);
    rc_put_u32(buf, map->universe);
    const struct place *end = map->ranks + map->size;
    for (const struct place *run = map->ranks, *next = run; run < end; run = next) {
        while (next < end && next->node == run->node && next->app == run->app)
            next++;
        rc_put_u32(buf, run->node);
        rc_put_u32(buf, run->app);
        rc_put_u32(buf, (uint32_t)(next - run));
    }
    rule_pack(map->rule, buf);
}

static bool unpack_ranks(struct map *map, uint32_t size, rc_reader *reader)
{
    map->ranks = rc_must(calloc(size, sizeof *map->ranks));
    while (map->size < size) {
        uint32_t node = rc_get_u32(reader);
        uint32_t app = rc_get_u32(reader);
        uint32_t count = rc_get_u32(reader);
        if (node >= map->node_count || !count || count > size - map->size)
            return false;
        while (count--)
            map->ranks[map->size++] = (struct place){node, app, map->local_sizes[node]++};
    }
    return true;
}

struct map *place_unpack(rc_reader *reader)
{
    uint32_t node_count = rc_get_u32(reader);
    uint32_t size = rc_get_u32(reader);
    if (!node_count || node_count > RC_MAX_DAEMONS || !size || size > JOB_MAX_RANKS)
        return NULL;
    struct map *map = map_new(node_count);
    map->universe = rc_get_u32(reader);
    if (unpack_ranks(map, size, reader) && unpack_rule(map, reader) && !reader->failed)
        return map;
    place_free(map);
    return NULL;
}
