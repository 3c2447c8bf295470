#include "oob/rdma/flow.h"

#include <time.h>

#define HEADER_SIZE 1
#define A_RECEIVE UINT64_MAX /* as the id of a request. A send's is the size of its payload */
#define OVERDUE_US 500000

/* Data leaves two credits unspent. One is for giving credits back, without which both ends could
 * wait for ever. The other is for last words to a process that is stopped. */
#define KEPT_FROM_DATA 2
#define KEPT_FROM_CREDITS 1

static uint64_t clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void note_error(struct flow *flow, int error)
{
    if (!flow->error)
        flow->error = error;
}

static struct ibv_sge stretch(const struct flow *flow, const uint8_t *start, uint32_t size)
{
    return (struct ibv_sge){(uintptr_t)start, size, flow->queues.region->lkey};
}

/* ---- Receiving ---- */

static const uint8_t *slot(const struct flow *flow, uint64_t number)
{
    return flow->queues.slots + number % flow->queues.depth * flow->queues.slot_size;
}

static void offer_slot(struct flow *flow, uint64_t number)
{
    struct ibv_sge where = stretch(flow, slot(flow, number), flow->queues.slot_size);
    struct ibv_recv_wr request = {.wr_id = A_RECEIVE, .sg_list = &where, .num_sge = 1};
    note_error(flow, ibv_post_recv(flow->queues.id->qp, &request, &(struct ibv_recv_wr *){0}));
}

static uint32_t left_in_oldest(const struct flow *flow)
{
    return flow->sizes[flow->emptied % flow->queues.depth] - flow->taken;
}

static void recycle_empty_slots(struct flow *flow)
{
    while (flow->emptied < flow->filled && !left_in_oldest(flow)) {
        offer_slot(flow, flow->emptied++);
        flow->taken = 0;
        flow->owed++;
    }
}

static void take_message(struct flow *flow, uint32_t size)
{
    if (size < HEADER_SIZE) {
        note_error(flow, EPROTO);
        return;
    }
    flow->credits += *slot(flow, flow->filled);
    flow->sizes[flow->filled++ % flow->queues.depth] = size - HEADER_SIZE;
}

bool flow_is_readable(const struct flow *flow)
{
    return flow->emptied < flow->filled;
}

size_t flow_read(struct flow *flow, uint8_t *data, size_t size)
{
    size_t count = 0;
    while (count < size && flow_is_readable(flow)) {
        size_t part = MIN(size - count, left_in_oldest(flow));
        if (data)
            memcpy(data + count, slot(flow, flow->emptied) + HEADER_SIZE + flow->taken, part);
        flow->taken += (uint32_t)part;
        count += part;
        recycle_empty_slots(flow);
    }
    return count;
}

/* ---- Sending ---- */

size_t flow_room(const struct flow *flow)
{
    return flow->queues.ring_size - (flow->written - flow->acknowledged);
}

size_t flow_write(struct flow *flow, const uint8_t *data, size_t size)
{
    const struct queues *queues = &flow->queues;
    size_t count = MIN(size, flow_room(flow));
    size_t at = flow->written % queues->ring_size;
    size_t before_end = MIN(count, queues->ring_size - at);
    memcpy(queues->ring + at, data, before_end);
    memcpy(queues->ring, data + before_end, count - before_end);
    flow->written += count;
    return count;
}

static void post(struct flow *flow, struct ibv_send_wr request)
{
    if (flow->requests++ == flow->completions)
        flow->progress_us = clock_us();
    note_error(flow, ibv_post_send(flow->queues.id->qp, &request, &(struct ibv_send_wr *){0}));
}

