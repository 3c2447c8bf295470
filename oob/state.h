/* What the files of oob/ share. Nothing outside includes this. */
#ifndef OOB_STATE_H
#define OOB_STATE_H

#include <sys/queue.h>

#include "oob/link.h"
#include "oob/oob.h"
#include "oob/timer.h"
#include "wire/basics.h"
#include "wire/table.h"

struct oob {
    struct oob_options options;
    const struct oob_events *events;
    void *arg;
    struct link_commons commons;
    struct interfaces interfaces;
    char *contact;
    struct table peers;

    struct listener *listener;
    TAILQ_HEAD(, caller) callers; /* oldest first */
    size_t caller_count;
    struct timer *sweep;

    LIST_HEAD(, probe) probes;
};

/* ---- meeting.c: from a pipe to a link that both ends have agreed on ---- */

struct meeting {
    struct oob *oob;
    struct link *link;
    bool dialled;
    char *contact; /* the other end's */
    /* `error` is 0 if the link can be used. The owner then frees the meeting. */
    void (*over)(void *owner, int error);
    void *owner;
};

struct meeting *meeting_new(struct oob *oob, struct pipe *pipe, struct claim claim,
                            void (*over)(void *owner, int error), void *owner);
void meeting_free(struct meeting *meeting);        /* with its link, unless that was taken */
rc_id meeting_peer(const struct meeting *meeting); /* RC_NOBODY while a caller is unknown */

/* ---- dialer.c: all of a peer's addresses, in parallel, until told to stop ---- */

struct dialer;

/* Either may free the dialer. */
struct dialer_events {
    void (*met)(void *owner, struct meeting *meeting); /* the owner frees the meeting */
    void (*ticked)(void *owner, bool has_news);
};

/* NULL if the contact is not valid. `preferred` may be of no family. */
struct dialer *dialer_new(struct oob *oob, struct claim claim, const char *contact,
                          const struct address *preferred, const struct dialer_events *events,
                          void *owner);
void dialer_free(struct dialer *dialer);
const rc_attempt *dialer_attempts(const struct dialer *dialer, size_t *count);
uint32_t dialer_age_ms(const struct dialer *dialer);
bool dialer_is_answered(const struct dialer *dialer);
bool dialer_is_refused(const struct dialer *dialer);
bool dialer_has_failed(const struct dialer *dialer); /* at every address */

/* ---- ranking.c: which of a peer's addresses to dial, in which order ---- */

#define MAX_CANDIDATES 64

struct candidate {
    struct endpoint endpoint;
    int score;
    bool likely;
    bool is_ours; /* this host has the same address */
};

size_t rank_addresses(const struct contact *contact, const struct interfaces *ours,
                      const struct address *preferred, struct candidate candidates[MAX_CANDIDATES]);

/* ---- callers.c: the listening port, and those who have dialled it ---- */

bool callers_listen(struct oob *oob, struct contact *contact, rc_error *error);
void callers_dismiss(struct oob *oob, rc_id peer);
void callers_clear(struct oob *oob);

/* ---- oob.c and probe.c ---- */

void oob_take_link(struct oob *oob, struct meeting *meeting); /* frees the meeting */
void probes_clear(struct oob *oob);

#endif
