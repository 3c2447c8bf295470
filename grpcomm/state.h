/* What the files of grpcomm/ share. Nothing outside includes this. */
#ifndef GRPCOMM_STATE_H
#define GRPCOMM_STATE_H

#include <sys/queue.h>

#include "grpcomm/grpcomm.h"
#include "wire/basics.h"

/* Each message but a request starts with its sender's epoch. */
enum {
    TAG_REQUEST, /* to the root: a cast to number */
    TAG_CAST,    /* down: serial, cast */
    TAG_ACK,     /* up: the serial that a whole subtree has */
    TAG_PART,    /* up: what a subtree has for a collective */
};

#define EVERY_GENERATION UINT64_MAX /* in a verdict that ends all of a group's collectives */

/* Names one collective. */
struct key {
    uint64_t group;
    uint64_t generation;
};

/* A user's broadcast, or the root's verdict on a collective. */
struct cast {
    rc_id origin;
    rc_bytes members;
    bool is_verdict;
    rc_tag tag;     /* of a broadcast */
    struct key key; /* of a verdict */
    rc_bytes bytes;
};

struct rc_group {
    LIST_ENTRY(rc_group) siblings;
    struct grpcomm *grpcomm; /* NULL once that is freed */
    struct key next;
    rc_buf members; /* runs of ids: first, count */
};

struct grpcomm {
    struct rml *rml;
    const struct routes *routes;
    rc_id self;
    const struct grpcomm_host *host;
    rc_overlay *overlay;
    void *arg;

    struct ids children;
    struct queue early; /* messages of an epoch that this daemon has not reached */
    rc_group *everyone;
    LIST_HEAD(, rc_group) groups;

    /* broadcast.c */
    struct queue flights; /* casts that some child has not acknowledged, oldest first */
    size_t flights_size;
    uint64_t last_serial;
    struct queue requests; /* at the root: blobs that wait for room */
    size_t own_size;       /* of this daemon's broadcasts that have not come back */
    bool refused;

    /* reduce.c */
    TAILQ_HEAD(, call) calls;
    TAILQ_HEAD(, round) rounds;
    TAILQ_HEAD(, early_verdict) early_verdicts;
    struct queue held_parts; /* at the root: blobs, while there is no room for a verdict */
};

/* grpcomm.c */
void key_pack(struct key key, rc_buf *buf);
struct key key_unpack(rc_reader *reader);
bool key_equal(struct key a, struct key b);
rc_buf grpcomm_begin(const struct grpcomm *grpcomm); /* a message of this epoch */
void grpcomm_send(struct grpcomm *grpcomm, rc_id to, rc_tag tag, const rc_buf *message);

/* group.c */
rc_group *group_of_everyone(struct grpcomm *grpcomm);
bool members_have(rc_bytes members, rc_id id);
uint32_t members_sources(const struct grpcomm *grpcomm, rc_bytes members);
struct ids members_lost(const struct grpcomm *grpcomm, rc_bytes members, uint32_t since_epoch,
                        uint32_t until_epoch);

/* broadcast.c */
void broadcast_take_request(struct grpcomm *grpcomm, rc_bytes cast);
void broadcast_take_cast(struct grpcomm *grpcomm, rc_reader message);
void broadcast_take_ack(struct grpcomm *grpcomm, rc_reader message);
void broadcast_verdict(struct grpcomm *grpcomm, const struct cast *verdict);
bool broadcast_has_room(const struct grpcomm *grpcomm);
bool broadcast_is_decided(const struct grpcomm *grpcomm, struct key key);
void broadcast_restart(struct grpcomm *grpcomm);
void broadcast_clear(struct grpcomm *grpcomm);

/* reduce.c */
void reduce_take_part(struct grpcomm *grpcomm, rc_id from, rc_reader message);
void reduce_take_held_parts(struct grpcomm *grpcomm);
void reduce_take_verdict(struct grpcomm *grpcomm, const struct cast *verdict, bool is_new);
void reduce_forget_group(struct grpcomm *grpcomm, uint64_t group);
void reduce_cancel(struct grpcomm *grpcomm, uint64_t group);
void reduce_restart(struct grpcomm *grpcomm);
void reduce_clear(struct grpcomm *grpcomm);

#endif