/* Its payload may be empty. */
static void post_message(struct flow *flow, uint64_t most)
{
    const struct queues *queues = &flow->queues;
    uint32_t at = (uint32_t)(flow->posted % queues->ring_size);
    uint32_t size =
        (uint32_t)MIN(most, MIN(queues->ring_size - at, flow->theirs.slot_size - HEADER_SIZE));
    uint8_t *header = &queues->headers[flow->requests % queues->depth];
    *header = (uint8_t)flow->owed;
    flow->owed = 0;
    flow->credits--;
    flow->posted += size;
    struct ibv_sge parts[] = {stretch(flow, header, HEADER_SIZE),
                              stretch(flow, queues->ring + at, size)};
    post(flow,
         (struct ibv_send_wr){
             .wr_id = size, .sg_list = parts, .num_sge = size ? 2 : 1, .opcode = IBV_WR_SEND});
}

static bool may_post(const struct flow *flow, uint32_t kept)
{
    return !flow->error && flow->theirs.slots && flow->credits > kept &&
           flow->requests - flow->completions < flow->queues.depth;
}

void flow_send(struct flow *flow, bool last)
{
    while (flow->posted < flow->written && may_post(flow, last ? 0 : KEPT_FROM_DATA))
        post_message(flow, flow->written - flow->posted);
    if (flow->owed >= flow->queues.depth / 2 && may_post(flow, KEPT_FROM_CREDITS))
        post_message(flow, 0);
}

/* A write of no bytes needs no slot, no credit and no key, and the other process never sees it. */
void flow_probe(struct flow *flow)
{
    if (!flow->error && flow->theirs.slots && flow->requests == flow->completions)
        post(flow, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE});
}

static void take_acknowledgement(struct flow *flow, uint64_t size)
{
    uint64_t now_us = clock_us();
    if (!flow->completions++)
        flow->round_trip_us = (uint32_t)(now_us - flow->progress_us);
    flow->progress_us = now_us;
    flow->acknowledged += size;
}

bool flow_is_overdue(const struct flow *flow)
{
    return flow->completions < flow->requests && clock_us() - flow->progress_us >= OVERDUE_US;
}

/* ---- Both ---- */

static void take_completion(struct flow *flow, const struct ibv_wc *done)
{
    bool is_receive = done->wr_id == A_RECEIVE;
    if (done->status == IBV_WC_SUCCESS && is_receive)
        take_message(flow, done->byte_len);
    else if (done->status == IBV_WC_SUCCESS)
        take_acknowledgement(flow, done->wr_id);
    else if (done->status == IBV_WC_RETRY_EXC_ERR)
        note_error(flow, ETIMEDOUT);
    else if (done->status != IBV_WC_WR_FLUSH_ERR || !is_receive) /* that has a cause of its own */
        note_error(flow, ECONNRESET);
}

void flow_collect(struct flow *flow)
{
    const struct queues *queues = &flow->queues;
    struct ibv_cq *woken;
    if (!queues->rdma->verbs.ibv_get_cq_event(queues->channel, &woken, &(void *){0})) {
        queues->rdma->verbs.ibv_ack_cq_events(woken, 1);
        /* Before the look, or what finishes just after it would wake nobody. */
        note_error(flow, ibv_req_notify_cq(woken, false));
    }
    struct ibv_wc done[2 * MAX_DEPTH]; /* all that there can be */
    int count = ibv_poll_cq(queues->completions, COUNT_OF(done), done);
    if (count < 0)
        note_error(flow, EIO);
    for (int i = 0; i < count; i++)
        take_completion(flow, &done[i]);
    recycle_empty_slots(flow);
}

bool flow_open(struct flow *flow, struct rdma *rdma, struct rdma_cm_id *id)
{
    if (!queues_open(&flow->queues, rdma, id))
        return false;
    note_error(flow, ibv_req_notify_cq(flow->queues.completions, false));
    for (uint32_t number = 0; number < flow->queues.depth; number++)
        offer_slot(flow, number);
    errno = flow->error;
    return !flow->error;
}

void flow_start(struct flow *flow, struct terms theirs)
{
    flow->theirs = theirs;
    flow->credits += theirs.slots;
}
