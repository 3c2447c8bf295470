/* Messages and streams: once, whole and in order, and never more under way than the limits. */
#include <inttypes.h>

#include "tests/sim/schedule.h"

#define MIB ((size_t)1 << 20)
#define STREAM_TAGS 2
#define MESSAGE_TAG STREAM_TAGS
#define TAGS (STREAM_TAGS + 1)

/* Each is a stated limit, plus the last thing that was let in under it. */
#define MAX_UNDELIVERED (8 * MIB + 2 * RC_MAX_CHUNK) /* and one that has partly arrived */
#define ONE_GRANT (MIB / 2 + RC_MAX_CHUNK)
#define MAX_ON_CREDIT (MIB + ONE_GRANT)
#define MAX_ON_OLD_CREDIT (12 * MIB + MAX_ON_CREDIT)

struct route {
    struct daemon *from, *to;
    rc_tag tag;
    uint64_t wanted, sent, received;
    size_t undelivered;
    bool full;
    struct alarm retry;
};

struct burst {
    struct route *route;
    uint64_t count;
    struct alarm alarm;
};

struct reader {
    struct daemon *daemon;
    rc_tag tag;
    bool paused;
    size_t since_pause;
    struct alarm pause, resume;
};

struct traffic {
    struct route *routes[MAX_DAEMONS][MAX_DAEMONS][TAGS];
    struct reader readers[MAX_DAEMONS][STREAM_TAGS];
    struct route *used[256];
    size_t used_count;
};

static rc_bytes contents(const struct route *route, uint64_t number)
{
    uint64_t channel = scramble(route->from->id * MAX_DAEMONS + route->to->id, route->tag);
    return payload(schedule_of(route->from), channel, number, RC_MAX_CHUNK);
}

static rc_status send_one(const struct route *route, rc_bytes bytes)
{
    struct rml *rml = route->from->rml;
    if (route->tag != MESSAGE_TAG)
        return rml_stream_write(rml, route->to->id, route->tag, bytes);
    rc_status status = rml_room(rml, route->to->id);
    if (status == RC_OK)
        rml_send(rml, route->to->id, SERVICE_MESSAGE, route->tag, bytes);
    return status;
}

/* After RC_FULL it waits to be told, so a missing `writable` shows as a deadlock. */
static void send_wanted(void *arg)
{
    struct route *route = arg;
    struct world *world = route->from->world;
    size_t limit =
        route->tag == MESSAGE_TAG ? MAX_UNDELIVERED : ONE_GRANT + MAX_ON_CREDIT + MAX_ON_OLD_CREDIT;
    for (; route->sent < route->wanted && !route->full; route->sent++) {
        rc_bytes bytes = contents(route, route->sent);
        rc_status status = send_one(route, bytes);
        route->full = status == RC_FULL;
        schedule_of(route->from)->tallies[TALLY_FULL_QUEUES] += route->full;
        if (status != RC_OK)
            return;
        route->undelivered += bytes.size;
        if (route->undelivered > limit)
            world_fail(world, "%u holds %zu bytes for %u", route->from->id, route->undelivered,
                       route->to->id);
    }
}

void traffic_writable(struct daemon *daemon)
{
    const struct traffic *traffic = schedule_of(daemon)->traffic;
    for (size_t i = 0; i < traffic->used_count; i++) {
        struct route *route = traffic->used[i];
        if (route->from == daemon && route->full) {
            route->full = false;
            alarm_set(&daemon->world->clock, &route->retry, 0);
        }
    }
}

void traffic_deliver(struct daemon *daemon, enum service service, const rc_message *message)
{
    struct schedule *schedule = schedule_of(daemon);
    struct route *route = schedule->traffic->routes[message->from][daemon->id][message->tag];
    if (!route || route->received == route->sent ||
        (service == SERVICE_MESSAGE) != (route->tag == MESSAGE_TAG) ||
        !bytes_equal(message->bytes, contents(route, route->received))) {
        world_fail(daemon->world, "%u got from %u, with tag %u, what was not next", daemon->id,
                   message->from, message->tag);
        return;
    }
    route->received++;
    route->undelivered -= message->bytes.size;
    schedule->tallies[service == SERVICE_MESSAGE ? TALLY_MESSAGES : TALLY_CHUNKS]++;
    if (service == SERVICE_MESSAGE)
        return;
    struct reader *reader = &schedule->traffic->readers[daemon->id][message->tag];
    reader->since_pause += reader->paused ? message->bytes.size : 0;
    if (reader->since_pause > MAX_ON_CREDIT + MAX_ON_OLD_CREDIT)
        world_fail(daemon->world, "%u got %zu bytes while paused", daemon->id, reader->since_pause);
}

