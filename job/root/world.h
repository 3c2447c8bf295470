/* What the files of job/root/ share: a job, and the root's view of each of its worlds. */
#ifndef JOB_ROOT_WORLD_H
#define JOB_ROOT_WORLD_H

#include "../attendance.h"
#include "../environment.h"
#include "job.h"

#define NO_NODE UINT32_MAX

struct job {
    struct job_setup setup;
    rc_overlay *overlay;
    struct post *post;
    uint64_t nonce;
    uint32_t *node_of; /* for each daemon, or NO_NODE */
    uint32_t *slots;   /* for each node: how many ranks it is meant for */
    uint32_t universe;

    struct survey *survey;   /* until it is answered */
    struct preload *preload; /* or NULL */
    struct roster *roster;   /* NULL until the first world starts */
    LIST_HEAD(, world) worlds;
    uint32_t spawns;
    struct names *names;
    LIST_HEAD(, meeting) meetings;
    struct env avoided_addresses;
    bool ending;
    bool silence_reviewed; /* no daemon has gone silent or been lost since we last looked */
};

/* A node's part in a world. It is over when its DONE has come, and the streams that names ended. */
struct part {
    bool over, done, started;
    uint8_t lanes, ended_lanes;
    uint64_t received[OUTPUT_LANES];
};

struct world {
    LIST_ENTRY(world) link;
    struct job *job;
    uint32_t id;
    uint32_t spawn; /* as in struct failure */
    rc_buf plan;    /* as it was sent */
    struct map *map;
    rc_group *group;
    struct part *parts; /* for each node */
    uint32_t unfinished, unstarted;
    struct input *input;
    bool paused[OUTPUT_LANES];

    struct attendance attendance;
    uint32_t absent_node;

    /* The question that spawned it, until that is answered. */
    rc_id asker;
    uint32_t ticket;
};

/* Takes the plan's map. Returns NULL, having failed the job, if it cannot be sent. */
struct world *world_start(struct job *job, struct plan *plan);
void world_order(struct world *world, rc_buf *order);
void world_throttle(struct world *world);
void world_free(struct world *world);

/* For a node that is lost, and has a part that is not over. It may free the world. */
void world_lose(struct world *world, uint32_t node);

struct world *job_find_world(const struct job *job, uint32_t id); /* or NULL */

/* Rollcall's own failure, which ends the job. */
void job_trouble(struct job *job, const char *format, ...) RC_PRINTF(2);

static inline const struct node *job_node(const struct job *job, uint32_t node)
{
    return &job->setup.request->nodes[node];
}

#endif
