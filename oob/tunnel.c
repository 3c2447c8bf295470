#include "oob/tunnel.h"

#include <errno.h>

#include "oob/timer.h"
#include "wire/basics.h"
#include "wire/frame.h"

struct tunnel {
    struct pipe pipe;
    void (*carry)(void *arg, rc_bytes bytes);
    void *arg;
    struct timer *wake;
    rc_buf unread;
    bool ended;
};

static ssize_t tunnel_read(struct pipe *pipe, void *data, size_t size)
{
    struct tunnel *tunnel = (struct tunnel *)pipe;
    size = MIN(size, tunnel->unread.size);
    if (!size) {
        errno = EAGAIN;
        return tunnel->ended ? 0 : -1;
    }
    memcpy(data, tunnel->unread.data, size);
    rc_buf_drop(&tunnel->unread, size);
    if (tunnel->unread.size || tunnel->ended)
        timer_soon(tunnel->wake);
    return (ssize_t)size;
}

/* It never pushes back: the senders' windows bound what can be on its way. */
static ssize_t tunnel_write(struct pipe *pipe, const void *data, size_t size)
{
    const struct tunnel *tunnel = (struct tunnel *)pipe;
    rc_reader rest = rc_read((rc_bytes){data, size});
    while (rest.left)
        tunnel->carry(tunnel->arg, rc_get_raw(&rest, MIN(rest.left, FRAME_MAX_PAYLOAD)));
    return (ssize_t)size;
}

static struct pipe_info tunnel_inspect(struct pipe *pipe)
{
    return (struct pipe_info){.answers = !((struct tunnel *)pipe)->ended};
}

static void tunnel_close(struct pipe *pipe)
{
    struct tunnel *tunnel = (struct tunnel *)pipe;
    tunnel->carry(tunnel->arg, NO_BYTES);
    timer_free(tunnel->wake);
    rc_buf_free(&tunnel->unread);
    free(tunnel);
}

static void on_wake(void *arg)
{
    struct pipe *pipe = arg;
    pipe->ready(pipe->owner, true);
}

struct pipe *tunnel_new(struct event_base *base, void (*carry)(void *arg, rc_bytes bytes),
                        void *arg)
{
    static const struct pipe_ops ops = {tunnel_read, tunnel_write, tunnel_inspect, tunnel_close,
                                        "tunnel"};
    struct tunnel *tunnel = zeroes(1, sizeof *tunnel);
    tunnel->pipe.ops = &ops;
    tunnel->carry = carry;
    tunnel->arg = arg;
    tunnel->wake = timer_new(base, on_wake, tunnel);
    timer_soon(tunnel->wake);
    return &tunnel->pipe;
}

void tunnel_feed(struct pipe *pipe, rc_bytes bytes)
{
    struct tunnel *tunnel = (struct tunnel *)pipe;
    rc_put_raw(&tunnel->unread, bytes.data, bytes.size);
    tunnel->ended = tunnel->ended || !bytes.size;
    timer_soon(tunnel->wake);
}
