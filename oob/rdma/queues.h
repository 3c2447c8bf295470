/* What one connection has on its device: a queue pair, a completion queue and registered memory,
 * sized to what the device and the limit on locked memory allow. */
#ifndef OOB_RDMA_QUEUES_H
#define OOB_RDMA_QUEUES_H

#include "oob/rdma/state.h"

#define MIN_DEPTH 4
#define MAX_DEPTH 16

struct queues {
    struct rdma *rdma;
    struct rdma_cm_id *id; /* must outlive them, since it holds the protection domain */
    struct ibv_comp_channel *channel;
    struct ibv_cq *completions;
    struct ibv_mr *region;
    uint32_t depth; /* of each queue */

    /* The parts of the region. */
    uint8_t *slots;   /* for the messages that arrive: `depth` of them */
    uint8_t *headers; /* a byte for each message that is on its way out */
    uint8_t *ring;    /* the bytes that are to go */
    uint32_t slot_size, ring_size;
};

/* Fails with errno, which is ENOMEM if too little memory can be locked. Clear them even then. */
bool queues_open(struct queues *queues, struct rdma *rdma, struct rdma_cm_id *id);
void queues_clear(struct queues *queues); /* keeps errno */

#endif
