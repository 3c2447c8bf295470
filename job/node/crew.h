/* A world's ranks on one node, from the order to start them until their output has been sent.
 * A crew frees itself then. */
#ifndef JOB_NODE_CREW_H
#define JOB_NODE_CREW_H

#include "../attendance.h"
#include "../failure.h"
#include "../plan.h"
#include "agent.h"

struct rank {
    struct crew *crew;
    uint32_t number; /* in its world */
    pid_t pid;       /* 0 until it has started */
    bool ended;
    bool in_mpi; /* between MPI_Init and MPI_Finalize */
    bool aborted;
    uint32_t meetings; /* see attendance.h */
    struct event *pmi_socket;
};

struct crew {
    LIST_ENTRY(crew) link;
    struct agent *agent;
    struct plan *plan;
    uint32_t node; /* ours, in the plan */
    rc_group *group;
    char *directory; /* for the MPI library's files; made only if it asks */
    bool has_directory;

    struct rank *ranks;
    uint32_t count, started;
    struct binding *bindings;

    struct keeper *keeper;
    struct output *outputs[OUTPUT_LANES];
    struct feed *feed;
    struct pmi1 *pmi1;
    struct chart *chart; /* once a rank has asked for it */
    struct event *gate;  /* where PMIx clients connect */
    uint16_t gate_port;
    struct event *attendance_timer;
    bool ending, abandoned;
};

void crew_start(struct agent *agent, rc_bytes bytes); /* of a plan */
void crew_signal(struct crew *crew, uint32_t rank, int signal);
void crew_end(struct crew *crew, uint32_t grace_ms);
void crew_abandon(struct crew *crew, bool at_once); /* ends it, and tells the root nothing more */
void crew_writable(struct crew *crew);

bool crew_make_directory(struct crew *crew, rc_error *error); /* while it has a keeper */

struct rank *crew_find(struct crew *crew, uint32_t number); /* NULL if it is not one of these */

static inline uint32_t rank_local(const struct rank *rank)
{
    return (uint32_t)(rank - rank->crew->ranks);
}

static inline const char *crew_host(const struct crew *crew)
{
    return crew->plan->request.nodes[crew->node].host.name;
}

#endif
