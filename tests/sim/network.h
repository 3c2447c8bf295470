/* The stand-in for oob/: peers, dialling and sockets. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "tests/sim/world.h"

enum dial_stage {
    DIAL_IDLE,
    DIAL_RESTING, /* between tries */
    DIAL_CALLING,
    DIAL_CONNECTED, /* to a kernel. The handshake needs both processes */
    DIAL_CHOSEN,    /* by the child, whose last word is on its way */
};

/* What one daemon has of another. */
struct peer {
    struct daemon *daemon, *other;
    bool known, wanted; /* its contact, and a link */
    struct socket *link;
    uint32_t links_taken;
    bool refuses_alive;

    enum dial_stage stage;
    uint32_t tries;
    bool refused;
    struct alarm dial;
};

/* peer.c */
struct peer *peer_of(struct daemon *daemon, rc_id other);
void peer_learn(struct peer *peer);
void peer_seek(struct peer *peer, bool wanted);
void peer_drop(struct peer *peer);
bool peer_answers(const struct peer *peer);
void peer_take_link(struct peer *peer, struct socket *socket, bool dialled);
void peer_try_later(struct peer *peer);

/* socket.c. The world owns every socket. */
/* Returns the child's end. The parent takes its own when the child's last word arrives. */
struct socket *socket_pair(struct peer *at_child, struct peer *at_parent, bool parent_dialled);
void socket_send(struct socket *socket, struct frame *frame);
bool socket_answers(const struct socket *socket);
void socket_close(struct socket *socket);
void sockets_close_all(struct daemon *daemon);
void socket_free(void *item);

#endif
