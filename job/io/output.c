#include "output.h"

#include "../loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>

#define IDLE_MS 250
#define BATCH_SIZE ((size_t)256 << 10)
#define SMALL_PIPE ((size_t)64 << 10)
#define LARGE_PIPE ((size_t)256 << 10)
#define MAX_LARGE_PIPES 32 /* past a user's quota, the kernel makes every new pipe tiny */
#define LABELLED_READ ((size_t)16 << 10) /* all newlines, with a label each, still fit a chunk */

/* The ranks of a node share a budget for their unfinished lines. */
#define LINE_BUDGET ((size_t)16 << 20)
#define LONGEST_LINE ((size_t)1 << 20)
#define LONG_LINE ((size_t)64 << 10)

struct source {
    struct output *output;
    struct event *pipe; /* NULL after its end */
    struct event *idle;
    struct lines lines;
    size_t read_size;
};

struct output {
    struct event_base *base;
    rc_overlay *overlay;
    rc_tag tag;
    void (*on_drained)(void *arg);
    void *arg;

    struct source *sources;
    uint32_t count, capacity, large_pipes;
    uint32_t turn; /* who is read first after a pause, so that nobody starves */
    rc_buf batch;
    uint64_t sent;
    struct event *step;
    bool full, finishing, discarding, drained;
};

/* The idle clock runs only while we read: a rank that we hold up in mid-line is not idle. */
static void set_full(struct output *output, bool full)
{
    if (output->full == full)
        return;
    output->full = full;
    for (struct source *at = output->sources; at < output->sources + output->count; at++) {
        if (!at->pipe)
            continue;
        if (full) {
            event_del(at->pipe);
            event_del(at->idle);
            continue;
        }
        event_add(at->pipe, NULL);
        if (at->lines.held.size)
            timer_set(at->idle, IDLE_MS);
    }
}

/* A batch outgrows a chunk only when many ranks fail while the stream is full. */
static rc_bytes next_chunk(const rc_buf *batch)
{
    if (batch->size <= RC_MAX_CHUNK)
        return (rc_bytes){batch->data, batch->size};
    const uint8_t *newline = memrchr(batch->data, '\n', RC_MAX_CHUNK);
    return (rc_bytes){batch->data, newline ? (size_t)(newline + 1 - batch->data) : RC_MAX_CHUNK};
}

static void send_batch(struct output *output)
{
    while (output->batch.size) {
        rc_bytes chunk = next_chunk(&output->batch);
        if (!output->discarding &&
            rc_stream_write(output->overlay, RC_ROOT, output->tag, chunk) == RC_FULL)
            break;
        output->sent += chunk.size;
        rc_buf_drop(&output->batch, chunk.size);
    }
    set_full(output, output->batch.size);
}

/* A small batch waits for the end of this turn of the loop, for what other ranks may add. */
static void batch_grew(struct output *output)
{
    if (output->batch.size >= BATCH_SIZE)
        send_batch(output);
    event_active(output->step, 0, 0);
}

static void end_source(struct source *source)
{
    lines_flush(&source->lines, &source->output->batch);
    watch_close(&source->pipe);
    watch_close(&source->idle);
}

static void enlarge_pipe(struct source *source)
{
    if (source->read_size != SMALL_PIPE || source->output->large_pipes == MAX_LARGE_PIPES)
        return;
    source->output->large_pipes++;
    source->read_size = LARGE_PIPE;
    fcntl(event_get_fd(source->pipe), F_SETPIPE_SZ, (int)LARGE_PIPE);
}

/* Returns how many bytes came: 0 if the pipe has ended, and -1 if it is open and empty. */
static ssize_t read_source(struct source *source)
{
    rc_buf *batch = &source->output->batch;
    uint8_t *room = lines_room(&source->lines, batch, source->read_size);
    ssize_t result = read(event_get_fd(source->pipe), room, source->read_size);
    if (result < 0 && errno == EAGAIN)
        return -1;
    if (result <= 0) { /* a terminal ends with EIO */
        end_source(source);
        return 0;
    }
    size_t size = (size_t)result;
    /* A progress bar redraws one line for ever, and must be seen although it is never idle. */
    bool redraws = !memchr(room, '\n', size) && memchr(room, '\r', size);
    lines_commit(&source->lines, batch, size);
    if (!source->lines.held.size)
        event_del(source->idle);
    else if (!redraws || !evtimer_pending(source->idle, NULL))
        timer_set(source->idle, IDLE_MS);
    if (size >= SMALL_PIPE / 2)
        enlarge_pipe(source);
    return result;
}

