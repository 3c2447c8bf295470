#include <unistd.h>

#include "launch/entry.h"

struct roll *roll_new(rc_overlay *overlay)
{
    struct roll *roll = zeroes(1, sizeof *roll);
    *roll = (struct roll){.overlay = overlay,
                          .entries = zeroes(overlay->size, sizeof *roll->entries),
                          .open = overlay->size > 1,
                          .pending = overlay->size - 1};
    struct tree tree = starter_tree(overlay->starter);
    for (rc_id id = 0; id < overlay->size; id++)
        roll->entries[id] = (struct entry){.shown = {.id = id,
                                                     .starter = tree_parent(&tree, id),
                                                     .linked_to = RC_NOBODY,
                                                     .wait_status = -1},
                                           .roll = roll};

    struct entry *root = &roll->entries[RC_ROOT];
    gethostname(roll->own_name, sizeof roll->own_name - 1);
    root->shown.step = RC_STEP_UP;
    root->shown.pid = getpid();
    return roll;
}

static void clear_evidence(struct entry *entry)
{
    free(entry->version);
    free(entry->contact);
    free(entry->words);
    free(entry->attempts);
}

void roll_free(struct roll *roll)
{
    if (!roll)
        return;
    for (rc_id id = 0; id < roll->overlay->size; id++)
        clear_evidence(&roll->entries[id]);
    table_clear(&roll->inquests, NULL);
    free(roll->entries);
    free(roll);
}

bool roll_is_open(const struct roll *roll)
{
    return roll && roll->open;
}

void roll_end(struct roll *roll, const char *fault)
{
    rc_overlay *overlay = roll->overlay;
    rc_error error;
    if (!roll->open)
        return;
    roll->open = false;
    if (!fault && !roll->failed && !roll->exclude_matched &&
        !interfaces_check_exclude(oob_interfaces(overlay->oob), &error))
        fault = error.text;
    overlay_emit(overlay, fault || roll->failed ? RC_EVENT_FAILED : RC_EVENT_READY, RC_ROOT, fault);
}

/* ---- Steps ---- */

void entry_advance(struct entry *entry, rc_step step)
{
    entry->shown.step = step;
    entry->shown.waited_ms = 0;
}

void roll_step(struct roll *roll, rc_id id, rc_step step)
{
    if (!roll)
        return;
    roll->entries[id].shown.starter = RC_ROOT;
    entry_advance(&roll->entries[id], step);
}

static void stop_dialling(struct entry *entry)
{
    if (entry->root_dials)
        oob_seek(entry->roll->overlay->oob, entry->shown.id, false);
}

/* A daemon knows the contacts of its starter and of the root. Any other parent's passes through
 * here. */
static void introduce_parent(struct entry *entry)
{
    rc_overlay *overlay = entry->roll->overlay;
    const struct routes *routes = rml_routes(overlay->rml);
    rc_id id = entry->shown.id;
    rc_id parent = routes_parent(routes, id);
    const char *contact = parent == RC_ROOT ? "" : entry->roll->entries[parent].contact;
    if (!entry_is_pending(entry) || !entry->contact || !contact)
        return;
    bool knows = parent == tree_parent(&routes->tree, id) &&
                 (parent == RC_ROOT || parent == entry->shown.starter);
    if (!knows)
        starter_introduce(overlay->starter, id, parent, contact);
    if (entry->shown.step != RC_STEP_LINKING)
        entry_advance(entry, RC_STEP_LINKING);
}

void entry_joined(struct entry *entry)
{
    struct roll *roll = entry->roll;
    entry_advance(entry, RC_STEP_WAITING);
    introduce_parent(entry);
    struct ids children = routes_children(rml_routes(roll->overlay->rml), entry->shown.id);
    for (size_t i = 0; i < children.count; i++)
        introduce_parent(&roll->entries[children.at[i]]);
    free(children.at);
    entry_settle(entry);
}

void entry_settle(struct entry *entry)
{
    if (!entry_is_pending(entry) || !entry->contact || !entry->linked)
        return;
    stop_dialling(entry);
    entry_advance(entry, RC_STEP_UP);
    if (!--entry->roll->pending)
        roll_end(entry->roll, NULL);
}

/* ---- Failures ---- */

/* Visits the launch subtree below `top`, less what the root started, until `visit` says so. */
static bool find_below(const struct entry *top, bool (*visit)(struct entry *entry))
{
    struct roll *roll = top->roll;
    struct tree tree = starter_tree(roll->overlay->starter);
    struct queue parents = {0};
    bool found = false;
    for (const struct entry *parent = top; parent && !found; parent = queue_pop(&parents)) {
        rc_id id;
        for (uint32_t i = 0; !found && (id = tree_child(&tree, parent->shown.id, i)) != RC_NOBODY;
             i++) {
            if (roll->entries[id].shown.starter == RC_ROOT)
                continue;
            queue_push(&parents, &roll->entries[id]);
            found = visit(&roll->entries[id]);
        }
    }
    queue_clear(&parents, NULL);
    return found;
}

static bool is_pending(struct entry *entry)
{
    return entry_is_pending(entry);
}

