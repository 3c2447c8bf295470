#include <errno.h>

#include "launch/cause.h"
#include "launch/errand.h"
#include "launch/launcher.h"
#include "launch/roll.h"

#define MAX_LOGINS_IN_FLIGHT 64 /* slow ones aside, or hung hosts would take every place */
#define RETRY_MS 1000
#define FIRST_DROP_PAUSE_MS 100
#define MAX_DROPS 5 /* in a row, with no login working in between */

struct starter *starter_new(rc_overlay *overlay)
{
    struct starter *starter = zeroes(1, sizeof *starter);
    starter->overlay = overlay;
    return starter;
}

void starter_add(struct starter *starter, rc_id id, const rc_host *host)
{
    if (starter_recruit(starter, id))
        return;
    const char *user = host->user ? host->user : "";
    struct recruit *recruit = zeroes(1, sizeof *recruit + strlen(host->name) + strlen(user) + 2);
    char *name_copy = (char *)(recruit + 1);
    char *user_copy = stpcpy(name_copy, host->name) + 1;
    stpcpy(user_copy, user);
    recruit->id = id;
    recruit->host = (rc_host){name_copy, host->user ? user_copy : NULL, .port = host->port};
    table_put(&starter->recruits, id, recruit);
}

struct recruit *starter_recruit(const struct starter *starter, rc_id id)
{
    return table_get(&starter->recruits, id);
}

struct tree starter_tree(const struct starter *starter)
{
    const rc_overlay *overlay = starter->overlay;
    bool flat = launcher_of(overlay->config)->starts_many;
    return (struct tree){flat ? RC_MAX_DAEMONS : overlay->config->fanout, overlay->size};
}

/* ---- The queue ---- */

void starter_enqueue(struct starter *starter, struct recruit *recruit)
{
    recruit->state = RECRUIT_QUEUED;
    queue_push(&starter->queue, recruit);
}

void starter_enqueue_children(struct starter *starter, const struct recruit *recruit)
{
    struct tree tree = starter_tree(starter);
    rc_id id;
    for (uint32_t i = 0; !recruit->alone && (id = tree_child(&tree, recruit->id, i)) != RC_NOBODY;
         i++) {
        struct recruit *child = starter_recruit(starter, id);
        if (child && child->state == RECRUIT_HELD)
            starter_enqueue(starter, child);
    }
}

static size_t count_waiting(const struct starter *starter, bool slow_too)
{
    size_t count = 0;
    const struct errand *errand;
    LIST_FOREACH (errand, &starter->errands, siblings)
        count += errand_is_waiting(errand) && (slow_too || !errand->is_slow);
    return count;
}

static void start_failed(struct starter *starter, struct recruit *recruit, int error)
{
    const rc_overlay *overlay = starter->overlay;
    bool short_of_room = error == EMFILE || error == ENFILE || error == EAGAIN;
    if (short_of_room && count_waiting(starter, true)) {
        recruit->not_before_ms = starter->now_ms + RETRY_MS;
        starter_enqueue(starter, recruit);
        return;
    }
    const rc_host *host = &recruit->host;
    char **argv = launcher_argv(overlay->config, &host, 1, overlay->command);
    char *words = rc_format("cannot start %s: %s\n", argv[0], strerror(error));
    bool missing = launcher_of(overlay->config)->is_daemon && !short_of_room;
    starter_failed(starter, recruit,
                   (struct login_failure){missing ? RC_CAUSE_NOT_INSTALLED : RC_CAUSE_LOGIN_FAILED,
                                          -1, words, ""});
    free(words);
    free(argv);
}

static void start(struct starter *starter, struct queue *batch)
{
    int error = !batch->count || errand_start(starter, batch) ? 0 : errno;
    for (struct recruit *recruit; (recruit = queue_pop(batch));) {
        roll_step(starter->overlay->roll, recruit->id, RC_STEP_LOGIN);
        if (error)
            start_failed(starter, recruit, error);
    }
    queue_clear(batch, NULL);
}

