#include "names.h"

#include "../loop.h"

#include <search.h>
#include <string.h>
#include <sys/queue.h>

struct waiter {
    TAILQ_ENTRY(waiter) link;
    struct listing *listing;
    rc_id from;
    uint32_t ticket;
    struct event *timer;
};

/* It exists while its name is published or waited for. */
struct listing {
    char *name;
    struct names *names;
    bool published, once;
    rc_buf value;
    TAILQ_HEAD(, waiter) waiters;
};

struct names {
    struct event_base *base;
    struct post *post;
    void *tree;
    size_t count;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct listing *)a)->name, ((const struct listing *)b)->name);
}

static struct listing *find_or_add(struct names *names, const char *name)
{
    struct listing **found = tfind(&(struct listing){.name = (char *)name}, &names->tree, by_name);
    if (found || names->count == MAX_NAMES)
        return found ? *found : NULL;
    struct listing *listing = rc_must(malloc(sizeof *listing));
    *listing = (struct listing){.name = rc_must(strdup(name)), .names = names};
    TAILQ_INIT(&listing->waiters);
    rc_must(tsearch(listing, &names->tree, by_name));
    names->count++;
    return listing;
}

static void answer_lookup(struct listing *listing, rc_id from, uint32_t ticket)
{
    rc_bytes value = listing->published ? rc_buf_bytes(&listing->value) : (rc_bytes){0};
    post_answer(listing->names->post, from, ticket, listing->published, value);
    if (listing->once)
        listing->published = false;
}

/* With `all`, those for whom there is nothing are told so. */
static void answer_waiters(struct listing *listing, const struct waiter *only, bool all)
{
    for (struct waiter *waiter = TAILQ_FIRST(&listing->waiters), *next; waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, link);
        if (!all && !listing->published && waiter != only)
            continue;
        answer_lookup(listing, waiter->from, waiter->ticket);
        TAILQ_REMOVE(&listing->waiters, waiter, link);
        event_free(waiter->timer);
        free(waiter);
    }
}

static void free_listing(void *arg)
{
    struct listing *listing = arg;
    answer_waiters(listing, NULL, true);
    rc_buf_free(&listing->value);
    free(listing->name);
    free(listing);
}

static void drop_if_unused(struct listing *listing)
{
    if (listing->published || !TAILQ_EMPTY(&listing->waiters))
        return;
    tdelete(listing, &listing->names->tree, by_name);
    listing->names->count--;
    free_listing(listing);
}

static void on_timeout(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct listing *listing = ((struct waiter *)arg)->listing;
    answer_waiters(listing, arg, false);
    drop_if_unused(listing);
}

static void look_up(struct listing *listing, rc_id from, uint32_t ticket, uint32_t wait_ms)
{
    if (listing->published || !wait_ms) {
        answer_lookup(listing, from, ticket);
        return;
    }
    struct waiter *waiter = rc_must(malloc(sizeof *waiter));
    *waiter = (struct waiter){.listing = listing, .from = from, .ticket = ticket};
    waiter->timer = timer_new(listing->names->base, on_timeout, waiter);
    if (wait_ms != WAIT_FOR_EVER)
        timer_set(waiter->timer, wait_ms);
    TAILQ_INSERT_TAIL(&listing->waiters, waiter, link);
}

static bool publish(struct listing *listing, rc_reader *question)
{
    if (listing->published)
        return false;
    rc_bytes value = rc_get_bytes(question);
    listing->value.size = 0;
    rc_put_raw(&listing->value, value.data, value.size);
    listing->once = rc_get_u8(question);
    listing->published = true;
    answer_waiters(listing, NULL, false);
    return true;
}

static bool unpublish(struct listing *listing)
{
    bool was_published = listing->published;
    listing->published = false;
    return was_published;
}

void names_serve(struct names *names, rc_id from, enum news kind, rc_reader *question)
{
    uint32_t ticket = rc_get_u32(question);
    struct listing *listing = find_or_add(names, rc_get_string(question));
    if (listing && kind == NEWS_LOOKUP) {
        look_up(listing, from, ticket, rc_get_u32(question));
    } else {
        bool ok =
            listing && (kind == NEWS_PUBLISH ? publish(listing, question) : unpublish(listing));
        post_answer(names->post, from, ticket, ok, (rc_bytes){0});
    }
    if (listing)
        drop_if_unused(listing);
}

struct names *names_new(struct event_base *base, struct post *post)
{
    struct names *names = rc_must(malloc(sizeof *names));
    *names = (struct names){.base = base, .post = post};
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    tdestroy(names->tree, free_listing);
    free(names);
}
