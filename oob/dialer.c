/* Addresses are dialled a moment apart and stay in the race together, so a dead one costs only that
 * moment. Each keeps a record of how far it got, which is the evidence if no link comes of it. */
#include <errno.h>

#include "oob/state.h"

#define TICK_MS 50 /* also the stagger */
#define NEWS_AFTER_MS 250
#define HEAD_START_MS 1000 /* for an address that has connected, before others are tried */
#define RETRY_FAILED_MS 500
#define RETRY_UNANSWERED_MS 2000 /* from here on the kernel's own retries grow too far apart */
/* A firewall's "prohibited" and a neighbour that ignores ARP give one errno, but the latter takes
 * three seconds. */
#define PROMPT_MS 1500

struct attempt {
    struct dialer *dialer;
    struct candidate candidate;
    rc_attempt *record;
    struct meeting *meeting; /* NULL between tries */
    uint32_t first_ms, changed_ms;
};

struct dialer {
    struct oob *oob;
    struct claim claim;
    const struct dialer_events *events;
    void *owner;
    struct timer *timer;
    uint32_t age_ms;
    bool has_news;
    size_t count, started;
    struct attempt *attempts;
    rc_attempt *records;
};

static void record(struct attempt *attempt, rc_dial outcome, int error)
{
    if (attempt->record->outcome != outcome)
        attempt->dialer->has_news = true;
    attempt->record->outcome = outcome;
    attempt->record->error = MAX(error, 0);
}

static rc_dial explain(const struct attempt *attempt, rc_dial stage, int error)
{
    if (error == ECONNABORTED)
        return RC_DIAL_REFUSED;
    if (stage != RC_DIAL_NO_ANSWER)
        return stage == RC_DIAL_SECURED ? RC_DIAL_CONNECTED : RC_DIAL_STRANGER;
    bool prompt = attempt->dialer->age_ms - attempt->first_ms < PROMPT_MS ||
                  attempt->record->outcome == RC_DIAL_PROHIBITED;
    switch (error) {
    case ECONNREFUSED:
        return attempt->candidate.is_ours ? RC_DIAL_NO_ROUTE : RC_DIAL_REFUSED;
    case EHOSTUNREACH:
        return prompt ? RC_DIAL_PROHIBITED : RC_DIAL_NO_ROUTE;
    case EACCES:
    case EPERM:
        return RC_DIAL_PROHIBITED;
    case ENETUNREACH:
    case ENETDOWN:
    case EHOSTDOWN:
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT:
        return RC_DIAL_NO_ROUTE;
    case ETIMEDOUT:
        return RC_DIAL_NO_ANSWER;
    case ECONNRESET:
    case EPIPE:
    case LINK_HUNG_UP:
        return RC_DIAL_STRANGER;
    default:
        return RC_DIAL_ERROR;
    }
}

static void hang_up(struct attempt *attempt)
{
    meeting_free(attempt->meeting);
    attempt->meeting = NULL;
    attempt->changed_ms = attempt->dialer->age_ms;
}

static void on_over(void *owner, int error)
{
    struct attempt *attempt = owner;
    struct dialer *dialer = attempt->dialer;
    struct meeting *meeting = attempt->meeting;
    if (error) {
        record(attempt, explain(attempt, link_stage(meeting->link), error), error);
        hang_up(attempt);
        return;
    }
    struct pipe_info info = link_inspect(meeting->link);
    record(attempt, RC_DIAL_LINKED, 0);
    attempt->record->round_trip_us = info.round_trip_us;
    attempt->record->packet_size = info.packet_size;
    attempt->meeting = NULL;
    dialer->events->met(dialer->owner, meeting);
}

static void dial(struct attempt *attempt)
{
    struct oob *oob = attempt->dialer->oob;
    hang_up(attempt);
    const struct transport *transport = oob->options.transport;
    struct pipe *pipe = transport->dial(transport, oob->commons.base, &attempt->candidate.endpoint,
                                        &oob->interfaces);
    int error = errno;
    if (pipe)
        attempt->meeting = meeting_new(oob, pipe, attempt->dialer->claim, on_over, attempt);
    else if (error == EHOSTUNREACH) /* from the routing table, not from a firewall */
        record(attempt, RC_DIAL_NO_ROUTE, error);
    else
        record(attempt, explain(attempt, RC_DIAL_NO_ANSWER, error), error);
}

