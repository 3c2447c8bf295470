#include "desk.h"

#include "../../job/loop.h"
#include "../../job/root/petition.h"
#include "../commands.h"
#include "../drive.h"
#include "address.h"
#include "inquiry.h"
#include "line.h"

#include <errno.h>
#include <sys/socket.h>

#define ACCEPTS_A_TURN 16 /* so that strangers who keep connecting do not hold up the jobs */
#define RETRY_MS 100

/* One command. */
struct visitor {
    LIST_ENTRY(visitor) link;
    struct root *root;
    struct line *line;
    pid_t pid;
    bool has_asked, awaits_the_end;
    struct inquiry *inquiry;
    struct petition *petition;
    struct drive *drive;
};

struct desk {
    struct root *root;
    struct event *listener, *retry;
    LIST_HEAD(, visitor) visitors;
};

static void reply(struct visitor *visitor, int status, const char *out, const char *err)
{
    rc_buf message = talk_new(TELL_REPLY);
    rc_put_u32(&message, (uint32_t)status);
    rc_put_string(&message, out);
    rc_put_string(&message, err);
    line_send(visitor->line, &message, NULL);
}

static enum standing standing_of(const struct root *root)
{
    if (!root_is_kept(root))
        return STANDING_PRIVATE;
    if (root->going_down || root->ended)
        return STANDING_GOING_DOWN;
    return root->ready ? STANDING_OPEN : STANDING_STARTING;
}

/* ---- A client's job -------------------------------------------------------------------------- */

static bool send_report(const json_t *report, void *visitor, rc_error *error)
{
    (void)error;
    char *text = rc_must(json_dumps(report, JSON_COMPACT));
    rc_buf message = talk_new(TELL_REPORT);
    rc_put_string(&message, text);
    line_send(((struct visitor *)visitor)->line, &message, NULL);
    free(text);
    return true;
}

static void send_roster(rc_bytes roster, void *visitor)
{
    rc_buf message = talk_new(TELL_ROSTER);
    rc_put_raw(&message, roster.data, roster.size);
    line_send(((struct visitor *)visitor)->line, &message, NULL);
}

/* Returns NULL, or why not. */
static const char *start_job(struct visitor *visitor, rc_reader *message)
{
    struct root *root = visitor->root;
    struct drive_setup setup = {.root = root, .launcher = visitor->pid, .arg = visitor};
    setup.save_report = rc_get_u8(message) ? send_report : NULL;
    if (standing_of(root) != STANDING_OPEN)
        return "rollcall: the overlay takes no jobs now\n";
    visitor->petition = petition_unpack(rc_get_raw(message, message->left), rc_size(root->overlay));
    if (!visitor->petition)
        return "rollcall: the overlay could not read the job's description\n";
    if (!line_take_stdio(visitor->line, setup.stdio))
        return "rollcall: the overlay's root has no descriptors left (ulimit -Hn)\n";
    setup.send_roster = send_roster;
    setup.request = &visitor->petition->request;
    setup.origin = visitor->petition->origin;
    visitor->drive = drive_new(&setup);
    return NULL;
}

/* The client's pipes are let go before it exits, so whoever waits for it finds them ended. */
static void end_job(struct visitor *visitor)
{
    struct drive_setup setup = visitor->drive->setup;
    int status = visitor->drive->status;
    drive_free(visitor->drive);
    visitor->drive = NULL;
    for (int fd = 0; fd < STDIO_COUNT; fd++)
        close(setup.stdio[fd]);
    reply(visitor, status, "", "");
}

static void steer_job(struct drive *drive, enum talk kind, rc_reader *message)
{
    int signal = (int)rc_get_u32(message);
    if (kind == ASK_FORWARD)
        drive_forward(signal, drive);
    else if (kind == ASK_INTERRUPT)
        drive_interrupt(signal, rc_get_u8(message), drive);
}

/* ---- Visitors -------------------------------------------------------------------------------- */

static void take_question(struct visitor *visitor, enum talk kind, rc_reader *message)
{
    if (kind == ASK_RUN) {
        const char *refusal = start_job(visitor, message);
        if (refusal)
            reply(visitor, EXIT_ROLLCALL, "", refusal);
    } else if (kind == ASK_DOWN) {
        visitor->root->going_down |= visitor->awaits_the_end = root_is_kept(visitor->root);
    } else {
        struct question question = {kind, .job = rc_get_u32(message)};
        question.ranks = rc_get_string(message);
        question.signal = (int)rc_get_u32(message);
        if (message->failed || kind < ASK_STATUS || kind > ASK_STACKS)
            reply(visitor, EXIT_ROLLCALL, "", "rollcall: the root could not read the question\n");
        else
            visitor->inquiry = inquiry_start(visitor->root, &question);
    }
}

