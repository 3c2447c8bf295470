#include "client.h"

#include "../../job/failure.h"
#include "../../job/keeper/procfs.h"
#include "../../job/loop.h"
#include "../../job/root/petition.h"
#include "../process.h"

#include <errno.h>
#include <string.h>

#define TICK_MS 250
#define STOPPED_MS 1000
#define GREETING_MS 30000

static void on_tick(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct client *client = arg;
    bool stopped = process_is_stopped(procfs_process(client->root.pid));
    client->stopped_ms = stopped ? client->stopped_ms + TICK_MS : 0;
    client->waited_ms += TICK_MS;
    timer_set(client->tick, TICK_MS);
}

bool client_receive(struct client *client, uint32_t limit_ms, rc_reader *message, rc_error *error)
{
    client->waited_ms = 0;
    while (!line_receive(client->line, message)) {
        if (line_is_closed(client->line))
            return rc_fail(error, "%s has ended", client->title);
        if (client->stopped_ms > client->patience_ms)
            return rc_fail(error, "%s does not answer: it is stopped. Try `kill -CONT %d`",
                           client->title, client->root.pid);
        if (limit_ms && client->waited_ms >= limit_ms)
            return rc_fail(error, "%s has not answered in %u s", client->title, limit_ms / 1000);
        event_base_loop(client->base, EVLOOP_ONCE);
    }
    return true;
}

static bool read_greeting(struct client *client, rc_error *error)
{
    rc_reader message;
    if (!client_receive(client, GREETING_MS, &message, error))
        return false;
    rc_put_raw(&client->hello, message.at, message.left);
    message = rc_read(rc_buf_bytes(&client->hello));
    const char *version = rc_get_u8(&message) == TELL_HELLO ? rc_get_string(&message) : "?";
    if (strcmp(version, rc_version()) != 0)
        return rc_fail(error, "%s is of Rollcall %s, and this is %s", client->title, version,
                       rc_version());
    client->standing = rc_get_u8(&message);
    rc_buf nodes = {0};
    for (; message.left && !message.failed; client->node_count++) {
        struct node node = node_unpack(&message);
        rc_put_raw(&nodes, &node, sizeof node);
    }
    client->nodes = (void *)nodes.data;
    return true;
}

struct client *client_open(const char *on, rc_error *error)
{
    process_occupy_stdio();
    struct sighting root;
    if (!address_find(on, &root, error))
        return NULL;
    struct event_base *base = event_base_new();
    if (!base) {
        rc_fail(error, "cannot make an event loop: %s", describe_errno(errno));
        close(root.fd);
        return NULL;
    }
    struct client *client = rc_must(malloc(sizeof *client));
    *client = (struct client){
        .base = base,
        .line = line_new(base, root.fd),
        .root = root,
        .title = *root.name ? rc_format("the overlay '%s' (pid %d)", root.name, root.pid)
                            : rc_format("the launcher (pid %d)", root.pid),
        .patience_ms = STOPPED_MS,
        .tick = timer_new(base, on_tick, client),
    };
    timer_set(client->tick, TICK_MS);
    if (read_greeting(client, error))
        return client;
    client_free(client);
    return NULL;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    event_free(client->tick);
    line_free(client->line);
    event_base_free(client->base);
    rc_buf_free(&client->hello);
    free(client->nodes);
    free(client->title);
    free(client);
}
