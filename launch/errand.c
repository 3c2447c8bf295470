/* One login, from its spawn to its end. */
#include "launch/errand.h"

#include "launch/bootstrap.h"
#include "launch/cause.h"
#include "launch/launcher.h"
#include "launch/roll.h"

#define SLOW_FACTOR 4 /* times the slowest login that worked */
#define MIN_SLOW_MS 2000
#define HOSTS_NOTE_SIZE (FRAME_MAX_PAYLOAD / 2)

bool errand_is_waiting(const struct errand *errand)
{
    return errand->greeted < errand->recruits.count;
}

static struct recruit *release_next(struct errand *errand, bool *had_greeted)
{
    struct recruit *recruit = queue_pop(&errand->recruits);
    if (recruit) {
        *had_greeted = recruit->greeting;
        free(recruit->greeting);
        recruit->greeting = NULL;
        recruit->errand = NULL;
    }
    return recruit;
}

static void release_all(struct errand *errand)
{
    bool had_greeted;
    while (release_next(errand, &had_greeted))
        errand->greeted -= had_greeted;
}

void errand_abandon(struct errand *errand)
{
    release_all(errand);
    login_kill(errand->login);
}

void errand_free(struct errand *errand)
{
    release_all(errand);
    LIST_REMOVE(errand, siblings);
    login_free(errand->login);
    queue_clear(&errand->recruits, NULL);
    table_clear(&errand->introduced, NULL);
    free(errand);
}

/* In a shared login one bad host holds up all. Those that greeted go again together. If it ended by
 * itself, its words may be about any of the rest, so each of them gets a login of its own. */
static void fail(struct errand *errand, struct login_failure failure)
{
    struct starter *starter = errand->starter;
    bool in_doubt = errand->recruits.count > 1 && failure.cause != RC_CAUSE_LOGIN_TIMEOUT;
    failure.words = login_words(errand->login);
    bool had_greeted;
    for (struct recruit *recruit; (recruit = release_next(errand, &had_greeted));) {
        recruit->own_login = recruit->own_login || (in_doubt && !had_greeted);
        if (had_greeted || in_doubt)
            starter_enqueue(starter, recruit);
        else
            starter_failed(starter, recruit, failure);
    }
    errand->greeted = 0;
    login_kill(errand->login);
}

/* ---- The bootstrap ---- */

static void send_note(struct errand *errand, uint32_t label, struct frame *note)
{
    login_send(errand->login, label, note);
    frame_release(note);
}

static void send_hosts(struct errand *errand, const struct recruit *to, rc_buf *hosts)
{
    if (hosts->size)
        send_note(
            errand, to->greeting->label,
            note_new(NOTE_HOSTS, errand->starter->overlay->self, to->id, rc_buf_bytes(hosts)));
    hosts->size = 0;
}

/* A child that this daemon has already taken on stays with it, and so do all below that child. */
static void hand_over_subtree(struct errand *errand, struct recruit *top)
{
    const struct starter *starter = errand->starter;
    struct tree tree = starter_tree(starter);
    rc_buf hosts = {0};
    struct queue parents = {0};
    queue_push(&parents, top);
    for (const struct recruit *parent; (parent = queue_pop(&parents));) {
        rc_id id;
        for (uint32_t i = 0; (id = tree_child(&tree, parent->id, i)) != RC_NOBODY; i++) {
            struct recruit *child = starter_recruit(starter, id);
            if (!child || child->state == RECRUIT_TAKEN || child->not_before_ms)
                continue;
            child->state = RECRUIT_HELD;
            host_pack(&hosts, id, &child->host);
            queue_push(&parents, child);
            if (hosts.size >= HOSTS_NOTE_SIZE)
                send_hosts(errand, top, &hosts);
        }
    }
    send_hosts(errand, top, &hosts);
    queue_clear(&parents, NULL);
    rc_buf_free(&hosts);
}

static void welcome(struct errand *errand, struct recruit *recruit)
{
    struct starter *starter = errand->starter;
    if (!recruit->alone)
        hand_over_subtree(errand, recruit);
    struct frame *note =
        welcome_note(starter->overlay, recruit->id, recruit->greeting, recruit->login_ms);
    if (note)
        send_note(errand, recruit->greeting->label, note);
    starter->welcomed++;
    starter->slowest_ms = MAX(starter->slowest_ms, recruit->login_ms);

    rc_buf body = {0};
    rc_put_u32(&body, recruit->id);
    rc_put_u32(&body, (uint32_t)recruit->greeting->pid);
    rc_put_u32(&body, recruit->login_ms);
    overlay_tell_root(starter->overlay, NOTE_GREETED, &body);
}

static struct recruit *who_greets(const struct errand *errand, const struct greeting *greeting)
{
    size_t count = errand->recruits.count;
    for (size_t i = 0; i < count; i++) {
        /* Slurm mostly numbers its tasks in our order. */
        struct recruit *recruit = queue_at(&errand->recruits, (greeting->label + i) % count);
        if (!recruit->greeting && (count == 1 || !strcmp(recruit->host.name, greeting->name)))
            return recruit;
    }
    return NULL;
}

