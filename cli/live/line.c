#include "line.h"

#include "../../job/loop.h"
#include "../../job/parcel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define READ_SIZE 32768

struct line {
    int fd;
    struct event *readable, *writable;
    rc_buf in, out;
    size_t taken, sent; /* of those */
    int stdio[STDIO_COUNT];
    size_t stdio_count;
    bool closed;
};

static void shut(struct line *line)
{
    line->closed = true;
    event_del(line->readable);
    event_del(line->writable);
}

static void drop_stdio(struct line *line)
{
    while (line->stdio_count)
        close(line->stdio[--line->stdio_count]);
}

static void keep_stdio(struct line *line, const struct parcel_fds *fds)
{
    drop_stdio(line);
    for (size_t i = 0; i < fds->count; i++)
        if (i < STDIO_COUNT)
            line->stdio[line->stdio_count++] = fds->at[i];
        else
            close(fds->at[i]);
}

static void on_readable(int fd, short what, void *arg)
{
    (void)what;
    struct line *line = arg;
    struct parcel_fds fds;
    uint8_t *room = rc_buf_room(&line->in, READ_SIZE);
    ssize_t size = room ? parcel_receive(fd, room, READ_SIZE, &fds) : 0;
    if (size <= 0) {
        if (!size || errno != EAGAIN)
            shut(line);
        return;
    }
    line->in.size += (size_t)size;
    if (fds.count)
        keep_stdio(line, &fds);
}

static void flush(struct line *line, const int *stdio)
{
    rc_bytes rest = {line->out.data + line->sent, line->out.size - line->sent};
    ssize_t size = parcel_send(line->fd, rest, stdio, stdio ? STDIO_COUNT : 0);
    bool broken = size < 0 && errno != EAGAIN;
    if (broken) /* reading then comes to the end, after what the other side has said */
        shutdown(line->fd, SHUT_RDWR);
    line->sent += size > 0 ? (size_t)size : 0;
    if (broken || line->sent == line->out.size)
        line->sent = line->out.size = 0;
    else
        event_add(line->writable, NULL);
}

static void on_writable(int fd, short what, void *line)
{
    (void)fd, (void)what;
    flush(line, NULL);
}

void line_send(struct line *line, rc_buf *message, const int *stdio)
{
    rc_put_bytes(&line->out, rc_buf_bytes(message));
    rc_buf_free(message);
    if (line->out.failed)
        shut(line);
    if (!line->closed)
        flush(line, stdio);
}

bool line_receive(struct line *line, rc_reader *message)
{
    rc_buf_drop(&line->in, line->taken);
    rc_reader all = rc_read((rc_bytes){line->in.data, line->in.size});
    *message = rc_read(rc_get_bytes(&all));
    line->taken = all.failed ? 0 : line->in.size - all.left;
    return !all.failed;
}

bool line_take_stdio(struct line *line, int stdio[STDIO_COUNT])
{
    if (line->stdio_count != STDIO_COUNT)
        return false;
    memcpy(stdio, line->stdio, sizeof line->stdio);
    line->stdio_count = 0;
    return true;
}

bool line_is_closed(const struct line *line)
{
    return line->closed;
}

struct line *line_new(struct event_base *base, int fd)
{
    struct line *line = rc_must(malloc(sizeof *line));
    *line = (struct line){
        .fd = fd,
        .readable = watch_new(base, fd, on_readable, line),
        .writable = rc_must(event_new(base, fd, EV_WRITE, on_writable, line)),
    };
    return line;
}

void line_free(struct line *line)
{
    if (!line)
        return;
    event_free(line->writable);
    watch_close(&line->readable);
    drop_stdio(line);
    rc_buf_free(&line->in);
    rc_buf_free(&line->out);
    free(line);
}
