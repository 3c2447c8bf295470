#include "brief.h"

#include <stdlib.h>
#include <string.h>

uint32_t *ranks_on(const struct map *map, uint32_t node)
{
    uint32_t *ranks = rc_must(calloc(map->local_sizes[node], sizeof *ranks));
    for (uint32_t rank = 0; rank < map->size; rank++)
        if (map->ranks[rank].node == node)
            ranks[map->ranks[rank].local_rank] = rank;
    return ranks;
}

void brief_pack(const void *arg, rc_buf *buf)
{
    const struct brief *brief = arg;
    rc_put_bytes(buf, rc_buf_bytes(&brief->plan->bytes));
    rc_put_u32(buf, brief->node);
    for (const struct binding *at = brief->bindings; at < brief->bindings + brief->count; at++) {
        rc_put_bytes(buf, (rc_bytes){(const uint8_t *)at->cpus, at->cpus ? at->cpus_size : 0});
        rc_put_string(buf, at->text);
    }
    rc_put_string(buf, brief->directory);
    rc_put_u32(buf, brief->gate_port);
    rc_put_string(buf, brief->stage);
    rc_put_u8(buf, brief->stage_has_programs);
    rc_put_u8(buf, brief->stage_is_workplace);
}

static struct binding *unpack_bindings(rc_reader *packed, uint32_t count)
{
    struct binding *bindings = rc_must(calloc(count, sizeof *bindings));
    for (struct binding *at = bindings; at < bindings + count; at++) {
        rc_bytes cpus = rc_get_bytes(packed);
        at->cpus_size = cpus.size;
        if (cpus.size)
            at->cpus = memcpy(rc_must(CPU_ALLOC(8 * cpus.size)), cpus.data, cpus.size);
        at->text = rc_format("%s", rc_get_string(packed));
    }
    return bindings;
}

static void clear(struct brief *brief)
{
    plan_free(brief->plan);
    free(brief->ranks);
    place_free_bindings(brief->bindings, brief->count);
    free(brief->directory);
    free(brief->stage);
    env_free(&brief->defaults);
    *brief = (struct brief){.config = brief->config};
}

bool brief_renew(void *arg, rc_reader *packed)
{
    struct brief *brief = arg;
    clear(brief);
    brief->plan = plan_unpack(rc_get_bytes(packed));
    if (!brief->plan)
        return false;
    brief->node = rc_get_u32(packed);
    brief->count = brief->plan->map->local_sizes[brief->node];
    brief->ranks = ranks_on(brief->plan->map, brief->node);
    brief->bindings = unpack_bindings(packed, brief->count);
    brief->directory = rc_format("%s", rc_get_string(packed));
    brief->gate_port = (uint16_t)rc_get_u32(packed);
    const char *stage = rc_get_optional(packed);
    brief->stage = stage ? rc_format("%s", stage) : NULL;
    brief->stage_has_programs = rc_get_u8(packed);
    brief->stage_is_workplace = rc_get_u8(packed);
    return true;
}
