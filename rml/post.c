/* Once and in order between two daemons, whatever happens to the links between them.
 *
 * The sender numbers frames and keeps them until they are acknowledged; relays keep nothing. When
 * acknowledgements stop it does not resend, since a slow path would then fill with copies. It sends
 * a poll behind its data. If the poll arrives and the data has not, the data is gone, and only then
 * is it sent again. */
#include "rml/state.h"

#define SEND_WINDOW ((size_t)8 << 20)
#define ACK_AFTER ((size_t)256 << 10)
#define WORTH_BORROWING 4096 /* less is copied, and then goes in one TLS record with its header */
#define FRAME_OVERHEAD 64    /* counted with each frame, so that tiny ones fill a window too */

/* Both directions of one lane. */
struct flow {
    struct queue unacked; /* frames; the first has the number `acked` */
    uint64_t acked;
    size_t unacked_size;
    uint32_t round; /* of resending. Answers to polls from earlier rounds prove nothing */
    uint32_t stalled_ms;

    uint64_t expected;
    size_t owed; /* received, and not yet acknowledged */
    rc_buf partial;
};

struct correspondent {
    rc_id id;
    struct flow messages, bulk;
};

struct poll {
    uint32_t round;
    uint64_t sent; /* how many frames went before it */
};

static size_t cost(const struct frame *frame)
{
    return frame->size + FRAME_OVERHEAD;
}

static struct flow *flow_of(struct rml *rml, rc_id id, enum lane lane)
{
    struct correspondent *correspondent = table_get(&rml->correspondents, id);
    if (!correspondent) {
        correspondent = zeroes(1, sizeof *correspondent);
        correspondent->id = id;
        table_put(&rml->correspondents, id, correspondent);
    }
    return lane == LANE_BULK ? &correspondent->bulk : &correspondent->messages;
}

rc_status rml_room(struct rml *rml, rc_id to)
{
    rc_status status = rml_can_reach(rml, to);
    if (status == RC_OK && flow_of(rml, to, LANE_MESSAGES)->unacked_size >= SEND_WINDOW)
        return rml_refuse(rml);
    return status;
}

/* `lender` holds the bytes, or is NULL. */
static void send_frames(struct rml *rml, rc_id to, enum service service, rc_tag tag, rc_bytes bytes,
                        struct blob *lender)
{
    if (rml_can_reach(rml, to) != RC_OK)
        return;
    enum lane lane = service == SERVICE_CHUNK ? LANE_BULK : LANE_MESSAGES;
    struct flow *flow = flow_of(rml, to, lane);
    struct frame_header header = {FRAME_DATA, lane, rml->self, to};
    rc_reader rest = rc_read(bytes);
    rc_buf head = {0};
    do {
        rc_bytes piece = rc_get_raw(&rest, MIN(rest.left, FRAME_MAX_PAYLOAD));
        head.size = 0;
        rc_put_u64(&head, flow->acked + flow->unacked.count);
        rc_put_u8(&head, (uint8_t)service);
        rc_put_u32(&head, tag);
        rc_put_u32(&head, (uint32_t)rest.left);
        struct frame *frame = lender && piece.size >= WORTH_BORROWING
                                  ? frame_borrow(header, rc_buf_bytes(&head), piece, lender)
                                  : frame_new(header, rc_buf_bytes(&head), piece);
        queue_push(&flow->unacked, frame);
        flow->unacked_size += cost(frame);
        rml_route(rml, frame);
    } while (rest.left);
    rc_buf_free(&head);
}

void rml_send(struct rml *rml, rc_id to, enum service service, rc_tag tag, rc_bytes bytes)
{
    send_frames(rml, to, service, tag, bytes, NULL);
}

void rml_share(struct rml *rml, rc_id to, enum service service, rc_tag tag, struct blob *blob)
{
    send_frames(rml, to, service, tag, blob_bytes(blob), blob);
}

/* A poll travels in the lane that it asks about, and an acknowledgement ahead of everything. */
static void send_control(struct rml *rml, enum frame_type type, rc_id to, enum lane lane,
                         struct poll poll)
{
    struct flow *flow = flow_of(rml, to, lane);
    rc_buf body = {0};
    rc_put_u8(&body, (uint8_t)lane);
    rc_put_u64(&body, flow->expected);
    rc_put_u32(&body, poll.round);
    rc_put_u64(&body, poll.sent);
    if (type == FRAME_ACK)
        flow->owed = 0;
    struct frame_header header = {type, type == FRAME_ACK ? LANE_URGENT : lane, rml->self, to};
    struct frame *frame = frame_new(header, rc_buf_bytes(&body), NO_BYTES);
    rml_route(rml, frame);
    frame_release(frame);
    rc_buf_free(&body);
}

