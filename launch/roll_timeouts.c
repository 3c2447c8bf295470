/* What the roll call does as time passes.
 *
 * A daemon dials its parent. If that does not connect, the parent is asked to dial back. The daemon
 * then turns to the root by itself, and the root dials back too. Last, if allowed, comes a tunnel.
 * Meanwhile pings on the channel tell a daemon that is cut off from one that is frozen. */
#include "launch/entry.h"
#include "oob/tunnel.h"

#define PROGRESS_MS 1000
#define MAX_PING_MS 1000
#define MAX_TUNNEL_WAIT_MS 1000

void entry_tell(const struct entry *entry, enum note_kind kind, rc_bytes body)
{
    struct frame *note = note_new(kind, RC_ROOT, entry->shown.id, body);
    starter_pass_down(entry->roll->overlay->starter, note);
    frame_release(note);
}

static void carry(void *arg, rc_bytes bytes)
{
    struct entry *entry = arg;
    entry_tell(entry, NOTE_TUNNEL, bytes);
    if (!bytes.size)
        entry->tunnel = NULL;
}

static bool is_hopeless(const struct entry *entry)
{
    return entry->tried_root && entry->root_tried &&
           attempts_have_failed(entry->attempts, entry->shown.attempt_count);
}

static void dial_from_root(struct entry *entry)
{
    struct oob *oob = entry->roll->overlay->oob;
    if (entry->root_dials || !entry->contact)
        return;
    entry->root_dials = true;
    entry->root_dialled_ms = entry->roll->age_ms;
    oob_learn(oob, entry->shown.id, entry->contact);
    oob_seek(oob, entry->shown.id, true);
}

static void try_remedies(struct entry *entry)
{
    rc_overlay *overlay = entry->roll->overlay;
    uint32_t timeout_ms = overlay->config->connect_timeout_ms;
    rc_id id = entry->shown.id;
    rc_id parent = routes_parent(rml_routes(overlay->rml), id);
    if (entry->is_stuck && !entry->parent_dials && parent != RC_ROOT) {
        entry->parent_dials = true;
        starter_introduce(overlay->starter, parent, id, entry->contact);
    }
    if ((entry->is_stuck && entry->tried_root) || entry->shown.waited_ms >= timeout_ms / 2)
        dial_from_root(entry);

    uint32_t dialled_for_ms = entry->root_dials ? entry->roll->age_ms - entry->root_dialled_ms : 0;
    if (overlay->config->tunnel && !entry->tunnel_tried && !entry->tunnel &&
        (is_hopeless(entry) || dialled_for_ms >= MIN(MAX_TUNNEL_WAIT_MS, timeout_ms / 8))) {
        entry->tunnel_tried = true;
        entry->tunnel = tunnel_new(overlay->base, carry, entry);
        oob_adopt(overlay->oob, entry->tunnel, id);
    }
}

/* Out of descriptors or of lockable memory, the root can link with nobody else either. */
static void blame_root(const struct entry *witness)
{
    struct entry *root = &witness->roll->entries[RC_ROOT];
    size_t size = witness->shown.attempt_count * sizeof *root->attempts;
    root->shown.attempts = root->attempts = memcpy(zeroes(1, size), witness->attempts, size);
    root->shown.attempt_count = witness->shown.attempt_count;
    root->shown.cause = RC_CAUSE_OUT_OF_RESOURCES;
    roll_end(witness->roll, "the launcher cannot open a connection");
}

static void judge_link(struct entry *entry)
{
    const rc_config *config = entry->roll->overlay->config;
    try_remedies(entry);
    if (entry->shown.waited_ms < config->connect_timeout_ms &&
        (!is_hopeless(entry) || config->tunnel))
        return;
    if (is_fault_of_root(&entry->shown))
        blame_root(entry);
    else
        entry_fail(entry, cause_of_no_link(&entry->shown), false);
}

static void judge_silence(struct entry *entry)
{
    uint32_t timeout_ms = entry->roll->overlay->config->connect_timeout_ms;
    const struct entry *starter = &entry->roll->entries[entry->shown.starter];
    if (starter->unheard_ms >= timeout_ms / 2)
        return; /* the silence may be the starter's */
    if (!entry->shown.cause)
        dial_from_root(entry);
    if (entry->unheard_ms < timeout_ms)
        return;
    if (entry_is_pending(entry) && is_fault_of_root(&entry->shown)) {
        blame_root(entry);
        return;
    }
    rc_cause cause = cause_of_silence(&entry->shown);
    if (entry->shown.silent)
        cause = entry->answers ? RC_CAUSE_HUNG : RC_CAUSE_UNREACHABLE;
    if (!entry->shown.cause)
        entry->shown.waited_ms = entry->unheard_ms;
    entry_fail(entry, cause, true);
}

static void tend(struct entry *entry, uint32_t interval_ms)
{
    uint32_t timeout_ms = entry->roll->overlay->config->connect_timeout_ms;
    if (entry_is_pending(entry))
        entry->shown.waited_ms += interval_ms;
    if (!entry->involved || !entry->shown.pid || entry->mute)
        return;

    entry->unheard_ms += interval_ms;
    entry->unpinged_ms += interval_ms;
    if (MIN(entry->unheard_ms, entry->unpinged_ms) >= MIN(MAX_PING_MS, timeout_ms / 8)) {
        entry->unpinged_ms = 0;
        entry_tell(entry, NOTE_PING, NO_BYTES);
    }
    if (entry->unheard_ms >= timeout_ms / 2)
        judge_silence(entry);
    else if (entry_is_pending(entry) && entry->shown.step == RC_STEP_LINKING)
        judge_link(entry);
}

static void call_roll(struct roll *roll, uint32_t interval_ms)
{
    uint32_t size = roll->overlay->size;
    for (rc_id id = 1; id < size; id++)
        roll->entries[id].involved = entry_is_pending(&roll->entries[id]);
    for (rc_id id = size - 1; id > RC_ROOT; id--)
        if (roll->entries[id].involved)
            roll->entries[roll->entries[id].shown.starter].involved = true;

    roll->age_ms += interval_ms;
    for (rc_id id = 1; id < size && roll->open; id++)
        tend(&roll->entries[id], interval_ms);
    if (roll->open && roll->age_ms % PROGRESS_MS < interval_ms)
        overlay_emit(roll->overlay, RC_EVENT_PROGRESS, RC_ROOT, NULL);
}

void roll_tick(struct roll *roll, uint32_t interval_ms)
{
    inquests_tick(roll, interval_ms);
    if (roll->open)
        call_roll(roll, interval_ms);
}

bool roll_is_busy(const struct roll *roll)
{
    return roll && (roll->open || roll->inquests.count);
}
