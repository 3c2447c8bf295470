/* Where each rank runs: on which node (mapping), under which number (ranking), and on which CPUs
 * (binding). Nothing here sends a message.
 *
 *   root                                      each node
 *   place_needs_survey(), place_ask()    ->   place_answer()
 *   place_map(), place_pack()            ->   place_unpack(), place_bind()
 */
#ifndef JOB_PLACE_H
#define JOB_PLACE_H

#include "request.h"

#include <sched.h>
#include <stdio.h>

/* ---- The survey ------------------------------------------------------------------------------ */

/* Whether the map depends on the nodes' hardware. It does not with plain -N, with slots that were
 * given, or with -n on one node. If not, a dry run needs no daemon. */
bool place_needs_survey(const struct request *request);

/* One question for all nodes, and this machine's answer to it. A failure travels in the answer. */
void place_ask(const struct request *request, rc_buf *question);
void place_answer(rc_bytes question, rc_buf *answer);

/* ---- The map --------------------------------------------------------------------------------- */

struct place {
    uint32_t node;       /* in request.nodes */
    uint32_t app;        /* in request.apps. An app's ranks are consecutive */
    uint32_t local_rank; /* a node's ranks are numbered from 0, in the order of their ranks */
};

struct map {
    struct place *ranks;
    uint32_t size;
    uint32_t *local_sizes; /* for each node; some may be 0 */
    uint32_t node_count;
    uint32_t universe; /* the slots that are known of, and at least `size` */
    struct bind_rule *rule;
};

/* `answers` has one for each of request.nodes, or is NULL if no survey is needed. Returns NULL if
 * the ranks do not fit. */
struct map *place_map(const struct request *request, const rc_bytes *answers, rc_error *error);
void place_free(struct map *map);

/* Returns the ranks in the order of their nodes, in an array that the caller frees. */
uint32_t *place_ranks_by_node(const struct map *map);

/* The whole map with its rule for binding, the same for every node, so one broadcast will do. It
 * takes 12 bytes for each run of ranks on a node. Unpacking returns NULL for a malformed one. */
void place_pack(const struct map *map, rc_buf *buf);
struct map *place_unpack(rc_reader *reader);

/* Prints the table for --dry-run. `answers` is as for place_map(). Fails as binding would. */
bool place_print(FILE *out, const struct request *request, const struct map *map,
                 const rc_bytes *answers, rc_error *error);

/* ---- Binding --------------------------------------------------------------------------------- */

struct binding {
    cpu_set_t *cpus; /* for sched_setaffinity(), or NULL if the rank is not bound */
    size_t cpus_size;
    char *text; /* "bound to package 0, cores 2-3 (CPUs 2-3,18-19)", or "not bound" */
};

/* On a node: works out the CPUs of its ranks, within those that the calling thread may use. Returns
 * one binding for each local rank, or NULL. The error does not name the host.
 *
 * With request.report_bindings, each rank gets the line "rollcall: rank R on HOST: TEXT". */
struct binding *place_bind(const struct map *map, uint32_t node, rc_error *error);
void place_free_bindings(struct binding *bindings, uint32_t count);

#endif