static void take_data(struct rml *rml, const struct frame *frame)
{
    rc_reader body = frame_body(frame);
    uint64_t number = rc_get_u64(&body);
    enum service service = rc_get_u8(&body);
    rc_message message = {.from = frame->header.from, .tag = rc_get_u32(&body)};
    uint32_t to_come = rc_get_u32(&body);
    message.bytes = frame->lender ? frame->lent : get_rest(&body);
    struct flow *flow = flow_of(rml, message.from, frame->header.lane);
    if (body.failed || service >= SERVICES || number != flow->expected)
        return;

    flow->expected++;
    flow->owed += cost(frame);
    if (flow->owed >= ACK_AFTER)
        send_control(rml, FRAME_ACK, message.from, frame->header.lane, (struct poll){0});

    if (to_come || flow->partial.size) {
        rc_buf_room(&flow->partial, message.bytes.size + to_come);
        rc_put_raw(&flow->partial, message.bytes.data, message.bytes.size);
        message.bytes = rc_buf_bytes(&flow->partial);
    }
    if (to_come)
        return;
    rc_buf whole = flow->partial; /* the delivery may end this flow */
    flow->partial = (rc_buf){0};
    if (!whole.failed)
        rml_dispatch(rml, service, &message);
    rc_buf_free(&whole);
}

static void take_ack(struct rml *rml, struct flow *flow, uint64_t received, struct poll poll)
{
    for (; flow->acked < received && flow->unacked.count; flow->acked++) {
        struct frame *frame = queue_pop(&flow->unacked);
        flow->unacked_size -= cost(frame);
        flow->stalled_ms = 0;
        frame_release(frame);
    }
    if (poll.round == flow->round && flow->acked < poll.sent) {
        flow->round++;
        for (size_t i = 0; i < flow->unacked.count; i++)
            rml_route(rml, queue_at(&flow->unacked, i));
    }
    if (!flow->unacked.count)
        queue_clear(&flow->unacked, NULL);
    if (flow->unacked_size < SEND_WINDOW / 2)
        rml_made_room(rml);
}

void post_receive(struct rml *rml, const struct frame *frame)
{
    if (frame->header.type == FRAME_DATA) {
        take_data(rml, frame);
        return;
    }
    rc_reader body = frame_body(frame);
    enum lane lane = rc_get_u8(&body) == LANE_BULK ? LANE_BULK : LANE_MESSAGES;
    uint64_t received = rc_get_u64(&body);
    struct poll poll = {.round = rc_get_u32(&body)};
    poll.sent = rc_get_u64(&body);
    if (frame->header.type == FRAME_POLL)
        send_control(rml, FRAME_ACK, frame->header.from, lane, poll);
    else
        take_ack(rml, flow_of(rml, frame->header.from, lane), received, poll);
}

static void tend(struct rml *rml, rc_id id, enum lane lane, uint32_t interval_ms)
{
    struct flow *flow = flow_of(rml, id, lane);
    if (flow->owed)
        send_control(rml, FRAME_ACK, id, lane, (struct poll){0});
    if (!flow->unacked.count)
        return;
    flow->stalled_ms += interval_ms;
    if (flow->stalled_ms >= DOUBT_PERIODS * rml->period_ms) {
        flow->stalled_ms = 0;
        send_control(rml, FRAME_POLL, id, lane,
                     (struct poll){flow->round, flow->acked + flow->unacked.count});
    }
}

void post_tick(struct rml *rml, uint32_t interval_ms)
{
    const struct correspondent *correspondent;
    TABLE_FOREACH (correspondent, &rml->correspondents) {
        tend(rml, correspondent->id, LANE_MESSAGES, interval_ms);
        tend(rml, correspondent->id, LANE_BULK, interval_ms);
    }
}

void post_poll(struct rml *rml)
{
    post_tick(rml, DOUBT_PERIODS * rml->period_ms);
}

static void free_correspondent(void *item)
{
    struct correspondent *correspondent = item;
    if (!correspondent)
        return;
    queue_clear(&correspondent->messages.unacked, frame_release);
    queue_clear(&correspondent->bulk.unacked, frame_release);
    rc_buf_free(&correspondent->messages.partial);
    rc_buf_free(&correspondent->bulk.partial);
    free(correspondent);
}

void post_forget(struct rml *rml, rc_id lost)
{
    free_correspondent(table_take(&rml->correspondents, lost));
}

void post_clear(struct rml *rml)
{
    table_clear(&rml->correspondents, free_correspondent);
}