static void dismiss(struct visitor *visitor)
{
    LIST_REMOVE(visitor, link);
    inquiry_free(visitor->inquiry);
    petition_free(visitor->petition);
    line_free(visitor->line);
    free(visitor);
}

static void serve(struct visitor *visitor)
{
    for (rc_reader message; line_receive(visitor->line, &message); visitor->has_asked = true) {
        enum talk kind = rc_get_u8(&message);
        if (!visitor->has_asked)
            take_question(visitor, kind, &message);
        else if (visitor->drive)
            steer_job(visitor->drive, kind, &message);
    }
    const struct reply *answer = visitor->inquiry ? inquiry_reply(visitor->inquiry) : NULL;
    if (answer) {
        reply(visitor, answer->status, answer->out, answer->err);
        inquiry_free(visitor->inquiry);
        visitor->inquiry = NULL;
    }
    if (visitor->drive && line_is_closed(visitor->line))
        drive_hurry(visitor->drive, false);
    if (visitor->drive && !drive_step(visitor->drive))
        end_job(visitor);
    if (line_is_closed(visitor->line) && !visitor->drive)
        dismiss(visitor);
}

void desk_step(struct desk *desk)
{
    for (struct visitor *visitor = LIST_FIRST(&desk->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        serve(visitor);
    }
}

static void greet(struct visitor *visitor)
{
    const struct root *root = visitor->root;
    const struct request *request = &root->options->request;
    enum standing standing = standing_of(root);
    rc_buf hello = talk_new(TELL_HELLO);
    rc_put_string(&hello, rc_version());
    rc_put_u8(&hello, (uint8_t)standing);
    for (uint32_t i = 0; standing == STANDING_OPEN && i < request->node_count; i++)
        if (!rc_is_lost(root->overlay, request->nodes[i].daemon))
            node_pack(&request->nodes[i], &hello);
    line_send(visitor->line, &hello, NULL);
}

static void admit(struct desk *desk, int fd)
{
    pid_t pid;
    if (!address_is_own(fd, &pid)) {
        close(fd);
        return;
    }
    struct visitor *visitor = rc_must(malloc(sizeof *visitor));
    *visitor =
        (struct visitor){.root = desk->root, .line = line_new(desk->root->base, fd), .pid = pid};
    LIST_INSERT_HEAD(&desk->visitors, visitor, link);
    greet(visitor);
}

static void on_connection(int listener, short what, void *arg)
{
    (void)what;
    struct desk *desk = arg;
    for (int i = 0; i < ACCEPTS_A_TURN; i++) {
        int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && errno != EAGAIN) { /* out of descriptors, and the listener stays readable */
            event_del(desk->listener);
            timer_set(desk->retry, RETRY_MS);
        }
        if (fd < 0)
            return;
        admit(desk, fd);
    }
}

static void on_retry(int fd, short what, void *desk)
{
    (void)fd, (void)what;
    event_add(((struct desk *)desk)->listener, NULL);
}

/* ---- Life ------------------------------------------------------------------------------------ */

struct desk *desk_open(struct root *root, rc_error *error)
{
    int listener = address_listen(root->options->name, error);
    if (listener < 0)
        return NULL;
    struct desk *desk = rc_must(malloc(sizeof *desk));
    *desk = (struct desk){
        .root = root,
        .listener = watch_new(root->base, listener, on_connection, desk),
        .retry = timer_new(root->base, on_retry, desk),
    };
    return desk;
}

void desk_close(struct desk *desk)
{
    watch_close(&desk->listener);
    watch_close(&desk->retry);
    for (struct visitor *visitor = LIST_FIRST(&desk->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        if (!visitor->awaits_the_end)
            dismiss(visitor);
    }
}

void desk_free(struct desk *desk)
{
    if (!desk)
        return;
    desk_close(desk);
    for (struct visitor *visitor = LIST_FIRST(&desk->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        reply(visitor, 0, "", "");
        dismiss(visitor);
    }
    free(desk);
}