static void tend(struct attempt *attempt)
{
    const struct dialer *dialer = attempt->dialer;
    rc_dial stage = attempt->meeting ? link_stage(attempt->meeting->link) : RC_DIAL_NO_ANSWER;
    uint32_t limit_ms = attempt->meeting ? RETRY_UNANSWERED_MS : RETRY_FAILED_MS;
    if (stage != RC_DIAL_NO_ANSWER) {
        record(attempt, stage, 0);
        attempt->record->packet_size = link_inspect(attempt->meeting->link).packet_size;
        limit_ms = dialer->oob->options.connect_timeout_ms;
    }
    if (dialer->age_ms - attempt->changed_ms < limit_ms)
        return;
    /* Silence after a rejection is a firewall that limits its replies, so that record stays. */
    if (stage == RC_DIAL_NO_ANSWER && attempt->record->outcome >= RC_DIAL_CONNECTED)
        record(attempt, RC_DIAL_NO_ANSWER, 0);
    dial(attempt);
}

static void start_next(struct dialer *dialer)
{
    while (dialer->started < dialer->count) {
        struct attempt *attempt = &dialer->attempts[dialer->started++];
        attempt->first_ms = dialer->age_ms;
        dial(attempt);
        if (attempt->meeting)
            return;
    }
}

static void on_tick(void *arg)
{
    struct dialer *dialer = arg;
    dialer->age_ms += TICK_MS;
    timer_after(dialer->timer, TICK_MS);
    for (size_t i = 0; i < dialer->started; i++)
        tend(&dialer->attempts[i]);
    if (dialer->age_ms >= HEAD_START_MS || !dialer_is_answered(dialer))
        start_next(dialer);

    bool news = dialer->has_news && (dialer->age_ms >= NEWS_AFTER_MS || dialer_has_failed(dialer));
    if (news)
        dialer->has_news = false;
    dialer->events->ticked(dialer->owner, news);
}

static void describe(rc_attempt *record, struct claim claim, const struct candidate *candidate)
{
    const struct endpoint *endpoint = &candidate->endpoint;
    *record = (rc_attempt){
        .from = claim.from, .to = claim.to, .port = endpoint->port, .likely = candidate->likely};
    address_format(&endpoint->address, record->address);
    memcpy(record->interface, endpoint->address.interface, sizeof record->interface);
}

struct dialer *dialer_new(struct oob *oob, struct claim claim, const char *contact,
                          const struct address *preferred, const struct dialer_events *events,
                          void *owner)
{
    struct contact parsed;
    if (!contact_parse(contact, &parsed))
        return NULL;
    struct candidate candidates[MAX_CANDIDATES];
    size_t count = rank_addresses(&parsed, &oob->interfaces, preferred, candidates);

    struct dialer *dialer = zeroes(1, sizeof *dialer);
    *dialer = (struct dialer){.oob = oob,
                              .claim = claim,
                              .events = events,
                              .owner = owner,
                              .timer = timer_new(oob->commons.base, on_tick, dialer),
                              .has_news = true,
                              .count = count,
                              .attempts = zeroes(count, sizeof *dialer->attempts),
                              .records = zeroes(count, sizeof *dialer->records)};
    for (size_t i = 0; i < count; i++) {
        describe(&dialer->records[i], claim, &candidates[i]);
        dialer->attempts[i] = (struct attempt){
            .dialer = dialer, .candidate = candidates[i], .record = &dialer->records[i]};
    }
    start_next(dialer);
    timer_after(dialer->timer, TICK_MS);
    return dialer;
}

void dialer_free(struct dialer *dialer)
{
    if (!dialer)
        return;
    for (size_t i = 0; i < dialer->started; i++)
        meeting_free(dialer->attempts[i].meeting);
    timer_free(dialer->timer);
    free(dialer->attempts);
    free(dialer->records);
    free(dialer);
}

const rc_attempt *dialer_attempts(const struct dialer *dialer, size_t *count)
{
    *count = dialer->count;
    return dialer->records;
}

uint32_t dialer_age_ms(const struct dialer *dialer)
{
    return dialer->age_ms;
}

bool dialer_is_answered(const struct dialer *dialer)
{
    for (size_t i = 0; i < dialer->started; i++) {
        const struct meeting *meeting = dialer->attempts[i].meeting;
        if (meeting && link_inspect(meeting->link).answers)
            return true;
    }
    return false;
}

bool dialer_is_refused(const struct dialer *dialer)
{
    for (size_t i = 0; i < dialer->count; i++)
        if (dialer->records[i].likely && dialer->records[i].error != ECONNREFUSED)
            return false;
    return dialer->count > 0;
}

bool dialer_has_failed(const struct dialer *dialer)
{
    return attempts_have_failed(dialer->records, dialer->count);
}

bool attempts_have_failed(const rc_attempt *attempts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (attempts[i].outcome == RC_DIAL_NO_ANSWER || attempts[i].outcome >= RC_DIAL_STRANGER)
            return false;
    return true;
}