void starter_advance(struct starter *starter)
{
    if (starter->dismissed || !starter->queue.count)
        return;
    bool can_share = launcher_of(starter->overlay->config)->starts_many;
    size_t in_flight = count_waiting(starter, false);
    struct queue shared = {0};
    for (size_t left = starter->queue.count; left && in_flight < MAX_LOGINS_IN_FLIGHT; left--) {
        struct recruit *recruit = queue_pop(&starter->queue);
        if (recruit->state != RECRUIT_QUEUED)
            continue;
        if (recruit->not_before_ms > starter->now_ms) {
            queue_push(&starter->queue, recruit);
            continue;
        }
        recruit->state = RECRUIT_TAKEN;
        if (can_share && !recruit->own_login) {
            queue_push(&shared, recruit);
        } else {
            struct queue single = {0};
            queue_push(&single, recruit);
            start(starter, &single);
            in_flight++;
        }
    }
    start(starter, &shared);
}

void starter_begin(struct starter *starter, uint32_t own_login_ms)
{
    starter->slowest_ms = own_login_ms;
    starter_enqueue_children(starter, &(struct recruit){.id = starter->overlay->self});
    starter_advance(starter);
}

/* The login starts at the next tick or greeting, since the caller may be deep in another's. */
void starter_take_over(struct starter *starter, rc_id id, bool with_subtree)
{
    struct recruit *recruit = starter_recruit(starter, id);
    if (recruit->state == RECRUIT_TAKEN)
        return;
    recruit->alone = !with_subtree;
    recruit->not_before_ms = MAX(1, starter->now_ms);
    starter_enqueue(starter, recruit);
}

void starter_tick(struct starter *starter, uint32_t interval_ms)
{
    starter->now_ms += interval_ms;
    struct errand *errand;
    LIST_FOREACH (errand, &starter->errands, siblings)
        errand_tick(errand, interval_ms);
    starter_advance(starter);
}

bool starter_is_busy(const struct starter *starter)
{
    return starter->queue.count || count_waiting(starter, true);
}

/* ---- Failed logins ---- */

/* 0 if it is not to be tried again. */
static uint32_t pause_before_retry_ms(const struct starter *starter, struct recruit *recruit,
                                      struct login_failure failure)
{
    if (failure.cause != RC_CAUSE_LOGIN_FAILED && failure.cause != RC_CAUSE_UNKNOWN_HOST)
        return 0;
    if (was_dropped_before_banner(failure.words)) {
        if (recruit->welcomed_at_last_drop != starter->welcomed)
            recruit->drops = 0;
        recruit->welcomed_at_last_drop = starter->welcomed;
        if (recruit->drops < MAX_DROPS)
            return (uint32_t)FIRST_DROP_PAUSE_MS << recruit->drops++;
    }
    return recruit->retries++ < starter->overlay->config->login_retries ? RETRY_MS : 0;
}

void starter_failed(struct starter *starter, struct recruit *recruit, struct login_failure failure)
{
    rc_overlay *overlay = starter->overlay;
    if (overlay->self != RC_ROOT) {
        rc_buf body = {0};
        rc_put_u32(&body, recruit->id);
        overlay_tell_root(overlay, NOTE_GAVE_UP, &body);
        return;
    }
    starter_enqueue_children(starter, recruit);
    uint32_t pause_ms = pause_before_retry_ms(starter, recruit, failure);
    if (pause_ms) {
        recruit->not_before_ms = starter->now_ms + pause_ms;
        starter_enqueue(starter, recruit);
    }
    roll_login_failed(overlay->roll, recruit->id, &failure, !pause_ms);
}

/* ---- Notes on their way down ---- */

