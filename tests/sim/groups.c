/* Groups, and broadcasts to them: every living member sees them once, and all in one order. */
#include <inttypes.h>

#include "tests/sim/schedule.h"

#define GROUPS 3 /* the first is everyone */
#define MAX_BROADCASTS 512

struct speaker {
    struct group *group;
    struct daemon *daemon;
    uint64_t wanted, sent, heard;
    bool full;
    struct alarm speak, retry;
};

struct group {
    rc_tag tag;
    uint64_t members;
    rc_group *handles[MAX_DAEMONS];
    struct series *collectives;

    struct speaker speakers[MAX_DAEMONS];
    struct {
        rc_id from;
        uint64_t number;
    } order[MAX_BROADCASTS]; /* as the first member to get each saw it */
    size_t ordered, seen[MAX_DAEMONS];
};

struct groups {
    struct group at[GROUPS];
};

static rc_bytes contents(const struct speaker *speaker, uint64_t number)
{
    uint64_t channel = scramble(speaker->daemon->id, ~speaker->group->tag);
    return payload(schedule_of(speaker->daemon), channel, number, RC_MAX_CHUNK);
}

static void speak_wanted(void *arg)
{
    struct speaker *speaker = arg;
    struct daemon *daemon = speaker->daemon;
    const struct group *group = speaker->group;
    while (speaker->sent < speaker->wanted && !speaker->full && !daemon->ended) {
        speaker->full = grpcomm_broadcast(daemon->grpcomm, group->handles[daemon->id], group->tag,
                                          contents(speaker, speaker->sent)) == RC_FULL;
        speaker->sent += !speaker->full;
        schedule_of(daemon)->tallies[TALLY_FULL_QUEUES] += speaker->full;
    }
}

static void on_speak(void *arg)
{
    struct speaker *speaker = arg;
    struct clock *clock = &speaker->daemon->world->clock;
    speaker->wanted += 1 + draw(clock, schedule_of(speaker->daemon)->floods ? 50 : 3);
    speak_wanted(speaker);
}

void groups_writable(struct daemon *daemon)
{
    for (size_t i = 0; i < GROUPS; i++) {
        struct speaker *speaker = &schedule_of(daemon)->groups->at[i].speakers[daemon->id];
        if (speaker->full)
            alarm_set(&daemon->world->clock, &speaker->retry, 0);
        speaker->full = false;
    }
}

void groups_deliver(struct daemon *daemon, const rc_message *broadcast)
{
    struct schedule *schedule = schedule_of(daemon);
    struct group *group = &schedule->groups->at[broadcast->tag];
    struct speaker *speaker = &group->speakers[broadcast->from];
    size_t place = group->seen[daemon->id]++;
    if (place == group->ordered) {
        group->order[place].from = broadcast->from;
        group->order[place].number = speaker->heard++;
        group->ordered++;
    }
    schedule->tallies[TALLY_BROADCASTS]++;
    if (!(group->members & BIT(daemon->id)) || speaker->heard > speaker->sent ||
        group->order[place].from != broadcast->from ||
        !bytes_equal(broadcast->bytes, contents(speaker, group->order[place].number)))
        world_fail(daemon->world, "%u got a broadcast from %u to group %u that was not next",
                   daemon->id, broadcast->from, group->tag);
}

static void form(struct schedule *schedule, struct group *group)
{
    struct world *world = schedule->world;
    rc_id ids[MAX_DAEMONS];
    size_t count = 0;
    uint64_t odds = group->tag ? 1 + draw(&world->clock, 4) : 1;
    rc_id founder = (rc_id)draw(&world->clock, world->size);
    for (rc_id id = 0; id < world->size; id++) {
        if (id == founder || one_in(&world->clock, odds)) {
            ids[count++] = id;
            group->members |= BIT(id);
        }
    }
    for (rc_id id = 0; id < world->size; id++) {
        struct daemon *daemon = &world->daemons[id];
        struct speaker *speaker = &group->speakers[id];
        *speaker = (struct speaker){.group = group,
                                    .daemon = daemon,
                                    .speak = {on_speak, speaker, &daemon->process, 0},
                                    .retry = {speak_wanted, speaker, &daemon->process, 0}};
        if (group->tag)
            group->handles[id] = grpcomm_group(daemon->grpcomm, group->tag, ids, count);
    }
    group->collectives = series_new(schedule, group->members, group->handles);
}

void groups_begin(struct schedule *schedule)
{
    schedule->groups = schedule_own(schedule, sizeof *schedule->groups);
    for (rc_tag tag = 0; tag < GROUPS; tag++) {
        schedule->groups->at[tag].tag = tag;
        form(schedule, &schedule->groups->at[tag]);
    }
}

void groups_plan(struct schedule *schedule)
{
    struct world *world = schedule->world;
    struct clock *clock = &world->clock;
    for (uint64_t speeches = draw(clock, schedule->floods ? 2 : 5); speeches; speeches--) {
        struct group *group = &schedule->groups->at[draw(clock, GROUPS)];
        struct speaker *speaker = &group->speakers[draw(clock, world->size)];
        alarm_set(clock, &speaker->speak, draw(clock, schedule->window));
    }
    for (size_t i = 0; i < GROUPS; i++)
        if (i == 0 || one_in(clock, 2))
            series_plan(schedule->groups->at[i].collectives);
}

static char *broadcasts_unfinished(const struct schedule *schedule, const struct group *group)
{
    bool has_listeners = false;
    for (rc_id id = 0; id < schedule->world->size; id++) {
        if (!schedule_survives(schedule, id) || !(group->members & BIT(id)))
            continue;
        has_listeners = true;
        if (group->seen[id] < group->ordered)
            return rc_format("%u got only %zu of %zu broadcasts to group %u", id, group->seen[id],
                             group->ordered, group->tag);
    }
    for (rc_id id = 0; has_listeners && id < schedule->world->size; id++) {
        const struct speaker *speaker = &group->speakers[id];
        if (schedule_survives(schedule, id) && speaker->heard < speaker->wanted)
            return rc_format("group %u got only %" PRIu64 " of %" PRIu64 " broadcasts from %u",
                             group->tag, speaker->heard, speaker->wanted, id);
    }
    return NULL;
}

char *groups_unfinished(const struct schedule *schedule)
{
    char *what = NULL;
    for (size_t i = 0; i < GROUPS && !what; i++) {
        what = broadcasts_unfinished(schedule, &schedule->groups->at[i]);
        what = what ? what : series_unfinished(schedule->groups->at[i].collectives);
    }
    return what;
}

void groups_end(struct schedule *schedule)
{
    for (size_t i = 0; i < GROUPS; i++)
        for (rc_id id = 0; id < schedule->world->size; id++)
            rc_group_free(schedule->groups->at[i].handles[id]);
}
