#include "console.h"

#include "worker.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

struct sink {
    struct console *console;
    int fd;
    struct worker *worker;
    rc_buf waiting;
    rc_buf writing; /* the worker's, like `outcome`, unless it is empty */
    int outcome;
    int error;
    bool mid_line;
};

struct console {
    struct event_base *base;
    struct sink sinks[OUTPUT_LANES];
    struct sink *of[OUTPUT_LANES];
    void (*moved)(void *arg);
    void *arg;
};

static void write_all(void *arg)
{
    struct sink *sink = arg;
    for (size_t at = 0; at < sink->writing.size && !sink->outcome;) {
        ssize_t written = write(sink->fd, sink->writing.data + at, sink->writing.size - at);
        if (written >= 0)
            at += (size_t)written;
        else if (errno == EAGAIN) /* someone who shares the descriptor made it non-blocking */
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            sink->outcome = errno;
    }
}

static void take_outcome(struct sink *sink)
{
    sink->writing.size = 0;
    sink->error = sink->outcome;
    if (sink->error)
        sink->waiting.size = 0;
}

static void flush(struct sink *sink);

static void on_written(void *arg)
{
    struct sink *sink = arg;
    take_outcome(sink);
    flush(sink);
    sink->console->moved(sink->console->arg);
}

static void flush(struct sink *sink)
{
    if (sink->writing.size || !sink->waiting.size)
        return;
    rc_buf empty = sink->writing;
    sink->writing = sink->waiting;
    sink->waiting = empty;
    if (!sink->worker)
        sink->worker = worker_new(sink->console->base, write_all, on_written, sink);
    if (sink->worker) {
        worker_go(sink->worker);
        return;
    }
    /* Out of processes or descriptors. The message that says so must still get out. */
    write_all(sink);
    take_outcome(sink);
}

static void append(struct sink *sink, const void *data, size_t size)
{
    if (sink->error)
        return;
    rc_put_raw(&sink->waiting, data, size);
    if (sink->waiting.failed)
        sink->error = ENOBUFS;
    flush(sink);
}

void console_write(struct console *console, enum lane lane, rc_bytes bytes)
{
    if (!bytes.size)
        return;
    console->of[lane]->mid_line = bytes.data[bytes.size - 1] != '\n';
    append(console->of[lane], bytes.data, bytes.size);
}

void console_say(struct console *console, const char *text)
{
    struct sink *sink = console->of[LANE_STDERR];
    if (!*text)
        return;
    if (sink->mid_line)
        append(sink, "\n", 1);
    sink->mid_line = false;
    append(sink, text, strlen(text));
}

size_t console_backlog(const struct console *console, enum lane lane)
{
    return console->of[lane]->waiting.size + console->of[lane]->writing.size;
}

bool console_is_drained(const struct console *console)
{
    return !console_backlog(console, LANE_STDOUT) && !console_backlog(console, LANE_STDERR);
}

int console_error(const struct console *console, enum lane lane)
{
    return console->of[lane]->error;
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct console *console_new(struct event_base *base, int out, int err, void (*moved)(void *arg),
                            void *arg)
{
    struct console *console = rc_must(malloc(sizeof *console));
    *console = (struct console){
        .base = base,
        .sinks = {{.console = console, .fd = out}, {.console = console, .fd = err}},
        .moved = moved,
        .arg = arg,
    };
    /* Two writers to one pipe or terminal would tear each other's lines. */
    console->of[LANE_STDOUT] = &console->sinks[LANE_STDOUT];
    console->of[LANE_STDERR] = &console->sinks[is_same_file(out, err) ? LANE_STDOUT : LANE_STDERR];
    return console;
}

void console_free(struct console *console)
{
    if (!console)
        return;
    for (struct sink *sink = console->sinks; sink < console->sinks + OUTPUT_LANES; sink++) {
        worker_free(sink->worker);
        rc_buf_free(&sink->waiting);
        rc_buf_free(&sink->writing);
    }
    free(console);
}