static const struct recruit *way_to(const struct starter *starter, rc_id id)
{
    struct tree tree = starter_tree(starter);
    for (; id > starter->overlay->self && id < tree.size; id = tree_parent(&tree, id)) {
        const struct recruit *recruit = starter_recruit(starter, id);
        if (recruit && recruit->state == RECRUIT_TAKEN)
            return recruit->greeting ? recruit : NULL;
    }
    return NULL;
}

void starter_pass_down(struct starter *starter, const struct frame *note)
{
    const struct recruit *next = way_to(starter, note->header.to);
    if (next)
        login_send(next->errand->login, next->greeting->label, note);
}

/* Every daemon on a shared channel reads every line, so a parent is announced there only once. */
void starter_introduce(struct starter *starter, rc_id to, rc_id other, const char *contact)
{
    const struct recruit *next = way_to(starter, to);
    if (!next)
        return;
    struct errand *errand = next->errand;
    bool to_all = errand->recruits.count > 1 && other != RC_ROOT && other < to;
    if (to_all && table_get(&errand->introduced, other))
        return;
    if (to_all)
        table_put(&errand->introduced, other, errand);

    rc_buf body = {0};
    rc_put_u32(&body, other);
    rc_put_string(&body, contact);
    struct frame *note =
        note_new(NOTE_INTRODUCE, RC_ROOT, to_all ? RC_NOBODY : to, rc_buf_bytes(&body));
    login_send(errand->login, to_all ? LABEL_ALL : next->greeting->label, note);
    frame_release(note);
    rc_buf_free(&body);
}

const char *starter_host(const struct starter *starter, rc_id id)
{
    return starter_recruit(starter, id)->host.name;
}

const char *starter_words(const struct starter *starter, rc_id id)
{
    const struct recruit *recruit = starter_recruit(starter, id);
    return recruit && recruit->errand ? login_words(recruit->errand->login) : NULL;
}

bool starter_login_is_over(const struct starter *starter, rc_id id)
{
    const struct recruit *recruit = starter_recruit(starter, id);
    return recruit && recruit->state == RECRUIT_TAKEN && !recruit->errand;
}

/* ---- The end ---- */

void starter_dismiss(struct starter *starter, const char *reason)
{
    starter->dismissed = true;
    rc_buf body = {0};
    rc_put_string(&body, reason);
    struct frame *end = note_new(NOTE_END, starter->overlay->self, RC_NOBODY, rc_buf_bytes(&body));
    for (struct errand *errand = LIST_FIRST(&starter->errands), *next; errand; errand = next) {
        next = LIST_NEXT(errand, siblings);
        bool is_daemon = launcher_of(starter->overlay->config)->is_daemon;
        if (errand_is_waiting(errand) || (!reason && !is_daemon))
            errand_abandon(errand);
        else if (reason)
            login_send(errand->login, LABEL_ALL, end);
        else
            errand_free(errand);
    }
    frame_release(end);
    rc_buf_free(&body);
}

static bool serves_only_the_lost(const struct errand *errand)
{
    for (size_t i = 0; i < errand->recruits.count; i++) {
        const struct recruit *recruit = queue_at(&errand->recruits, i);
        if (!rc_is_lost(errand->starter->overlay, recruit->id))
            return false;
    }
    return true;
}

void starter_kill(struct starter *starter, bool living_too)
{
    struct errand *errand;
    LIST_FOREACH (errand, &starter->errands, siblings)
        if (living_too || serves_only_the_lost(errand))
            errand_abandon(errand);
}

bool starter_has_logins(const struct starter *starter)
{
    return !LIST_EMPTY(&starter->errands);
}

void starter_free(struct starter *starter)
{
    for (struct errand *errand = LIST_FIRST(&starter->errands), *next; errand; errand = next) {
        next = LIST_NEXT(errand, siblings);
        errand_abandon(errand);
        errand_free(errand);
    }
    queue_clear(&starter->queue, NULL);
    table_clear(&starter->recruits, free);
    free(starter);
}