bool entry_has_pending_below(const struct entry *entry)
{
    return find_below(entry, is_pending);
}

void entry_take_over(struct entry *entry, bool with_subtree)
{
    struct roll *roll = entry->roll;
    rc_id id = entry->shown.id;
    stop_dialling(entry);
    clear_evidence(entry);
    *entry = (struct entry){
        .shown = {.id = id, .starter = RC_ROOT, .linked_to = RC_NOBODY, .wait_status = -1},
        .roll = roll,
        .tunnel = entry->tunnel};
    starter_take_over(roll->overlay->starter, id, with_subtree);
}

/* What it did or said may never reach us, so it starts afresh. The launch has failed by now, and a
 * second daemon on a host can do no harm: this is only to find every other fault. */
static bool start_again(struct entry *entry)
{
    entry->mute = true;
    if (entry_is_pending(entry)) {
        entry_take_over(entry, false);
        rml_hoist(entry->roll->overlay->rml, entry->shown.id);
    }
    return false;
}

/* So that no daemon is blamed for its parent's fault. */
static void rescue_children(const struct entry *entry)
{
    struct roll *roll = entry->roll;
    struct ids children = routes_children(rml_routes(roll->overlay->rml), entry->shown.id);
    for (size_t i = 0; i < children.count; i++) {
        struct entry *child = &roll->entries[children.at[i]];
        if (!entry_is_pending(child))
            continue;
        rml_hoist(roll->overlay->rml, child->shown.id);
        introduce_parent(child);
    }
    free(children.at);
}

static void record_failure(struct entry *entry, rc_cause cause, bool mute, enum finding finding)
{
    struct roll *roll = entry->roll;
    if (mute && !entry->mute && entry->shown.pid && roll->open)
        find_below(entry, start_again);
    entry->mute = entry->mute || mute;
    if (entry->shown.cause)
        return;

    roll->pending -= entry_is_pending(entry);
    roll->failed++;
    entry->shown.cause = cause;
    entry->shown.silent = false;
    stop_dialling(entry);
    if (roll->open)
        rescue_children(entry);
    rml_lose(roll->overlay->rml, entry->shown.id, finding, entry->shown.waited_ms);
    if (!roll->pending)
        roll_end(roll, NULL);
}

void entry_fail(struct entry *entry, rc_cause cause, bool mute)
{
    record_failure(entry, cause, mute, FINDING_EXPELLED);
}

void roll_login_failed(struct roll *roll, rc_id id, const struct login_failure *failure,
                       bool is_final)
{
    struct entry *entry = &roll->entries[id];
    replace_text(&entry->words, failure->words);
    if (!is_final)
        return;
    replace_text(&entry->version, failure->version);
    entry->shown.wait_status = failure->wait_status;
    entry_fail(entry, failure->cause, true);
}

void roll_found(struct roll *roll, rc_id id, enum finding finding, uint32_t quiet_ms)
{
    static const rc_cause causes[FINDINGS] = {[FINDING_EXITED] = RC_CAUSE_DAEMON_EXITED,
                                              [FINDING_HUNG] = RC_CAUSE_HUNG,
                                              [FINDING_UNREACHABLE] = RC_CAUSE_UNREACHABLE};
    struct entry *entry = &roll->entries[id];
    if (finding < FINDING_EXITED)
        entry->answers = finding != FINDING_SILENT;
    if (finding == FINDING_EXPELLED) {
        record_failure(entry, entry->answers ? RC_CAUSE_HUNG : RC_CAUSE_UNREACHABLE, true, finding);
    } else if (finding >= FINDING_EXITED) {
        entry->shown.waited_ms = quiet_ms;
        record_failure(entry, causes[finding], true, finding);
    } else if (entry->shown.silent != (finding != FINDING_HEARD)) {
        entry->shown.silent = !entry->shown.silent;
        entry->shown.waited_ms = quiet_ms;
        overlay_emit(roll->overlay, entry->shown.silent ? RC_EVENT_SILENT : RC_EVENT_HEARD, id,
                     NULL);
    }
}

/* ---- For the program ---- */

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

const rc_daemon *rc_describe(rc_overlay *overlay, rc_id daemon)
{
    if (!overlay->roll || daemon >= overlay->size)
        return NULL;
    struct entry *entry = &overlay->roll->entries[daemon];
    rc_daemon *shown = &entry->shown;
    bool is_root = daemon == RC_ROOT;
    const char *live_words = starter_words(overlay->starter, daemon);
    if (live_words && !shown->cause && *live_words)
        replace_text(&entry->words, live_words);
    shown->parent = routes_parent(rml_routes(overlay->rml), daemon);
    shown->host = is_root ? overlay->roll->own_name : starter_host(overlay->starter, daemon);
    shown->version = shown->pid ? rc_version() : or_empty(entry->version);
    shown->contact = is_root && overlay->oob ? oob_contact(overlay->oob) : or_empty(entry->contact);
    shown->words = or_empty(entry->words);
    shown->tunnelled = entry->tunnel && entry->linked;
    return shown;
}
