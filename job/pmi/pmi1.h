/* PMI-1, the text protocol that MPICH and its relatives speak, for one world's ranks on one node.
 * Bytes go in, and calls come out. Someone else owns the sockets. */
#ifndef JOB_PMI_PMI1_H
#define JOB_PMI_PMI1_H

#include "../place.h"
#include "../protocol.h"

#define PMI1_MAX_LINE 4096
#define PMI1_MAX_VALUE 1024

enum pmi1_step {
    PMI1_JOINED,
    PMI1_AT_BARRIER,
    PMI1_FINALIZED
};

struct spawn;

struct pmi1_host {
    void (*reply)(uint32_t local, const char *line, void *arg);
    void (*step)(uint32_t local, enum pmi1_step step, void *arg);
    void (*abort)(uint32_t local, int code, void *arg);

    /* All local ranks are at the barrier. Gather `puts` from all nodes for pmi1_release(). */
    void (*exchange)(rc_bytes puts, void *arg);

    /* These are answered with pmi1_answer(). `kind` is NEWS_PUBLISH, _LOOKUP or _UNPUBLISH. */
    void (*name)(uint32_t local, enum news kind, const char *service, const char *port, void *arg);
    void (*spawn)(uint32_t local, const struct spawn *spawn, void *arg);

    /* A rank wants hwloc's XML for this node. Answer with pmi1_chart(). It is asked once. */
    void (*chart)(void *arg);
    void *arg;
};

struct pmi1;

/* The map must outlive the engine. `inheritance` is a list of "KEY=VALUE", or NULL. */
struct pmi1 *pmi1_new(const struct pmi1_host *host, const char *world, const struct map *map,
                      uint32_t node, char *const *inheritance);
void pmi1_free(struct pmi1 *pmi);

/* Returns false for bytes that are not PMI-1, after which that rank should be hung up on. */
bool pmi1_feed(struct pmi1 *pmi, uint32_t local, rc_bytes bytes);

/* `gathered` is as rc_allgather() gives it. */
void pmi1_release(struct pmi1 *pmi, bool ok, rc_bytes gathered);

void pmi1_chart(struct pmi1 *pmi, const char *path); /* NULL if there is none */

/* `port` is the result of a look-up. */
void pmi1_answer(struct pmi1 *pmi, uint32_t local, bool ok, rc_bytes port);

#endif
