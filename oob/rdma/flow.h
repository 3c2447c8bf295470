/* Bytes as messages on a queue pair. Each message takes a credit, which stands for a slot that the
 * other end has ready. Its first byte gives credits back, and the rest is the pipe's. */
#ifndef OOB_RDMA_FLOW_H
#define OOB_RDMA_FLOW_H

#include "oob/rdma/queues.h"

/* What an end says of its slots when it dials or accepts. */
struct terms {
    uint32_t slots, slot_size;
};

/* Start with {0}. */
struct flow {
    struct queues queues;
    struct terms theirs; /* zeroes until the connection is made */
    int error;           /* the first that the device gave */

    uint32_t credits, owed;
    uint64_t written, posted, acknowledged; /* bytes */
    uint64_t requests, completions;         /* of the send queue */
    uint64_t progress_us;                   /* when the device last had nothing overdue */
    uint32_t round_trip_us;

    uint64_t filled, emptied; /* slots */
    uint32_t sizes[MAX_DEPTH];
    uint32_t taken; /* of the oldest filled slot's payload */
};

/* Fails like queues_open(). */
bool flow_open(struct flow *flow, struct rdma *rdma, struct rdma_cm_id *id);
void flow_start(struct flow *flow, struct terms theirs);

void flow_collect(struct flow *flow);         /* takes what the device has finished */
void flow_send(struct flow *flow, bool last); /* posts what the credits allow */
void flow_probe(struct flow *flow);           /* asks the other device for an acknowledgement */

/* These only copy, and return how much. To discard, read into NULL. */
size_t flow_read(struct flow *flow, uint8_t *data, size_t size);
size_t flow_write(struct flow *flow, const uint8_t *data, size_t size);

bool flow_is_readable(const struct flow *flow);
size_t flow_room(const struct flow *flow);
bool flow_is_overdue(const struct flow *flow); /* an acknowledgement is */

#endif
