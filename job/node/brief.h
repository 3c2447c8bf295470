/* What it takes to start a world's ranks on this node: all that a keeper knows of a crew. */
#ifndef JOB_NODE_BRIEF_H
#define JOB_NODE_BRIEF_H

#include "../environment.h"
#include "../plan.h"

struct brief {
    const rc_config *config; /* the overlay's, so the same for every world */
    struct plan *plan;
    uint32_t node, count;
    uint32_t *ranks; /* their numbers in the world */
    struct binding *bindings;
    char *directory; /* for the MPI library's files; made only if it asks */
    uint16_t gate_port;

    char *stage; /* where the preloaded files are, or NULL */
    bool stage_has_programs, stage_is_workplace;

    /* The default variables for the app that is being started. */
    const struct app *defaults_of;
    struct env defaults;
};

/* Both take a struct brief. */
void brief_pack(const void *arg, rc_buf *buf);

/* For the keeper's copy, which owns all that it points to but the config. */
bool brief_renew(void *arg, rc_reader *packed);

/* The numbers of a node's ranks, by local rank, which the caller frees. */
uint32_t *ranks_on(const struct map *map, uint32_t node);

#endif
