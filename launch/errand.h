/* What starter.c, which decides whom to start and when, shares with errand.c, which sees one login
 * through. */
#ifndef LAUNCH_ERRAND_H
#define LAUNCH_ERRAND_H

#include <sys/queue.h>

#include "launch/cause.h"
#include "launch/login.h"
#include "launch/starter.h"

enum recruit_state {
    RECRUIT_HELD, /* for someone below to start */
    RECRUIT_QUEUED,
    RECRUIT_TAKEN, /* this daemon has logged in to it, or has given up */
};

/* A host of this daemon's subtree. */
struct recruit {
    rc_id id;
    rc_host host;
    enum recruit_state state;
    bool alone;     /* it is handed no subtree */
    bool own_login; /* it is not to share an srun again */
    uint32_t retries, drops, welcomed_at_last_drop;
    uint32_t not_before_ms; /* once set, the host is this daemon's own to start */

    struct errand *errand;
    struct greeting *greeting; /* once it has greeted */
    uint32_t login_ms;
};

/* One login, for one host or, under Slurm, for many. */
struct errand {
    LIST_ENTRY(errand) siblings;
    struct starter *starter;
    struct login *login;
    struct queue recruits; /* none once it is abandoned */
    size_t greeted;
    uint32_t began_ms, age_ms;
    bool is_slow;
    struct table introduced; /* parents whose contact all its daemons have had */
};

struct starter {
    rc_overlay *overlay;
    struct table recruits;
    struct queue queue;
    LIST_HEAD(, errand) errands;
    uint32_t now_ms;
    uint32_t slowest_ms; /* of the logins that worked, this daemon's own included */
    uint32_t welcomed;
    bool dismissed;
};

/* errand.c */
bool errand_start(struct starter *starter, const struct queue *recruits); /* false with errno */
bool errand_is_waiting(const struct errand *errand);
void errand_tick(struct errand *errand, uint32_t interval_ms);
void errand_abandon(struct errand *errand);
void errand_free(struct errand *errand);

/* starter.c */
struct recruit *starter_recruit(const struct starter *starter, rc_id id);
void starter_enqueue(struct starter *starter, struct recruit *recruit);
void starter_enqueue_children(struct starter *starter, const struct recruit *recruit);
void starter_advance(struct starter *starter);

void starter_failed(struct starter *starter, struct recruit *recruit, struct login_failure failure);

#endif
