/* A byte pipe whose bytes its maker carries: the launch channel, where no network will do. */
#ifndef OOB_TUNNEL_H
#define OOB_TUNNEL_H

#include "oob/pipe.h"

/* `carry` gets at most FRAME_MAX_PAYLOAD bytes at a time. It gets none, once, when the pipe is
 * closed, and the maker must then forget the pipe. */
struct pipe *tunnel_new(struct event_base *base, void (*carry)(void *arg, rc_bytes bytes),
                        void *arg);

/* What the other end wrote. No bytes mean that it closed. */
void tunnel_feed(struct pipe *pipe, rc_bytes bytes);

#endif
