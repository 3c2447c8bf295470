/* One end of a launch channel: the stdin and stdout of a login. It works when the network does not,
 * which makes it the second witness of every failure. */
#ifndef LAUNCH_CHANNEL_H
#define LAUNCH_CHANNEL_H

#include "launch/lines.h"

#define DRAIN_READS 64 /* what a dead login left is finite, but its children may write on */

struct channel;

/* None may free the channel. */
struct channel_events {
    struct line_events lines;
    void (*closed)(void *arg); /* may be NULL */
};

/* Takes the descriptors, which may be one and the same. */
struct channel *channel_new(struct event_base *base, int in, int out, uint32_t label,
                            const struct channel_events *events, void *arg);
void channel_free(struct channel *channel); /* after one try to send what is queued */

/* Queued, and sent before the loop next waits. */
void channel_greet(struct channel *channel, const struct greeting *greeting);
void channel_send(struct channel *channel, uint32_t label, const struct frame *frame);

/* For use outside the loop. */
void channel_flush(struct channel *channel);
bool channel_wait(struct channel *channel);  /* blocks for one read; false once it is closed */
void channel_drain(struct channel *channel); /* reads what is there, and then no more */

#endif
