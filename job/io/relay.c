#include "relay.h"

#include "input.h"
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

struct relay {
    int terminal;
    int ends[2];
    struct worker *worker;
    rc_buf chunk;
};

static void copy(void *arg)
{
    struct relay *relay = arg;
    rc_buf *chunk = &relay->chunk;
    while (!input_read(relay->worker, relay->terminal, chunk) && chunk->size) {
        while (chunk->size) {
            if (!worker_wait(relay->worker, relay->ends[1], POLLOUT, -1))
                return;
            ssize_t written = write(relay->ends[1], chunk->data, chunk->size);
            rc_buf_drop(chunk, written > 0 ? (size_t)written : 0);
        }
    }
}

static void on_end(void *arg)
{
    struct relay *relay = arg;
    close(relay->ends[1]);
    relay->ends[1] = -1;
}

struct relay *relay_new(struct event_base *base, int terminal, int *reading_end)
{
    struct relay *relay = rc_must(malloc(sizeof *relay));
    *relay = (struct relay){.terminal = terminal, .ends = {-1, -1}};
    if (pipe2(relay->ends, O_CLOEXEC | O_NONBLOCK) ||
        !(relay->worker = worker_new(base, copy, on_end, relay))) {
        relay_free(relay);
        return NULL;
    }
    worker_go(relay->worker);
    *reading_end = relay->ends[0];
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    int error = errno;
    worker_free(relay->worker);
    for (size_t i = 0; i < COUNT(relay->ends); i++)
        if (relay->ends[i] >= 0)
            close(relay->ends[i]);
    rc_buf_free(&relay->chunk);
    free(relay);
    errno = error;
}