static void on_readable(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct source *source = arg;
    read_source(source);
    batch_grew(source->output);
}

static void on_idle(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct source *source = arg;
    if (read_source(source) < 0) /* or else it was this process that slept */
        lines_flush(&source->lines, &source->output->batch);
    batch_grew(source->output);
}

/* An empty pipe has ended, even if a process outside the job was handed its other end. */
static bool drain_sources(struct output *output)
{
    for (struct source *at = output->sources; at < output->sources + output->count; at++) {
        while (at->pipe) {
            if (output->batch.size >= BATCH_SIZE)
                return false;
            if (read_source(at) < 0)
                end_source(at);
        }
    }
    return true;
}

static void on_step(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct output *output = arg;
    if (output->full || output->drained)
        return;
    bool ended = output->finishing && drain_sources(output);
    send_batch(output);
    if (!output->finishing || output->batch.size)
        return;
    if (!ended) {
        timer_set(output->step, 0);
        return;
    }
    if (output->sent && !output->discarding)
        rc_stream_write(output->overlay, RC_ROOT, output->tag, (rc_bytes){0});
    output->drained = true;
    output->on_drained(output->arg);
}

void output_writable(struct output *output)
{
    if (!output->full)
        return;
    send_batch(output);
    for (uint32_t i = 0; i < output->count && !output->full; i++) {
        struct source *source = &output->sources[output->turn++ % output->count];
        if (source->pipe)
            on_readable(-1, 0, source);
    }
    event_active(output->step, 0, 0);
}

/* Fills `ends` as pipe() does. Newlines pass unchanged: the launcher's terminal will translate. */
static bool open_terminal(int ends[2])
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    ends[0] = posix_openpt(flags);
    if (ends[0] < 0)
        return false;
    struct termios modes;
    ends[1] = unlockpt(ends[0]) ? -1 : ioctl(ends[0], TIOCGPTPEER, flags);
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    tcgetattr(ends[1], &modes);
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &modes);
    return true;
}

int output_open(struct output *output, bool terminal, const char *tag, bool timestamp)
{
    int ends[2];
    if (!(terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct source *source = &output->sources[output->count++];
    source->output = output;
    source->pipe = watch_new(output->base, ends[0], on_readable, source);
    source->idle = timer_new(output->base, on_idle, source);
    source->lines.limit = MAX(LONG_LINE, MIN(LONGEST_LINE, LINE_BUDGET / output->capacity));
    source->lines.timestamp = timestamp;
    snprintf(source->lines.tag, sizeof source->lines.tag, "%s", tag);
    source->read_size = lines_are_labelled(&source->lines) ? LABELLED_READ : SMALL_PIPE;
    return ends[1];
}

uint64_t output_catch_up(struct output *output, uint32_t local)
{
    struct source *source = &output->sources[local];
    /* No more than a pipe can hold, since the rank's children may go on writing. */
    ssize_t size;
    for (size_t taken = 0; source->pipe && taken < LARGE_PIPE && (size = read_source(source)) > 0;)
        taken += (size_t)size;
    lines_flush(&source->lines, &output->batch);
    uint64_t length = output->sent + output->batch.size;
    batch_grew(output);
    return length;
}

void output_say(struct output *output, const char *line)
{
    rc_put_raw(&output->batch, line, strlen(line));
    batch_grew(output);
}

void output_finish(struct output *output)
{
    output->finishing = true;
    event_active(output->step, 0, 0);
}

void output_discard(struct output *output)
{
    output->discarding = true;
    output_writable(output);
}

bool output_is_drained(const struct output *output)
{
    return output->drained;
}

bool output_was_used(const struct output *output)
{
    return output->sent;
}

struct output *output_new(struct event_base *base, rc_overlay *overlay, rc_tag tag, uint32_t ranks,
                          void (*drained)(void *arg), void *arg)
{
    struct output *output = rc_must(malloc(sizeof *output));
    *output = (struct output){
        .base = base,
        .overlay = overlay,
        .tag = tag,
        .on_drained = drained,
        .arg = arg,
        .sources = rc_must(calloc(ranks, sizeof *output->sources)),
        .capacity = ranks,
        .step = timer_new(base, on_step, output),
    };
    return output;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    for (uint32_t i = 0; i < output->count; i++)
        end_source(&output->sources[i]);
    event_free(output->step);
    rc_buf_free(&output->batch);
    free(output->sources);
    free(output);
}
