#include <errno.h>
#include <event2/event.h>
#include <linux/tcp.h> /* glibc's tcp_info stops short of the least round trip */
#include <unistd.h>

#include "oob/pipe.h"
#include "wire/basics.h"

#define UNSENT_LIMIT (128 << 10) /* the kernel takes no more, so an urgent frame can overtake */
#define ACCEPTS_AT_ONCE 16
#define ACCEPT_PAUSE_US 100000
#define SILENT_CALLER_S 5

struct tcp_pipe {
    struct pipe pipe;
    int fd;
    struct event *readable, *writable;
};

struct tcp_listener {
    struct listener listener;
    int fd;
    struct event *calls, *pause;
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static ssize_t tcp_read(struct pipe *pipe, void *data, size_t size)
{
    return recv(((struct tcp_pipe *)pipe)->fd, data, size, 0);
}

static ssize_t tcp_write(struct pipe *pipe, const void *data, size_t size)
{
    struct tcp_pipe *tcp = (struct tcp_pipe *)pipe;
    ssize_t sent = send(tcp->fd, data, size, MSG_NOSIGNAL);
    int saved = errno;
    if (sent < 0 ? errno == EAGAIN : (size_t)sent < size)
        event_add(tcp->writable, NULL);
    errno = saved;
    return sent;
}

static struct pipe_info tcp_inspect(struct pipe *pipe)
{
    int fd = ((struct tcp_pipe *)pipe)->fd;
    struct tcp_info tcp = {0};
    union socket_address remote = {0};
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp}) ||
        getpeername(fd, &remote.any, &(socklen_t){sizeof remote}))
        return (struct pipe_info){0};
    /* Probes of a full window are answered too, so a stopped reader still counts. */
    return (struct pipe_info){.answers = !tcp.tcpi_retransmits && !tcp.tcpi_probes,
                              .round_trip_us = tcp.tcpi_min_rtt, /* the mean counts delayed ACKs */
                              .packet_size = tcp.tcpi_pmtu,
                              .remote = endpoint_from_socket(&remote.any).address};
}

static void tcp_close(struct pipe *pipe)
{
    struct tcp_pipe *tcp = (struct tcp_pipe *)pipe;
    event_free(tcp->readable);
    event_free(tcp->writable);
    close(tcp->fd);
    free(tcp);
}

static void on_ready(evutil_socket_t fd, short what, void *arg)
{
    (void)fd;
    struct pipe *pipe = arg;
    pipe->ready(pipe->owner, what & EV_READ);
}

static struct tcp_pipe *new_pipe(struct event_base *base, int fd)
{
    static const struct pipe_ops ops = {tcp_read, tcp_write, tcp_inspect, tcp_close, "tcp"};
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_LIMIT);
    struct tcp_pipe *tcp = zeroes(1, sizeof *tcp);
    tcp->pipe.ops = &ops;
    tcp->fd = fd;
    tcp->readable = rc_must(event_new(base, fd, EV_READ | EV_PERSIST, on_ready, tcp));
    tcp->writable = rc_must(event_new(base, fd, EV_WRITE, on_ready, tcp));
    event_add(tcp->readable, NULL);
    return tcp;
}

static int new_socket(const struct endpoint *endpoint)
{
    return socket(endpoint->address.family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static struct pipe *tcp_dial(const struct transport *transport, struct event_base *base,
                             const struct endpoint *to, const struct interfaces *ours)
{
    (void)transport, (void)ours;
    int fd = new_socket(to);
    if (fd < 0)
        return NULL;
    union socket_address address = endpoint_to_socket(to);
    if (connect(fd, &address.any, sizeof address) && errno != EINPROGRESS) {
        close_quietly(fd);
        return NULL;
    }
    struct tcp_pipe *tcp = new_pipe(base, fd);
    event_add(tcp->writable, NULL);
    return &tcp->pipe;
}

static void on_call(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct tcp_listener *tcp = arg;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int call = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (call < 0 && errno != EAGAIN) {
            /* Out of descriptors, the same caller would wake the loop without end. */
            event_del(tcp->calls);
            event_add(tcp->pause, &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
        }
        if (call < 0)
            return;
        tcp->listener.accepted(tcp->listener.owner,
                               &new_pipe(event_get_base(tcp->calls), call)->pipe);
    }
}

static void on_pause_over(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    event_add(((struct tcp_listener *)arg)->calls, NULL);
}

static void close_listener(struct listener *listener)
{
    struct tcp_listener *tcp = (struct tcp_listener *)listener;
    event_free(tcp->calls);
    event_free(tcp->pause);
    close(tcp->fd);
    free(tcp);
}

static struct listener *tcp_listen(const struct transport *transport, struct event_base *base,
                                   struct endpoint *at)
{
    (void)transport;
    int fd = new_socket(at);
    if (fd < 0)
        return NULL;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, at->port != 0);
    if (at->address.family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    /* A caller that says nothing stays the kernel's concern, and one of ours arrives with its
     * proof. */
    set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, SILENT_CALLER_S);
    union socket_address address = endpoint_to_socket(at);
    if (bind(fd, &address.any, sizeof address) || listen(fd, SOMAXCONN) ||
        getsockname(fd, &address.any, &(socklen_t){sizeof address})) {
        close_quietly(fd);
        return NULL;
    }
    at->port = endpoint_from_socket(&address.any).port;

    struct tcp_listener *tcp = zeroes(1, sizeof *tcp);
    tcp->listener.close = close_listener;
    tcp->fd = fd;
    tcp->calls = rc_must(event_new(base, fd, EV_READ | EV_PERSIST, on_call, tcp));
    tcp->pause = rc_must(evtimer_new(base, on_pause_over, tcp));
    event_add(tcp->calls, NULL);
    return &tcp->listener;
}

static void accept_all(const struct transport *transport, struct interfaces *interfaces)
{
    (void)transport, (void)interfaces;
}

static void keep_open(const struct transport *transport)
{
    (void)transport;
}

const struct transport tcp_transport = {tcp_listen, tcp_dial, accept_all, keep_open};
