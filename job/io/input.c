#include "input.h"

#include "spool.h"
#include "worker.h"

#include <errno.h>
#include <poll.h>

#define BACKGROUND_RETRY_MS 100

struct input {
    struct event_base *base;
    rc_overlay *overlay;
    rc_tag tag;
    int fd;
    void (*failed)(int error, void *arg);
    void *arg;

    struct spool *spool;
    uint64_t *offsets; /* for each daemon */
    bool *open;
    struct event *pump;
    bool reading, ended;

    struct worker *worker;
    rc_buf chunk; /* the worker's while `reading`, like `error` */
    int error;
};

/* With SIGTTIN blocked, reading the terminal from the background fails instead of stopping us. */
static bool is_in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return foreground > 0 && foreground != getpgrp();
}

int input_read(struct worker *worker, int fd, rc_buf *chunk)
{
    uint8_t *room = rc_buf_room(chunk, SPOOL_CHUNK);
    while (worker_wait(worker, fd, POLLIN, -1)) {
        ssize_t size = read(fd, room, SPOOL_CHUNK);
        int error = errno;
        if (size >= 0) {
            chunk->size = (size_t)size;
            return 0;
        }
        if (error == EIO && is_in_background(fd)) {
            worker_wait(worker, -1, 0, BACKGROUND_RETRY_MS);
        } else if (error != EAGAIN && error != EINTR) {
            /* nohup leaves a stdin that cannot be read, and means an empty one. */
            return error == EBADF ? 0 : error;
        }
    }
    return 0;
}

static void read_chunk(void *arg)
{
    struct input *input = arg;
    input->error = input_read(input->worker, input->fd, &input->chunk);
}

static void fail(struct input *input, int error)
{
    input->error = error;
    input->failed(error, input->arg);
}

static void on_chunk(void *arg)
{
    struct input *input = arg;
    input->reading = false;
    if (input->error) {
        fail(input, input->error);
        return;
    }
    input->ended = !input->chunk.size;
    spool_add(input->spool, rc_buf_bytes(&input->chunk));
    input->chunk.size = 0;
    input_writable(input);
}

static void send_to(struct input *input, rc_id daemon)
{
    while (input->open[daemon]) {
        rc_bytes bytes;
        if (!spool_read(input->spool, input->offsets[daemon], &bytes)) {
            input->failed(errno, input->arg);
            return;
        }
        if (!bytes.size && input->ended)
            input_close(input, daemon);
        if (!bytes.size || rc_stream_write(input->overlay, daemon, input->tag, bytes) != RC_OK)
            return;
        input->offsets[daemon] += bytes.size;
    }
}

static void on_pump(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct input *input = arg;
    uint32_t daemons = rc_size(input->overlay);
    bool wanted = false;
    for (rc_id daemon = 0; daemon < daemons; daemon++) {
        send_to(input, daemon);
        wanted |= input->open[daemon];
    }
    bool hungry = spool_trim(input->spool, input->offsets, daemons);
    if (!wanted || !hungry || input->reading || input->ended || input->error)
        return;
    if (!input->worker)
        input->worker = worker_new(input->base, read_chunk, on_chunk, input);
    if (!input->worker) {
        fail(input, errno);
        return;
    }
    input->reading = true;
    worker_go(input->worker);
}

void input_writable(struct input *input)
{
    event_active(input->pump, 0, 0);
}

void input_expect(struct input *input, rc_id daemon)
{
    input->offsets[daemon] = 0;
}

void input_open(struct input *input, rc_id daemon)
{
    input->open[daemon] = input->offsets[daemon] != SPOOL_GONE;
    input_writable(input);
}

void input_close(struct input *input, rc_id daemon)
{
    if (input->offsets[daemon] == SPOOL_GONE)
        return;
    if (input->open[daemon])
        rc_stream_write(input->overlay, daemon, input->tag, (rc_bytes){0});
    input->open[daemon] = false;
    input->offsets[daemon] = SPOOL_GONE;
    input_writable(input); /* it may have been holding up the others */
}

struct input *input_new(struct event_base *base, rc_overlay *overlay, rc_tag tag, int fd,
                        void (*failed)(int error, void *arg), void *arg)
{
    struct input *input = rc_must(malloc(sizeof *input));
    *input = (struct input){
        .base = base,
        .overlay = overlay,
        .tag = tag,
        .fd = fd,
        .failed = failed,
        .arg = arg,
        .spool = spool_new(),
        .offsets = rc_must(calloc(rc_size(overlay), sizeof *input->offsets)),
        .open = rc_must(calloc(rc_size(overlay), sizeof *input->open)),
        .pump = timer_new(base, on_pump, input),
    };
    for (rc_id daemon = 0; daemon < rc_size(overlay); daemon++)
        input->offsets[daemon] = SPOOL_GONE;
    return input;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    worker_free(input->worker);
    event_free(input->pump);
    spool_free(input->spool);
    rc_buf_free(&input->chunk);
    free(input->offsets);
    free(input->open);
    free(input);
}
