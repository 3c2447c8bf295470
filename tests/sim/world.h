/* A simulated overlay: daemons that run the real rml and grpcomm, and a stand-in for what launch/
 * and oob/ do around them. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include <stdio.h>

#include "grpcomm/grpcomm.h"
#include "tests/sim/clock.h"

/* Only daemons below this can be cut off, so that a set of them fits a word. */
#define SMALL_WORLD 64
#define BIT(id) (UINT64_C(1) << (id))

/* Ways to break the world, to show that the checks notice. */
enum sabotage {
    SABOTAGE_NONE,
    SABOTAGE_RESEND, /* polls vanish, so nothing is ever sent again */
    SABOTAGE_KERNEL, /* no kernel answers for a stopped process */
    SABOTAGE_BYTES,  /* links damage what they carry */
};

struct daemon;

/* What the daemons run. Any of these may be NULL. */
struct program {
    void (*deliver)(struct daemon *daemon, enum service service, const rc_message *message);
    void (*broadcast)(struct daemon *daemon, const rc_message *message);
    void (*writable)(struct daemon *daemon);
    void (*lost)(struct daemon *root, rc_id daemon);
    void (*ended)(struct daemon *daemon);
};

struct setup {
    uint64_t seed;
    struct tree tree;
    uint32_t heartbeat_timeout_ms, connect_timeout_ms;
    uint64_t jitter;       /* a hop takes a microsecond, and up to this much more */
    uint64_t bytes_per_us; /* of a link; 0 for no limit */
    enum sabotage sabotage;
    FILE *trace;
    const struct program *program;
    void *arg;
};

struct load {
    uint64_t frames, bytes;
};

struct daemon {
    struct world *world;
    rc_id id;
    struct process process;
    struct rml *rml;
    struct grpcomm *grpcomm;
    struct table peers;
    struct alarm tick, errands, exit;
    uint32_t tick_ms;
    bool rejects; /* its firewall refuses those who dial it */
    bool ended, ended_alone;
    struct load load; /* sent and received, heartbeats aside */

    /* The root's view of it. */
    enum finding finding;
};

struct world {
    struct setup setup;
    struct clock clock;
    uint32_t size;
    struct daemon *daemons;
    struct queue sockets;
    uint8_t cuts[SMALL_WORLD][SMALL_WORLD];
    uint32_t links_made;
    size_t longest_queue; /* in bytes, on any link */
    uint64_t digest;      /* of every arrival and its time */
    rc_error failure;     /* the first; the world stops there */
};

/* world.c */
struct setup setup_of(const char *routing, uint32_t size); /* with the default timeouts */
struct world *world_new(const struct setup *setup);        /* every daemon dials its parent */
void world_free(struct world *world);
void world_run(struct world *world, uint64_t duration);
void world_trace(const struct world *world, const char *format, ...) RC_PRINTF(2);
void world_fail(struct world *world, const char *format, ...) RC_PRINTF(2);
bool world_failed(const struct world *world);
const struct routes *world_routes(const struct world *world); /* the root's */
bool world_has_lost(const struct world *world, rc_id id);
size_t world_children(const struct world *world, rc_id id);

/* Drops all packets between the two sets. Cuts add up, and a `change` of -1 undoes one. */
void world_cut(struct world *world, uint64_t these, uint64_t those, int change);
bool world_is_cut(const struct world *world, rc_id a, rc_id b);
uint64_t world_latency(struct world *world);

/* daemon.c */
void daemon_start(struct world *world, rc_id id);
void daemon_stop(struct daemon *daemon);
void daemon_continue(struct daemon *daemon);
void daemon_kill(struct daemon *daemon);
bool daemon_is_alive(const struct daemon *daemon);    /* neither ended nor dead */
bool daemon_is_attached(const struct daemon *daemon); /* to the parent that the root gives it */
void daemon_clear(struct daemon *daemon);

/* socket.c. What is in flight vanishes, and each end notices in its own time. */
void daemon_reset_link(struct daemon *daemon, rc_id peer, uint64_t notice_within);

#endif
