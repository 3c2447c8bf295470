#include "tests/sim/world.h"

#include <inttypes.h>
#include <stdarg.h>

#include "tests/sim/network.h"

struct setup setup_of(const char *routing, uint32_t size)
{
    struct setup setup = {
        .tree.size = size, .heartbeat_timeout_ms = 60000, .connect_timeout_ms = 10000};
    if (!tree_parse(routing, &setup.tree))
        abort();
    return setup;
}

struct world *world_new(const struct setup *setup)
{
    static const struct program idle;
    struct world *world = zeroes(1, sizeof *world);
    world->setup = *setup;
    world->setup.program = setup->program ? setup->program : &idle;
    world->clock.chance = setup->seed;
    world->size = setup->tree.size;
    world->daemons = zeroes(world->size, sizeof *world->daemons);
    for (rc_id id = 0; id < world->size; id++)
        daemon_start(world, id);
    return world;
}

void world_free(struct world *world)
{
    for (rc_id id = 0; id < world->size; id++)
        daemon_clear(&world->daemons[id]);
    queue_clear(&world->sockets, socket_free);
    clock_clear(&world->clock);
    free(world->daemons);
    free(world);
}

void world_run(struct world *world, uint64_t duration)
{
    uint64_t until = world->clock.now + duration;
    while (!world_failed(world) && clock_step(&world->clock, until))
        continue;
}

void world_trace(const struct world *world, const char *format, ...)
{
    FILE *trace = world->setup.trace;
    if (!trace)
        return;
    fprintf(trace, "%4" PRIu64 ".%06" PRIu64 " ", world->clock.now / SECOND,
            world->clock.now % SECOND);
    va_list args;
    va_start(args, format);
    vfprintf(trace, format, args);
    va_end(args);
    fputc('\n', trace);
}

void world_fail(struct world *world, const char *format, ...)
{
    if (world_failed(world))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(world->failure.text, sizeof world->failure.text, format, args);
    va_end(args);
    world_trace(world, "FAILED: %s", world->failure.text);
}

bool world_failed(const struct world *world)
{
    return *world->failure.text;
}

const struct routes *world_routes(const struct world *world)
{
    return rml_routes(world->daemons[RC_ROOT].rml);
}

bool world_has_lost(const struct world *world, rc_id id)
{
    return routes_is_lost(world_routes(world), id);
}

size_t world_children(const struct world *world, rc_id id)
{
    struct ids children = routes_children(world_routes(world), id);
    free(children.at);
    return children.count;
}

void world_cut(struct world *world, uint64_t these, uint64_t those, int change)
{
    world_trace(world, "%s %#" PRIx64 " and %#" PRIx64, change > 0 ? "FAULT: cut" : "mend", these,
                those);
    rc_id end = MIN(world->size, SMALL_WORLD);
    for (rc_id a = 0; a < end; a++)
        for (rc_id b = 0; b < end; b++)
            if (these & BIT(a) && those & BIT(b))
                world->cuts[a][b] = (uint8_t)(world->cuts[a][b] + change);
}

bool world_is_cut(const struct world *world, rc_id a, rc_id b)
{
    return MAX(a, b) < SMALL_WORLD && (world->cuts[a][b] || world->cuts[b][a]);
}

uint64_t world_latency(struct world *world)
{
    return 1 + draw(&world->clock, world->setup.jitter);
}
