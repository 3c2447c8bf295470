/* A byte pipe, and a transport that makes them. TLS, frames and heartbeats run over any of them. */
#ifndef OOB_PIPE_H
#define OOB_PIPE_H

#include "wire/contact.h"

struct interfaces;
struct pipe;

struct pipe_info {
    bool answers; /* the other host acknowledges what is sent, whether or not its daemon reads */
    uint32_t round_trip_us, packet_size;
    struct address remote; /* of no family where there is none */
};

/* read and write never block, and return as read(2) and write(2) do. */
struct pipe_ops {
    ssize_t (*read)(struct pipe *pipe, void *data, size_t size);
    ssize_t (*write)(struct pipe *pipe, const void *data, size_t size);
    struct pipe_info (*inspect)(struct pipe *pipe);
    void (*close)(struct pipe *pipe); /* frees it; allowed within `ready` */
    const char *name;
};

struct pipe {
    const struct pipe_ops *ops;
    /* Set by the owner. Runs from the loop when dialling is over (the first write tells how it
     * went), for as long as a read would not block, and once there is room after a short write. */
    void (*ready)(void *owner, bool readable);
    void *owner;
};

struct endpoint {
    struct address address;
    uint16_t port;
    unsigned scope; /* the local interface that leads to a link-local address */
};

struct listener {
    void (*close)(struct listener *listener);
    /* Set by the owner, who then owns each pipe. */
    void (*accepted)(void *owner, struct pipe *pipe);
    void *owner;
};

/* listen and dial return NULL with errno on failure. A dial ends with ECONNREFUSED if nobody
 * listens, and with ECONNABORTED if whoever listens will not take it. */
struct transport {
    /* Port 0 picks one. Either way, at->port is the port afterwards. */
    struct listener *(*listen)(const struct transport *transport, struct event_base *base,
                               struct endpoint *at);
    struct pipe *(*dial)(const struct transport *transport, struct event_base *base,
                         const struct endpoint *to, const struct interfaces *ours);
    /* Lowers the standing of addresses that it cannot use, or not as well. */
    void (*vet)(const struct transport *transport, struct interfaces *interfaces);
    void (*close)(const struct transport *transport); /* after its pipes and its listener */
};

extern const struct transport tcp_transport;

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

union socket_address endpoint_to_socket(const struct endpoint *endpoint);
struct endpoint endpoint_from_socket(const struct sockaddr *socket_address);

#endif
