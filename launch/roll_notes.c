/* The daemons' notes, entered in the roll. */
#include "launch/entry.h"
#include "oob/tunnel.h"

/* The daemon that a note is about, whose id comes first in it. NULL if there is no such daemon. */
static struct entry *subject_of(struct roll *roll, struct note *note)
{
    rc_id id = rc_get_u32(&note->body);
    return !note->body.failed && id < roll->overlay->size ? &roll->entries[id] : NULL;
}

/* Once the root has taken a host over, its old starter's word is about another login. */
static struct entry *recruit_of(struct roll *roll, struct note *note)
{
    struct entry *entry = subject_of(roll, note);
    return entry && entry->shown.starter == note->from ? entry : NULL;
}

static void take_greeted(struct roll *roll, struct note *note)
{
    struct entry *entry = recruit_of(roll, note);
    if (!entry || !entry_is_pending(entry))
        return;
    entry->shown.pid = (pid_t)rc_get_u32(&note->body);
    entry->shown.login_ms = rc_get_u32(&note->body);
    entry->unheard_ms = 0;
    entry_advance(entry, RC_STEP_STARTING);

    struct tree tree = starter_tree(roll->overlay->starter);
    rc_id id;
    for (uint32_t i = 0; (id = tree_child(&tree, entry->shown.id, i)) != RC_NOBODY; i++)
        if (roll->entries[id].shown.starter == entry->shown.id)
            entry_advance(&roll->entries[id], RC_STEP_LOGIN);
}

static void take_gave_up(struct roll *roll, struct note *note)
{
    struct entry *entry = recruit_of(roll, note);
    if (entry && entry_is_pending(entry) && !entry->shown.pid)
        entry_take_over(entry, true);
}

static void take_login_ended(struct roll *roll, struct note *note)
{
    struct entry *entry = recruit_of(roll, note);
    if (!entry)
        return;
    entry->shown.wait_status = (int)rc_get_u32(&note->body);
    const char *words = rc_get_string(&note->body);
    if (!entry->shown.cause)
        replace_text(&entry->words, words);
    if (entry->tunnel)
        tunnel_feed(entry->tunnel, NO_BYTES);
    /* For a daemon with a link this is only evidence, unless the launch below it depends on it. */
    if (roll->open && (entry_is_pending(entry) || entry_has_pending_below(entry)))
        entry_fail(entry, RC_CAUSE_DAEMON_EXITED, true);
}

static bool has_connected(const struct entry *entry, rc_id to)
{
    for (size_t i = 0; i < entry->shown.attempt_count; i++)
        if (entry->attempts[i].to == to && entry->attempts[i].outcome >= RC_DIAL_CONNECTED)
            return true;
    return false;
}

static void take_linked(struct roll *roll, struct note *note)
{
    struct entry *entry = subject_of(roll, note);
    if (entry)
        inquest_close(entry);
    if (!entry || !entry_is_pending(entry))
        return;
    bool parent_dialled = rc_get_u8(&note->body);
    entry->shown.reversed = parent_dialled && entry->is_stuck && !entry->tunnel;
    entry->shown.linked_to = note->from;
    entry->linked = true;
    entry_settle(entry);
}

static void take_refused(struct roll *roll, struct note *note)
{
    struct entry *entry = subject_of(roll, note);
    if (entry && note->from == routes_parent(rml_routes(roll->overlay->rml), entry->shown.id))
        inquest_open(entry);
}

static void take_joined(struct entry *entry, struct note *note)
{
    if (!entry_is_pending(entry) || entry->shown.step != RC_STEP_STARTING)
        return;
    replace_text(&entry->contact, rc_get_string(&note->body));
    if (rc_get_u8(&note->body))
        entry->roll->exclude_matched = true;
    entry_joined(entry);
}

static void take_unfit(struct entry *entry, struct note *note)
{
    if (!entry_is_pending(entry))
        return;
    rc_cause cause = rc_get_u8(&note->body);
    if (cause != RC_CAUSE_NO_ROUTE && cause != RC_CAUSE_NO_RDMA)
        cause = RC_CAUSE_DAEMON_EXITED;
    replace_text(&entry->words, rc_get_string(&note->body));
    entry_fail(entry, cause, true);
}

static void replace_attempts(struct entry *entry, rc_id from, rc_id to, const rc_attempt *fresh,
                             size_t fresh_count)
{
    rc_attempt *all = zeroes(entry->shown.attempt_count + fresh_count, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < entry->shown.attempt_count; i++)
        if (entry->attempts[i].from != from || entry->attempts[i].to != to)
            all[count++] = entry->attempts[i];
    for (size_t i = 0; i < fresh_count; i++)
        if (fresh[i].from == from && fresh[i].to == to)
            all[count++] = fresh[i];
    free(entry->attempts);
    entry->shown.attempts = entry->attempts = all;
    entry->shown.attempt_count = count;
}

/* They are kept with the child, whichever end made them. */
static void take_attempts(struct roll *roll, struct note *note)
{
    const struct entry *peer = subject_of(roll, note);
    if (!peer || !roll->open)
        return;
    rc_id to = peer->shown.id;
    struct entry *entry = &roll->entries[MAX(note->from, to)];
    if (!entry_is_pending(entry) || !entry->contact)
        return;
    size_t count;
    rc_attempt *attempts = rc_get_attempts(&note->body, &count);
    replace_attempts(entry, note->from, to, attempts, count);
    free(attempts);

    if (note->from > to && !has_connected(entry, to))
        entry->is_stuck = true;
    entry->tried_root = entry->tried_root || to == RC_ROOT;
    entry->root_tried = entry->root_tried || note->from == RC_ROOT;
}

void roll_hear(struct roll *roll, const struct frame *frame)
{
    struct note note;
    if (roll->overlay->ended || !note_open(frame, &note) || note.from >= roll->overlay->size)
        return;
    struct entry *sender = &roll->entries[note.from];
    for (rc_id id = note.from; id != RC_ROOT; id = roll->entries[id].shown.starter)
        roll->entries[id].unheard_ms = 0;
    inquest_close(sender);

    switch (note.kind) {
    case NOTE_GREETED:
        take_greeted(roll, &note);
        break;
    case NOTE_GAVE_UP:
        take_gave_up(roll, &note);
        break;
    case NOTE_LOGIN_ENDED:
        take_login_ended(roll, &note);
        break;
    case NOTE_LINKED:
        take_linked(roll, &note);
        break;
    case NOTE_REFUSED:
        take_refused(roll, &note);
        break;
    case NOTE_JOINED:
        take_joined(sender, &note);
        break;
    case NOTE_UNFIT:
        take_unfit(sender, &note);
        break;
    case NOTE_ATTEMPTS:
        take_attempts(roll, &note);
        break;
    case NOTE_ALIVE: /* in case its parent's word has not got through */
        sender->linked = sender->linked || rc_get_u8(&note.body);
        entry_settle(sender);
        break;
    case NOTE_TUNNEL:
        if (sender->tunnel)
            tunnel_feed(sender->tunnel, get_rest(&note.body));
        break;
    default:
        break;
    }
}
