/* What the files of the roll call share: roll.c keeps the record, roll_notes.c fills it from the
 * daemons' notes, and roll_timeouts.c acts when time passes. */
#ifndef LAUNCH_ENTRY_H
#define LAUNCH_ENTRY_H

#include "launch/roll.h"
#include "launch/starter.h"

struct entry {
    rc_daemon shown;
    struct roll *roll;
    char *version, *contact, *words;
    rc_attempt *attempts;

    bool linked;
    bool answers;  /* its kernel does, while it is silent */
    bool mute;     /* its channel carries no more notes */
    bool involved; /* the roll call waits for it, or for a note that has to pass through it */
    uint32_t unheard_ms, unpinged_ms;
    uint32_t asked_ms; /* in an inquest */

    /* The remedies, in the order in which they are tried. */
    bool is_stuck; /* a dial of its own has not connected */
    bool parent_dials, root_dials, tunnel_tried;
    uint32_t root_dialled_ms;
    bool tried_root, root_tried; /* those attempts are on record */
    struct pipe *tunnel;
};

struct roll {
    rc_overlay *overlay;
    struct entry *entries;
    char own_name[256];
    bool open;
    uint32_t pending, failed;
    bool exclude_matched;
    uint32_t age_ms;
    struct table inquests; /* entries */
};

static inline bool entry_is_pending(const struct entry *entry)
{
    return !entry->shown.cause && entry->shown.step != RC_STEP_UP;
}

/* roll.c */
void entry_advance(struct entry *entry, rc_step step);
void entry_joined(struct entry *entry);
void entry_settle(struct entry *entry); /* it is up once it has both joined and linked */
void entry_fail(struct entry *entry, rc_cause cause, bool mute);
void entry_take_over(struct entry *entry, bool with_subtree);
bool entry_has_pending_below(const struct entry *entry);
void roll_end(struct roll *roll, const char *fault);

/* roll_timeouts.c */
void entry_tell(const struct entry *entry, enum note_kind kind, rc_bytes body);

/* inquest.c */
void inquest_open(struct entry *entry);
void inquest_close(struct entry *entry);
void inquests_tick(struct roll *roll, uint32_t interval_ms);

#endif
