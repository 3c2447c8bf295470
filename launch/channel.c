#include "launch/channel.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "wire/basics.h"

#define READ_SIZE (64 << 10)

struct channel {
    int in, out;
    struct event *readable, *writable;
    const struct channel_events *events;
    struct line_reader reader;
    bool closed;
    rc_buf unsent;
    size_t sent; /* of `unsent` */
};

/* The descriptor may be a pipe, and SIGPIPE's handling is the program's to choose. */
static ssize_t write_without_signal(int fd, const void *data, size_t size)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t count = write(fd, data, size);
    int error = errno;
    if (count < (ssize_t)size)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return count;
}

void channel_flush(struct channel *channel)
{
    rc_buf *unsent = &channel->unsent;
    size_t left = unsent->size - channel->sent;
    if (!left)
        return;
    ssize_t count = write_without_signal(channel->out, unsent->data + channel->sent, left);
    if (count >= 0)
        channel->sent += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR)
        channel->sent = unsent->size; /* nobody reads any more, and the reading side will say so */
    if (channel->sent >= unsent->size / 2) {
        rc_buf_drop(unsent, channel->sent);
        channel->sent = 0;
    }
    if (unsent->size)
        event_add(channel->writable, NULL);
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    channel_flush(arg);
}

void channel_greet(struct channel *channel, const struct greeting *greeting)
{
    lines_put_greeting(&channel->unsent, greeting);
    event_active(channel->writable, EV_WRITE, 1);
}

void channel_send(struct channel *channel, uint32_t label, const struct frame *frame)
{
    if (!channel->unsent.size)
        event_active(channel->writable, EV_WRITE, 1);
    lines_put_frame(&channel->unsent, label, frame);
}

static void stop_reading(struct channel *channel)
{
    if (channel->closed)
        return;
    channel->closed = true;
    event_del(channel->readable);
    lines_finish(&channel->reader);
    if (channel->events->closed)
        channel->events->closed(channel->reader.arg);
}

static bool read_once(struct channel *channel)
{
    uint8_t text[READ_SIZE];
    ssize_t count = read(channel->in, text, sizeof text);
    if (count > 0)
        lines_feed(&channel->reader, (rc_bytes){text, (size_t)count});
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        stop_reading(channel);
    return count > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    read_once(arg);
}

bool channel_wait(struct channel *channel)
{
    poll(&(struct pollfd){.fd = channel->in, .events = POLLIN}, 1, -1);
    read_once(channel);
    return !channel->closed;
}

void channel_drain(struct channel *channel)
{
    for (int reads = 0; reads < DRAIN_READS && !channel->closed && read_once(channel);)
        reads++;
    stop_reading(channel);
}

struct channel *channel_new(struct event_base *base, int in, int out, uint32_t label,
                            const struct channel_events *events, void *arg)
{
    struct channel *channel = zeroes(1, sizeof *channel);
    *channel = (struct channel){
        .in = in,
        .out = out,
        .readable = rc_must(event_new(base, in, EV_READ | EV_PERSIST, on_readable, channel)),
        .writable = rc_must(event_new(base, out, EV_WRITE, on_writable, channel)),
        .events = events,
        .reader = {.events = &events->lines, .arg = arg, .label = label}};
    fcntl(in, F_SETFL, O_NONBLOCK);
    if (out != in)
        fcntl(out, F_SETFL, O_NONBLOCK);
    event_add(channel->readable, NULL);
    return channel;
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    channel_flush(channel);
    event_free(channel->readable);
    event_free(channel->writable);
    close(channel->in);
    if (channel->out != channel->in)
        close(channel->out);
    lines_clear(&channel->reader);
    rc_buf_free(&channel->unsent);
    free(channel);
}
