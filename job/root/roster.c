#include "roster.h"

#include "../inspect/census.h"
#include "../loop.h"

#include <string.h>
#include <sys/param.h>

#define HELD_DELAY_MS 10
#define RUNNING_DELAY_MS 250
#define LONGEST_DELAY_MS 5000

struct roster {
    struct job *job;
    struct event *timer;
    uint32_t delay_ms;
    struct census *census; /* while one is under way */
};

static void put_if_new(rc_buf *list, const char *string, const char **last)
{
    rc_put_string(list, strcmp(string, *last) != 0 ? string : "");
    *last = string;
}

/* With the local launcher, the nodes' names lead nowhere. */
static void hand_over(const struct job *job, const struct rank_entry *ranks, uint32_t size)
{
    const struct job_setup *setup = &job->setup;
    bool all_here = !strcmp(rc_config_get(rc_settings(job->overlay), "launcher"), "local");
    const struct map *map = job_find_world(job, ranks->world)->map;
    const char *host = "", *executable = "";
    rc_buf list = {0};
    rc_put_u32(&list, size);
    for (uint32_t rank = 0; rank < size; rank++) {
        const struct rank_entry *entry = &ranks[rank];
        const char *typed = setup->request->apps[map->ranks[rank].app].argv[0];
        rc_put_u32(&list, entry->state == RANK_EXITED ? 0 : (uint32_t)entry->pid);
        put_if_new(&list, all_here ? setup->origin.host : entry->host, &host);
        put_if_new(&list, *entry->executable ? entry->executable : typed, &executable);
    }
    setup->on_roster(rc_buf_bytes(&list), setup->roster_arg);
    rc_buf_free(&list);
}

static bool are_all_known(const struct rank_entry *ranks, uint32_t size)
{
    for (uint32_t rank = 0; rank < size; rank++)
        if (ranks[rank].state == RANK_STARTING || ranks[rank].state == RANK_UNKNOWN)
            return false;
    return true;
}

static void on_census(void *arg)
{
    struct roster *roster = arg;
    const struct job *job = roster->job;
    size_t count;
    struct rank_entry *ranks = census_ranks(roster->census, job, &count);
    bool is_running = count && !ranks->spawn && !job->ending;
    if (is_running && are_all_known(ranks, job->setup.outcome->size)) {
        hand_over(job, ranks, job->setup.outcome->size);
    } else if (is_running) {
        roster->delay_ms = MIN(2 * roster->delay_ms, LONGEST_DELAY_MS);
        timer_set(roster->timer, roster->delay_ms);
    }
    free(ranks);
    census_free(roster->census);
    roster->census = NULL;
}

static void on_timer(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct roster *roster = arg;
    roster->census = census_start(roster->job->setup.agent, on_census, roster);
}

struct roster *roster_start(struct job *job)
{
    struct roster *roster = rc_must(malloc(sizeof *roster));
    *roster = (struct roster){
        .job = job,
        .timer = timer_new(job->setup.agent->base, on_timer, roster),
        .delay_ms = job->setup.origin.debugged ? HELD_DELAY_MS : RUNNING_DELAY_MS,
    };
    timer_set(roster->timer, roster->delay_ms);
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    census_free(roster->census);
    event_free(roster->timer);
    free(roster);
}
