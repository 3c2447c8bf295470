/* One seeded run: a small world, traffic and faults in it, and the checks. */
#ifndef SIM_SCHEDULE_H
#define SIM_SCHEDULE_H

#include "tests/sim/world.h"

#define MAX_DAEMONS 40

/* How much of each thing the schedules met, which shows that the checks had something to check. */
enum tally {
    TALLY_MESSAGES,
    TALLY_CHUNKS,
    TALLY_BROADCASTS,
    TALLY_COLLECTIVES,
    TALLY_FAILED_COLLECTIVES,
    TALLY_FULL_QUEUES,
    TALLY_LOSSES,
    TALLY_TIMED_ORPHANS,
    TALLY_SELF_ENDED,
    TALLIES
};

struct outcome {
    rc_error failure; /* "" if all was well */
    uint64_t digest;
    uint64_t tallies[TALLIES];
};

struct outcome schedule_run(uint64_t seed, enum sabotage sabotage, FILE *trace);

/* ---- Between the parts of a schedule ---- */

struct schedule {
    struct world *world;
    uint64_t tallies[TALLIES];
    bool floods;     /* the traffic fills every window */
    uint64_t window; /* in which a round's traffic and faults begin */

    /* Sets of daemons. Any other that is lost or ends was healthy. */
    uint64_t may_be_lost, must_be_lost;
    uint64_t troubled_until; /* after this only deaths and lasting faults delay anything */
    uint64_t last_loss_at;
    uint64_t over_at; /* when the last fault that ends does */

    struct queue owned; /* freed with the schedule */
    struct traffic *traffic;
    struct groups *groups;
};

struct schedule *schedule_of(const struct daemon *daemon);
void *schedule_own(struct schedule *schedule, size_t size);
bool schedule_survives(const struct schedule *schedule, rc_id id);

/* payload.c. What the `number`th thing on a `channel` holds, so that a receiver can check it. */
rc_bytes payload(const struct schedule *schedule, uint64_t channel, uint64_t number, size_t most);
bool bytes_equal(rc_bytes a, rc_bytes b);

/* faults.c */
void faults_plan(struct schedule *schedule);
void faults_plan_blackout(struct schedule *schedule); /* of every link, for less than the timeout */
void faults_plan_firewalls(struct schedule *schedule); /* deaths, and the living refuse too */

/* traffic.c: messages and streams. An `unfinished` function says what is, or returns NULL. */
void traffic_begin(struct schedule *schedule);
void traffic_plan(struct schedule *schedule);
void traffic_deliver(struct daemon *daemon, enum service service, const rc_message *message);
void traffic_writable(struct daemon *daemon);
char *traffic_unfinished(const struct schedule *schedule);

/* groups.c: broadcasts and collectives */
void groups_begin(struct schedule *schedule);
void groups_plan(struct schedule *schedule);
void groups_deliver(struct daemon *daemon, const rc_message *broadcast);
void groups_writable(struct daemon *daemon);
char *groups_unfinished(const struct schedule *schedule);
void groups_end(struct schedule *schedule);

/* collectives.c */
struct series *series_new(struct schedule *schedule, uint64_t members, rc_group **handles);
void series_plan(struct series *series);
char *series_unfinished(const struct series *series);

/* repair.c: the rules of loss and repair */
void repair_lost(struct daemon *root, rc_id id);
void repair_ended(struct daemon *daemon);
char *repair_unfinished(const struct schedule *schedule);

#endif