static void on_greeting(void *arg, const struct greeting *greeting)
{
    struct errand *errand = arg;
    struct starter *starter = errand->starter;
    if (!errand_is_waiting(errand))
        return;
    struct recruit *recruit = who_greets(errand, greeting);
    if (greeting->protocol != PROTOCOL_VERSION || strcmp(greeting->version, rc_version()) != 0) {
        char *version = rc_format("%s (protocol %u)", greeting->version, greeting->protocol);
        fail(errand, (struct login_failure){RC_CAUSE_VERSION_MISMATCH, -1, NULL, version});
        free(version);
    } else if (recruit) {
        recruit->greeting = zeroes(1, sizeof *greeting);
        *recruit->greeting = *greeting;
        recruit->login_ms = MAX(1, clock_ms() - errand->began_ms);
        if (++errand->greeted == errand->recruits.count) {
            send_note(errand, LABEL_ALL, setup_note(starter->overlay));
            for (size_t i = 0; i < errand->recruits.count; i++)
                welcome(errand, queue_at(&errand->recruits, i));
        } else {
            roll_step(starter->overlay->roll, recruit->id, RC_STEP_WAITING);
        }
    }
    starter_advance(starter);
}

static void on_frame(void *arg, struct frame *frame)
{
    const struct errand *errand = arg;
    if (errand->greeted && !errand->starter->dismissed)
        overlay_pass_up(errand->starter->overlay, frame);
}

static void report_end(struct errand *errand, const struct recruit *recruit, int wait_status)
{
    rc_overlay *overlay = errand->starter->overlay;
    rml_channel_ended(overlay->rml, recruit->id);
    rc_buf body = {0};
    rc_put_u32(&body, recruit->id);
    rc_put_u32(&body, (uint32_t)wait_status);
    rc_put_string(&body, login_words(errand->login));
    overlay_tell_root(overlay, NOTE_LOGIN_ENDED, &body);
}

static void on_ended(void *arg, int wait_status)
{
    struct errand *errand = arg;
    struct starter *starter = errand->starter;
    rc_overlay *overlay = starter->overlay;
    if (errand_is_waiting(errand)) {
        rc_cause cause = cause_of_ended_login(overlay->config, overlay->command[0], wait_status,
                                              login_words(errand->login));
        fail(errand, (struct login_failure){cause, wait_status, NULL, ""});
    }
    for (size_t i = 0; i < errand->recruits.count && !starter->dismissed; i++)
        report_end(errand, queue_at(&errand->recruits, i), wait_status);
    errand_free(errand);
    starter_advance(starter);
    closing_check(overlay);
}

/* ---- Time ---- */

/* Giving up costs a daemon's login its progress, so a daemon waits longer than the root, which only
 * starts the slow host's children beside it. */
static uint32_t slow_after_ms(const struct starter *starter)
{
    uint32_t timeout_ms = starter->overlay->config->launch_timeout_ms;
    uint32_t least_ms = timeout_ms / 3;
    if (starter->overlay->self == RC_ROOT && starter->slowest_ms)
        least_ms = MIN(least_ms, MIN_SLOW_MS);
    return MAX(least_ms, MIN(starter->slowest_ms, timeout_ms / SLOW_FACTOR) * SLOW_FACTOR);
}

void errand_tick(struct errand *errand, uint32_t interval_ms)
{
    struct starter *starter = errand->starter;
    if (!errand_is_waiting(errand))
        return;
    errand->age_ms += interval_ms;
    bool turns_slow = !errand->is_slow && errand->age_ms >= slow_after_ms(starter);
    errand->is_slow = errand->is_slow || turns_slow;
    if (errand->age_ms >= starter->overlay->config->launch_timeout_ms ||
        (turns_slow && starter->overlay->self != RC_ROOT))
        fail(errand, (struct login_failure){RC_CAUSE_LOGIN_TIMEOUT, -1, NULL, ""});
    else if (turns_slow)
        starter_enqueue_children(starter, queue_at(&errand->recruits, 0));
}

bool errand_start(struct starter *starter, const struct queue *recruits)
{
    static const struct login_events events = {on_greeting, on_frame, on_ended};
    const rc_overlay *overlay = starter->overlay;
    const rc_host **hosts = zeroes(recruits->count, sizeof(const rc_host *));
    for (size_t i = 0; i < recruits->count; i++)
        hosts[i] = &((const struct recruit *)queue_at(recruits, i))->host;
    char **argv = launcher_argv(overlay->config, hosts, recruits->count, overlay->command);
    char **envp = launcher_environment(overlay->config);

    struct errand *errand = zeroes(1, sizeof *errand);
    errand->starter = starter;
    errand->began_ms = clock_ms();
    errand->login = login_start(overlay->base, argv, envp,
                                launcher_of(overlay->config)->orphan_signal, &events, errand);
    free(hosts);
    free(argv);
    free(envp);
    if (!errand->login) {
        free(errand);
        return false;
    }
    LIST_INSERT_HEAD(&starter->errands, errand, siblings);
    for (size_t i = 0; i < recruits->count; i++) {
        struct recruit *recruit = queue_at(recruits, i);
        recruit->errand = errand;
        queue_push(&errand->recruits, recruit);
    }
    return true;
}
