/* Frames over TLS over a pipe. */
#ifndef OOB_LINK_H
#define OOB_LINK_H

#include "oob/pipe.h"
#include "oob/tls.h"
#include "wire/frame.h"

struct link;

/* What all links of a daemon share. */
struct link_commons {
    struct event_base *base;
    struct tls *tls;
    BIO_METHOD *method;
    uint8_t *arrivals; /* each read is used up before the next, so one buffer serves all */
};

#define LINK_HUNG_UP (-1) /* in place of an errno: the other end closed in good order */

/* Any of them may close the link. After `failed` the owner must. */
struct link_events {
    void (*secured)(void *owner);
    void (*frame)(void *owner, struct frame *frame);
    void (*failed)(void *owner, int error);
};

void link_commons_init(struct link_commons *commons, struct event_base *base, struct tls *tls);
void link_commons_clear(struct link_commons *commons);

/* Takes the pipe. To answer a call, pass a claim from RC_NOBODY. */
struct link *link_new(struct link_commons *commons, struct pipe *pipe, struct claim claim);
void link_own(struct link *link, const struct link_events *events, void *owner);
void link_close(struct link *link); /* after one try to send what is queued */

/* Only once it is secured. Frames of one turn of the loop go out together. */
void link_send(struct link *link, struct frame *frame);

rc_dial link_stage(const struct link *link); /* no answer, connected or secured */
struct claim link_claim(const struct link *link);
struct pipe_info link_inspect(const struct link *link);
rc_link link_describe(const struct link *link, rc_id peer);

#endif
