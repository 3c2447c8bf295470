/* All that a node needs to know to start its part of a world. One broadcast carries it. */
#ifndef JOB_PLAN_H
#define JOB_PLAN_H

#include "place.h"

#include <sys/resource.h>

/* Where a job comes from. */
struct origin {
    char **env;
    const char *host;
    const char *directory;  /* "" if it has none that can be named */
    bool terminal;          /* its stdout is one */
    uint16_t rows, columns; /* of that terminal */
    bool debugged;          /* a debugger wants the ranks of the command line held until SIGCONT */
    struct rlimit files;    /* its descriptor limit, before Rollcall raised it */
};

/* A path as the launcher would read it, which the caller frees. */
char *origin_resolve(const struct origin *origin, const char *path);

struct plan {
    uint32_t world;
    uint64_t nonce;         /* random for each job. It keeps names apart on nodes that jobs share */
    uint32_t parent;        /* the world that spawned this one, or 0 */
    uint32_t parent_rank;   /* the rank that asked */
    char **inheritance;     /* "KEY=VALUE" that it left in this world's PMI-1 store, or NULL */
    struct request request; /* without placement, slots and timeout, which are the root's concern */
    struct map *map;
    char **avoided_addresses; /* for MPI, or NULL: see root/addresses.h */
    struct origin origin;     /* with only the variables that are copied */
    rc_buf bytes;             /* that an unpacked plan's strings lie in */
};

/* The bytes begin with the world's id. */
void plan_pack(const struct plan *plan, rc_buf *buf);
struct plan *plan_unpack(rc_bytes bytes); /* NULL if it is malformed */
void plan_free(struct plan *plan);        /* an unpacked one */

/* The parts of a plan. Unpacked strings lie in the reader's bytes. */
void request_pack(const struct request *request, rc_buf *buf);
void request_unpack(rc_reader *reader, struct request *request);
void request_clear(struct request *request); /* an unpacked one */
void origin_pack(const struct origin *origin, char *const *env, rc_buf *buf);
void origin_unpack(rc_reader *reader, struct origin *origin); /* the caller frees its env */

void apps_pack(const struct app *apps, uint32_t count, rc_buf *buf);
struct app *apps_unpack(rc_reader *reader, uint32_t *count); /* directories lie in its bytes */
void apps_free(struct app *apps, uint32_t count);

/* The group of the nodes for which `wanted` is not 0, or of all nodes if it is NULL. */
rc_group *nodes_group(rc_overlay *overlay, uint64_t name, const struct request *request,
                      const uint32_t *wanted);

/* The name by which PMI-1 and PMIx know a world of this plan's job. */
#define WORLD_NAME_SIZE 48
void plan_world_name(const struct plan *plan, uint32_t world, char name[WORLD_NAME_SIZE]);
uint32_t world_from_name(const char *name, uint64_t *nonce); /* 0 for no name of ours */

/* A node's name as others would know it: the launcher's may have been typed as "localhost". */
const char *plan_host(const struct plan *plan, uint32_t node);

#endif
