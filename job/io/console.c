#include "console.h"

#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define BULK ((size_t)64 << 10)
#define LARGE_PIPE (1 << 20)

#define ERASE_LINE "\r\033[K"
#define FIRST_DRAWING_MS 500
#define FIRST_WORD_MS 3000 /* where the line cannot be redrawn */
#define REPEAT_MS 10000

struct sink {
    struct console *console;
    int fd;
    struct worker *worker;
    rc_buf waiting;
    rc_buf writing; /* the worker's, like `outcome`, unless it is empty */
    int outcome;
    int error;
    bool mid_line;
    bool is_pipe, enlarged;
};

struct console {
    struct event_base *base;
    struct sink sinks[OUTPUT_LANES];
    struct sink *of[OUTPUT_LANES];
    void (*moved)(void *arg);
    void *arg;
    bool progress_is_drawn;
    uint64_t progress_lines; /* that this wait has printed, where it cannot draw */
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
    if (sink->console->moved)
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

/* What a pipe takes at once needs no copy and no thread. An error is left for the worker to find,
 * and so is everything on a kernel that cannot promise not to wait. */
static size_t write_at_once(struct sink *sink, const void *data, size_t size)
{
    if (!sink->is_pipe || sink->writing.size)
        return 0;
    if (size >= BULK && !sink->enlarged) {
        sink->enlarged = true;
        if (fcntl(sink->fd, F_GETPIPE_SZ) < LARGE_PIPE)
            fcntl(sink->fd, F_SETPIPE_SZ, LARGE_PIPE);
    }
    ssize_t written = pwritev2(sink->fd, &(struct iovec){(void *)data, size}, 1, -1, RWF_NOWAIT);
    return written < 0 ? 0 : (size_t)written;
}

static void append(struct sink *sink, const void *data, size_t size)
{
    if (sink->error)
        return;
    size_t written = write_at_once(sink, data, size);
    rc_put_raw(&sink->waiting, (const char *)data + written, size - written);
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

static void erase_progress(struct console *console)
{
    if (console->progress_is_drawn)
        append(console->of[LANE_STDERR], ERASE_LINE, strlen(ERASE_LINE));
    console->progress_is_drawn = false;
}

void console_progress(struct console *console, const char *line, uint64_t waited_ms)
{
    struct sink *sink = console->of[LANE_STDERR];
    struct winsize window;
    bool on_terminal = !ioctl(sink->fd, TIOCGWINSZ, &window);
    if (sink->waiting.size) /* Ctrl-S */
        return;
    if (on_terminal && waited_ms >= FIRST_DRAWING_MS) {
        erase_progress(console);
        append(sink, line, strnlen(line, window.ws_col - 1U)); /* a wrapped one cannot be erased */
        console->progress_is_drawn = true;
    } else if (waited_ms >= FIRST_WORD_MS + console->progress_lines * REPEAT_MS) {
        console->progress_lines = (waited_ms - FIRST_WORD_MS) / REPEAT_MS + 1;
        console_say(console, line);
        append(sink, "\n", 1);
    }
}

void console_progress_end(struct console *console)
{
    erase_progress(console);
    console->progress_lines = 0;
}

void console_say(struct console *console, const char *text)
{
    struct sink *sink = console->of[LANE_STDERR];
    if (!*text)
        return;
    erase_progress(console);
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

static struct sink sink_for(struct console *console, int fd)
{
    struct stat status;
    return (struct sink){
        .console = console, .fd = fd, .is_pipe = !fstat(fd, &status) && S_ISFIFO(status.st_mode)};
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
        .sinks = {sink_for(console, out), sink_for(console, err)},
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
