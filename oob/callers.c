/* The listening port. Anyone can dial it, so those who have not finished a handshake are limited in
 * number and in time, and a caller that has not named a daemon of ours makes way first. */
#include <errno.h>

#include "oob/state.h"

#define MAX_STRANGERS 32
#define MAX_CALLERS 1024
#define SWEEP_MS 1000

struct caller {
    TAILQ_ENTRY(caller) siblings;
    struct oob *oob;
    struct meeting *meeting;
    uint32_t age_ms;
};

static struct meeting *remove_caller(struct caller *caller)
{
    struct meeting *meeting = caller->meeting;
    TAILQ_REMOVE(&caller->oob->callers, caller, siblings);
    caller->oob->caller_count--;
    free(caller);
    return meeting;
}

static void on_over(void *owner, int error)
{
    struct meeting *meeting = remove_caller(owner);
    if (error)
        meeting_free(meeting);
    else
        oob_take_link(meeting->oob, meeting);
}

static void on_sweep(void *arg)
{
    struct oob *oob = arg;
    for (struct caller *caller = TAILQ_FIRST(&oob->callers), *next; caller; caller = next) {
        next = TAILQ_NEXT(caller, siblings);
        caller->age_ms += SWEEP_MS;
        if (caller->age_ms > oob->options.connect_timeout_ms + SWEEP_MS)
            meeting_free(remove_caller(caller));
    }
    if (oob->caller_count)
        timer_after(oob->sweep, SWEEP_MS);
}

static void make_room(struct oob *oob)
{
    struct caller *oldest_stranger = NULL;
    size_t strangers = 0;
    struct caller *caller;
    TAILQ_FOREACH (caller, &oob->callers, siblings)
        if (meeting_peer(caller->meeting) == RC_NOBODY && !strangers++)
            oldest_stranger = caller;
    if (strangers >= MAX_STRANGERS)
        meeting_free(remove_caller(oldest_stranger));
    else if (oob->caller_count >= MAX_CALLERS)
        meeting_free(remove_caller(TAILQ_FIRST(&oob->callers)));
}

void oob_adopt(struct oob *oob, struct pipe *pipe, rc_id peer)
{
    make_room(oob);
    rc_id self = oob->options.self;
    struct claim claim = {.from = self, .to = peer};
    if (peer == RC_NOBODY)
        claim = (struct claim){.from = RC_NOBODY, .to = self};
    struct caller *caller = zeroes(1, sizeof *caller);
    caller->oob = oob;
    caller->meeting = meeting_new(oob, pipe, claim, on_over, caller);
    TAILQ_INSERT_TAIL(&oob->callers, caller, siblings);
    if (!oob->caller_count++)
        timer_after(oob->sweep, SWEEP_MS);
}

/* Its first words are read at once, so a burst of our own daemons is not taken for strangers. */
static void on_accepted(void *owner, struct pipe *pipe)
{
    oob_adopt(owner, pipe, RC_NOBODY);
    pipe->ready(pipe->owner, true);
}

void callers_dismiss(struct oob *oob, rc_id peer)
{
    for (struct caller *caller = TAILQ_FIRST(&oob->callers), *next; caller; caller = next) {
        next = TAILQ_NEXT(caller, siblings);
        if (meeting_peer(caller->meeting) == peer && !link_claim(caller->meeting->link).is_probe)
            meeting_free(remove_caller(caller));
    }
}

/* One socket serves both families. */
static struct address where_to_listen(const struct oob *oob, const struct contact *contact)
{
    if (oob->options.loopback_only)
        return contact->addresses[0];
    struct address any = {.family = AF_INET};
    for (size_t i = 0; i < contact->count; i++)
        if (contact->addresses[i].family == AF_INET6)
            any.family = AF_INET6;
    return any;
}

bool callers_listen(struct oob *oob, struct contact *contact, rc_error *error)
{
    const struct oob_options *options = &oob->options;
    struct endpoint at = {.address = where_to_listen(oob, contact)};
    uint32_t ports = 1U + options->high_port - options->low_port;
    for (uint32_t i = 0; i < ports && !oob->listener; i++) {
        /* Daemons that share a host start at different ports. */
        at.port = (uint16_t)(options->low_port + (options->self + i) % ports);
        oob->listener = options->transport->listen(options->transport, oob->commons.base, &at);
        if (!oob->listener && errno != EADDRINUSE)
            break;
    }
    if (!oob->listener && options->low_port)
        return rc_fail(error, "cannot listen on any port in %u-%u: %s", options->low_port,
                       options->high_port, strerror(errno));
    if (!oob->listener)
        return rc_fail(error, "cannot listen: %s", strerror(errno));
    oob->listener->accepted = on_accepted;
    oob->listener->owner = oob;
    oob->sweep = timer_new(oob->commons.base, on_sweep, oob);
    contact->port = at.port;
    return true;
}

void callers_clear(struct oob *oob)
{
    if (oob->listener)
        oob->listener->close(oob->listener);
    for (struct caller *caller = TAILQ_FIRST(&oob->callers), *next; caller; caller = next) {
        next = TAILQ_NEXT(caller, siblings);
        meeting_free(remove_caller(caller));
    }
    timer_free(oob->sweep);
}