static void set_paused(struct reader *reader, bool paused)
{
    world_trace(reader->daemon->world, "%u %s tag %u", reader->daemon->id,
                paused ? "pauses" : "resumes", reader->tag);
    reader->paused = paused;
    reader->since_pause = 0;
    rml_stream_pause(reader->daemon->rml, reader->tag, paused);
}

static void on_pause(void *arg)
{
    struct reader *reader = arg;
    struct clock *clock = &reader->daemon->world->clock;
    set_paused(reader, true);
    alarm_set(clock, &reader->resume, draw(clock, schedule_of(reader->daemon)->window));
}

static void on_resume(void *arg)
{
    set_paused(arg, false);
}

static void plan_pause(struct schedule *schedule, const struct route *route)
{
    struct clock *clock = &schedule->world->clock;
    struct reader *reader = &schedule->traffic->readers[route->to->id][route->tag];
    if (!reader->daemon)
        *reader = (struct reader){.daemon = route->to,
                                  .tag = route->tag,
                                  .pause = {on_pause, reader, &route->to->process, 0},
                                  .resume = {on_resume, reader, &route->to->process, 0}};
    alarm_set(clock, &reader->pause, draw(clock, schedule->window));
}

static void on_burst(void *arg)
{
    struct burst *burst = arg;
    burst->route->wanted += burst->count;
    send_wanted(burst->route);
}

/* Half of all traffic goes to the root, as in a job. */
static struct route *choose_route(struct schedule *schedule)
{
    struct world *world = schedule->world;
    struct traffic *traffic = schedule->traffic;
    struct daemon *from = &world->daemons[draw(&world->clock, world->size)];
    struct daemon *to = world->daemons;
    if (one_in(&world->clock, 2))
        to += draw(&world->clock, world->size);
    rc_tag tag = (rc_tag)draw(&world->clock, TAGS);
    struct route **route = &traffic->routes[from->id][to->id][tag];
    if (!*route) {
        *route = schedule_own(schedule, sizeof **route);
        **route = (struct route){
            .from = from, .to = to, .tag = tag, .retry = {send_wanted, *route, &from->process, 0}};
        traffic->used[traffic->used_count++] = *route;
    }
    return *route;
}

void traffic_begin(struct schedule *schedule)
{
    schedule->traffic = schedule_own(schedule, sizeof *schedule->traffic);
}

void traffic_plan(struct schedule *schedule)
{
    struct clock *clock = &schedule->world->clock;
    for (uint64_t routes = 1 + draw(clock, schedule->floods ? 3 : 10); routes; routes--) {
        struct route *route = choose_route(schedule);
        if (route->tag != MESSAGE_TAG && one_in(clock, 3))
            plan_pause(schedule, route);
        for (uint64_t bursts = 1 + draw(clock, schedule->floods ? 2 : 5); bursts; bursts--) {
            struct burst *burst = schedule_own(schedule, sizeof *burst);
            *burst = (struct burst){route,
                                    1 + draw(clock, schedule->floods ? 100 : 4),
                                    {on_burst, burst, &route->from->process, 0}};
            alarm_set(clock, &burst->alarm, draw(clock, schedule->window));
        }
    }
}

char *traffic_unfinished(const struct schedule *schedule)
{
    const struct traffic *traffic = schedule->traffic;
    for (size_t i = 0; i < traffic->used_count; i++) {
        const struct route *route = traffic->used[i];
        if (!schedule_survives(schedule, route->from->id))
            continue;
        if (schedule_survives(schedule, route->to->id) && route->received < route->wanted)
            return rc_format("%u got only %" PRIu64 " of %" PRIu64 " from %u with tag %u",
                             route->to->id, route->received, route->wanted, route->from->id,
                             route->tag);
        if (route->full)
            return rc_format("%u was never told that it may write again", route->from->id);
    }
    return NULL;
}
