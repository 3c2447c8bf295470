#include "tests/sim/inbox.h"

struct inbox *inbox_of(const struct world *world, rc_id id)
{
    return (struct inbox *)world->setup.arg + id;
}

static void on_broadcast(struct daemon *daemon, const rc_message *message)
{
    struct inbox *inbox = inbox_of(daemon->world, daemon->id);
    inbox->count++;
    inbox->bytes += message->bytes.size;
    inbox->bytes_from[message->from % SMALL_WORLD] += message->bytes.size;
    inbox->digest = scramble(scramble(inbox->digest, message->from),
                             scramble(message->tag, message->bytes.size));
    inbox->last.size = 0;
    rc_put_raw(&inbox->last, message->bytes.data, message->bytes.size);
}

static void on_message(struct daemon *daemon, enum service service, const rc_message *message)
{
    (void)service;
    on_broadcast(daemon, message);
}

static void on_writable(struct daemon *daemon)
{
    inbox_of(daemon->world, daemon->id)->writables++;
}

struct world *inboxes_new(struct setup setup)
{
    static const struct program program = {on_message, on_broadcast, on_writable, NULL, NULL};
    setup.program = &program;
    setup.arg = zeroes(setup.tree.size, sizeof(struct inbox));
    struct world *world = world_new(&setup);
    world_run(world, SECOND);
    return world;
}

void inboxes_free(struct world *world)
{
    for (rc_id id = 0; id < world->size; id++)
        rc_buf_free(&inbox_of(world, id)->last);
    free(world->setup.arg);
    world_free(world);
}

rc_bytes zero_bytes(size_t size)
{
    static uint8_t bytes[RC_MAX_MESSAGE + 1];
    return (rc_bytes){bytes, size};
}
