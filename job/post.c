#include "post.h"

#include "protocol.h"

#include <stdlib.h>
#include <sys/queue.h>

struct letter {
    TAILQ_ENTRY(letter) link;
    rc_id to; /* RC_NOBODY for a broadcast */
    const rc_group *group;
    rc_tag tag;
    rc_buf bytes;
};

struct question {
    TAILQ_ENTRY(question) link;
    struct post *post;
    uint32_t ticket;
    rc_id from; /* RC_NOBODY for a collective, which the library completes */
    const void *owner;
    post_answer_fn *fn; /* NULL once it has run */
    void *arg;
};

struct post {
    rc_overlay *overlay;
    TAILQ_HEAD(, letter) letters;
    TAILQ_HEAD(, question) questions;
    uint32_t last_ticket;
};

/* ---- Letters --------------------------------------------------------------------------------- */

static void drop(struct post *post, struct letter *letter)
{
    TAILQ_REMOVE(&post->letters, letter, link);
    rc_buf_free(&letter->bytes);
    free(letter);
}

static void try_letter(struct post *post, struct letter *letter)
{
    for (struct letter *ahead = TAILQ_FIRST(&post->letters); ahead != letter;
         ahead = TAILQ_NEXT(ahead, link))
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE moves the head
        if (ahead->to == letter->to)
            return;
    rc_bytes bytes = rc_buf_bytes(&letter->bytes);
    rc_status status = letter->to == RC_NOBODY
                           ? rc_broadcast(post->overlay, letter->group, letter->tag, bytes)
                           : rc_send(post->overlay, letter->to, letter->tag, bytes);
    if (status != RC_FULL)
        drop(post, letter);
}

static void submit(struct post *post, rc_id to, const rc_group *group, rc_tag tag, rc_buf *message)
{
    struct letter *letter = rc_must(malloc(sizeof *letter));
    *letter = (struct letter){.to = to, .group = group, .tag = tag, .bytes = *message};
    *message = (rc_buf){0};
    TAILQ_INSERT_TAIL(&post->letters, letter, link);
    try_letter(post, letter);
}

void post_send(struct post *post, rc_id to, rc_tag tag, rc_buf *message)
{
    submit(post, to, NULL, tag, message);
}

bool post_broadcast(struct post *post, const rc_group *group, rc_tag tag, rc_buf *message)
{
    bool fits = rc_buf_bytes(message).size <= RC_MAX_MESSAGE;
    submit(post, RC_NOBODY, group, tag, message);
    return fits;
}

/* ---- Questions ------------------------------------------------------------------------------- */

static struct question *ask(struct post *post, rc_id from, const void *owner, post_answer_fn *fn,
                            void *arg)
{
    struct question *question = rc_must(malloc(sizeof *question));
    *question = (struct question){.post = post,
                                  .ticket = ++post->last_ticket,
                                  .from = from,
                                  .owner = owner,
                                  .fn = fn,
                                  .arg = arg};
    TAILQ_INSERT_TAIL(&post->questions, question, link);
    return question;
}

static void settle(struct post *post, struct question *question, bool ok, rc_bytes answer)
{
    TAILQ_REMOVE(&post->questions, question, link);
    if (question->fn)
        question->fn(ok, answer, question->arg);
    free(question);
}

uint32_t post_expect(struct post *post, rc_id from, const void *owner, post_answer_fn *fn,
                     void *arg)
{
    return ask(post, from, owner, fn, arg)->ticket;
}

void post_answer(struct post *post, rc_id to, uint32_t ticket, bool ok, rc_bytes answer)
{
    bool fits = answer.size < RC_MAX_MESSAGE - sizeof ticket;
    rc_buf message = {0};
    rc_put_u32(&message, ticket);
    rc_put_u8(&message, ok && fits);
    rc_put_raw(&message, answer.data, fits ? answer.size : 0);
    post_send(post, to, TAG_ANSWERS, &message);
}

static void on_answer(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct post *post = arg;
    rc_reader reader = rc_read(message->bytes);
    uint32_t ticket = rc_get_u32(&reader);
    bool ok = rc_get_u8(&reader);
    struct question *question;
    TAILQ_FOREACH (question, &post->questions, link)
        if (question->ticket == ticket && question->from == message->from)
            break;
    if (question)
        settle(post, question, ok, rc_get_raw(&reader, reader.left));
}

static void on_gathered(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay;
    struct question *question = arg;
    bool ok = result->status == RC_OK;
    settle(question->post, question, ok, ok ? result->bytes : (rc_bytes){0});
}

void post_allgather(struct post *post, rc_group *group, rc_bytes part, const void *owner,
                    post_answer_fn *fn, void *arg)
{
    struct question *question = ask(post, RC_NOBODY, owner, fn, arg);
    if (rc_allgather(post->overlay, group, part, on_gathered, question) != RC_OK)
        settle(post, question, false, (rc_bytes){0});
}

/* A callback may ask or settle others, so each search starts afresh. */
static void fail_questions(struct post *post, const void *owner, rc_id from)
{
    for (;;) {
        struct question *question;
        TAILQ_FOREACH (question, &post->questions, link)
            // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): as in try_letter()
            if (question->fn && (owner ? question->owner == owner : question->from == from))
                break;
        if (!question)
            return;
        if (question->from != RC_NOBODY) {
            settle(post, question, false, (rc_bytes){0});
            continue;
        }
        post_answer_fn *fn = question->fn;
        question->fn = NULL;
        fn(false, (rc_bytes){0}, question->arg);
    }
}

/* ---- Life ------------------------------------------------------------------------------------ */

struct post *post_new(rc_overlay *overlay)
{
    struct post *post = rc_must(calloc(1, sizeof *post));
    post->overlay = overlay;
    TAILQ_INIT(&post->letters);
    TAILQ_INIT(&post->questions);
    rc_listen(overlay, TAG_ANSWERS, on_answer, post);
    return post;
}

void post_event(struct post *post, const rc_event *event)
{
    if (event->kind != RC_EVENT_WRITABLE && event->kind != RC_EVENT_LOST)
        return;
    for (struct letter *letter = TAILQ_FIRST(&post->letters), *next; letter; letter = next) {
        next = TAILQ_NEXT(letter, link);
        try_letter(post, letter);
    }
    if (event->kind == RC_EVENT_LOST)
        fail_questions(post, NULL, event->daemon);
}

void post_abandon(struct post *post, const void *owner)
{
    if (!owner)
        return;
    for (struct letter *letter = TAILQ_FIRST(&post->letters), *next; letter; letter = next) {
        next = TAILQ_NEXT(letter, link);
        if (letter->group == owner)
            drop(post, letter);
    }
    fail_questions(post, owner, RC_NOBODY);
}

void post_free(struct post *post)
{
    if (!post)
        return;
    for (struct letter *letter = TAILQ_FIRST(&post->letters), *next; letter; letter = next) {
        next = TAILQ_NEXT(letter, link);
        drop(post, letter);
    }
    free(post);
}
