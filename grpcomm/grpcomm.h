/* Broadcast and reduce over rml, hop by hop along the tree. Like rml it does no I/O.
 *
 * Repair has one rule: when the routes change, all unfinished work starts again on the new tree.
 * The root repeats the broadcasts that are not yet acknowledged, members repeat their parts, and
 * messages of an older epoch are dropped. */
#ifndef GRPCOMM_GRPCOMM_H
#define GRPCOMM_GRPCOMM_H

#include "rml/rml.h"

struct grpcomm;

struct grpcomm_host {
    void (*deliver)(void *arg, const rc_message *broadcast);
    void (*writable)(void *arg);
};

/* One member's call. A NULL `combine` joins the parts end to end. */
struct contribution {
    rc_bytes part;
    rc_combine_fn *combine;
    bool to_all;
    rc_result_fn *done;
    void *arg;
};

/* `overlay` is only handed to the `done` functions. */
struct grpcomm *grpcomm_new(struct rml *rml, const struct grpcomm_host *host, rc_overlay *overlay,
                            void *arg);
void grpcomm_free(struct grpcomm *grpcomm); /* open calls complete with RC_ENDED */

void grpcomm_receive(struct grpcomm *grpcomm, const rc_message *message); /* SERVICE_GRPCOMM */
void grpcomm_rerouted(struct grpcomm *grpcomm);

rc_group *grpcomm_group(struct grpcomm *grpcomm, uint64_t name, const rc_id *members, size_t count);
rc_status grpcomm_broadcast(struct grpcomm *grpcomm, const rc_group *group, rc_tag tag,
                            rc_bytes bytes);
void grpcomm_cancel(struct grpcomm *grpcomm, const rc_group *group);
rc_status grpcomm_reduce(struct grpcomm *grpcomm, rc_group *group,
                         const struct contribution *contribution);

#endif
