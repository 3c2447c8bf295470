/* One daemon's links: a listening port, at most one link with each peer, and the dialling for them.
 * Of two daemons, the one with the higher id is the child. Either may dial. */
#ifndef OOB_OOB_H
#define OOB_OOB_H

#include "oob/interfaces.h"
#include "oob/pipe.h"
#include "oob/tls.h"
#include "wire/frame.h"

struct oob;

/* They run from the loop, and may call anything here but oob_free(). */
struct oob_events {
    bool (*accepts)(void *arg, rc_id parent);
    void (*linked)(void *arg, rc_id peer, bool dialled); /* it replaces any link with the peer */
    void (*unlinked)(void *arg, rc_id peer, bool hung_up);
    void (*frame)(void *arg, rc_id peer, struct frame *frame);
    void (*refused)(void *arg, rc_id peer, bool is_news); /* wherever it should be listening */
    /* Dialling has failed or is slow, and this is news. */
    void (*attempts)(void *arg, rc_id peer, const rc_attempt *attempts, size_t count);
};

struct oob_options {
    rc_id self;
    const struct transport *transport;
    struct interface_filter filter;
    bool loopback_only;
    uint16_t low_port, high_port;
    uint32_t connect_timeout_ms;
};

/* `tls` must be prepared and have its key before the loop runs, and must outlive the oob. */
struct oob *oob_new(struct event_base *base, struct tls *tls, const struct oob_options *options,
                    const struct oob_events *events, void *arg, rc_error *error);
void oob_free(struct oob *oob); /* open probes complete with RC_ENDED */

const char *oob_contact(const struct oob *oob);
const struct interfaces *oob_interfaces(const struct oob *oob);

void oob_learn(struct oob *oob, rc_id id, const char *contact);
const char *oob_contact_of(const struct oob *oob, rc_id id); /* "" if it is not known */
void oob_prefer(struct oob *oob, rc_id id, const struct address *address);

/* Dials, from when the contact is known until a link comes up. */
void oob_seek(struct oob *oob, rc_id id, bool wanted);
void oob_drop(struct oob *oob, rc_id id);
void oob_send(struct oob *oob, rc_id id, struct frame *frame); /* dropped without a link */
bool oob_answers(const struct oob *oob, rc_id id);             /* on its link, or to a dial */
bool oob_was_reset(const struct oob *oob, rc_id id);           /* its link was, not closed */

rc_link *oob_links(const struct oob *oob, size_t *count); /* see rc_links() */

/* Makes a link of a pipe that the transport did not make. One end gives the peer's id, and the
 * other passes RC_NOBODY. */
void oob_adopt(struct oob *oob, struct pipe *pipe, rc_id peer);

/* See rc_probe(). `overlay` is only handed to `done`. */
rc_status oob_probe(struct oob *oob, rc_id to, const char *contact, rc_probe_fn *done,
                    rc_overlay *overlay, void *arg);

/* Whether each of them has ended in a way that waiting will not change. */
bool attempts_have_failed(const rc_attempt *attempts, size_t count);

#endif
