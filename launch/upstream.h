/* What join.c, which makes a process a daemon, shares with upstream.c, which then minds its
 * channel. */
#ifndef LAUNCH_UPSTREAM_H
#define LAUNCH_UPSTREAM_H

#include "launch/overlay.h"

struct upstream {
    rc_overlay *overlay;
    struct channel *channel;
    uint32_t label;
    rc_id starter;
    struct pipe *tunnel;
    bool closed;

    /* While joining. */
    struct seal *seal;
    char *root_contact;
    bool joined, failed;
    rc_error error;
};

extern const struct channel_events upstream_events;

void join_take_note(struct upstream *upstream, const struct note *note); /* of the bootstrap */

#endif
