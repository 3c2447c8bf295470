/* Streams on credit.
 *
 * A sender offers the chunks that it has, and the receiver grants offers in turn from a fixed
 * budget for each tag. Credit thus goes only to bytes that exist, so thousands of idle streams hold
 * none of it, and what is in flight is bounded however many there are.
 *
 * Senders that freeze could sit on the whole budget. So when nothing has arrived for a while, the
 * receiver sets their credit aside, and hands back the offers that wait: only the living offer
 * again. */
#include "rml/state.h"

#define BUDGET ((size_t)1 << 20)         /* more falls out of the CPU's cache on its way */
#define MAX_SET_ASIDE ((size_t)12 << 20) /* or a slow path is taken for frozen again and again */
#define BACKLOG ((size_t)512 << 10)
#define FREE_START ((size_t)4 << 10) /* needs no credit, so a short job makes no round trip */
#define CHUNK_OVERHEAD 64

enum {
    CREDIT_OFFER,
    CREDIT_GRANT,
    CREDIT_OFFER_AGAIN
};

/* The sending end of one stream. */
struct outlet {
    rc_id to;
    rc_tag tag;
    struct queue chunks; /* blobs */
    size_t backlog;
    size_t offered; /* how many of the chunks */
    size_t free_left;
};

struct share {
    rc_id sender;
    size_t size;
    size_t set_aside; /* of that size */
};

/* The receiving end of all streams with one tag. */
struct inlet {
    rc_tag tag;
    bool paused;
    struct queue offers;         /* shares */
    struct table granted;        /* shares in flight, by sender */
    size_t in_flight, set_aside; /* the second is part of the first */
    uint32_t idle_ms;
};

static size_t cost(size_t chunk_size)
{
    return chunk_size + CHUNK_OVERHEAD;
}

static void send_credit(struct rml *rml, rc_id to, rc_tag tag, uint8_t kind, size_t size)
{
    rc_buf body = {0};
    rc_put_u8(&body, kind);
    rc_put_u32(&body, (uint32_t)size);
    rml_send(rml, to, SERVICE_CREDIT, tag, rc_buf_bytes(&body));
    rc_buf_free(&body);
}

/* ---- Sending ---- */

static uint64_t outlet_key(rc_id to, rc_tag tag)
{
    return (uint64_t)to << 32 | tag;
}

static void free_outlet(void *item)
{
    struct outlet *outlet = item;
    queue_clear(&outlet->chunks, blob_release);
    free(outlet);
}

static void close_outlet(struct rml *rml, const struct outlet *outlet)
{
    free_outlet(table_take(&rml->outlets, outlet_key(outlet->to, outlet->tag)));
}

static void offer(struct rml *rml, struct outlet *outlet)
{
    if (outlet->offered || !outlet->chunks.count)
        return;
    outlet->offered = outlet->chunks.count;
    send_credit(rml, outlet->to, outlet->tag, CREDIT_OFFER, outlet->backlog);
}

static struct outlet *outlet_of(struct rml *rml, rc_id to, rc_tag tag)
{
    struct outlet *outlet = table_get(&rml->outlets, outlet_key(to, tag));
    if (!outlet) {
        outlet = zeroes(1, sizeof *outlet);
        *outlet = (struct outlet){.to = to, .tag = tag, .free_left = FREE_START};
        table_put(&rml->outlets, outlet_key(to, tag), outlet);
    }
    return outlet;
}

rc_status rml_stream_write(struct rml *rml, rc_id to, rc_tag tag, rc_bytes chunk)
{
    rc_status status = chunk.size > RC_MAX_CHUNK ? RC_TOO_BIG : rml_can_reach(rml, to);
    if (status != RC_OK)
        return status;
    struct outlet *outlet = outlet_of(rml, to, tag);
    if (chunk.size && outlet->backlog >= BACKLOG)
        return rml_refuse(rml);

    if (outlet->chunks.count || (chunk.size && cost(chunk.size) > outlet->free_left)) {
        queue_push(&outlet->chunks, blob_new(chunk));
        outlet->backlog += cost(chunk.size);
        offer(rml, outlet);
        return RC_OK;
    }
    rml_send(rml, to, SERVICE_CHUNK, tag, chunk);
    if (chunk.size)
        outlet->free_left -= cost(chunk.size);
    else
        close_outlet(rml, outlet);
    return RC_OK;
}

static void offer_again(struct rml *rml, struct outlet *outlet)
{
    outlet->offered = 0;
    offer(rml, outlet);
}

static void take_grant(struct rml *rml, struct outlet *outlet)
{
    bool ended = false;
    for (; outlet->offered; outlet->offered--) {
        struct blob *chunk = queue_pop(&outlet->chunks);
        rml_share(rml, outlet->to, SERVICE_CHUNK, outlet->tag, chunk);
        outlet->backlog -= cost(chunk->size);
        ended = !chunk->size;
        blob_release(chunk);
    }
    if (ended && !outlet->chunks.count)
        close_outlet(rml, outlet);
    else
        offer(rml, outlet);
    rml_made_room(rml);
}

/* ---- Receiving ---- */

static void free_inlet(void *item)
{
    struct inlet *inlet = item;
    queue_clear(&inlet->offers, free);
    table_clear(&inlet->granted, free);
    free(inlet);
}

static struct inlet *inlet_of(struct rml *rml, rc_tag tag)
{
    struct inlet *inlet = table_get(&rml->inlets, tag);
    if (!inlet) {
        inlet = zeroes(1, sizeof *inlet);
        inlet->tag = tag;
        table_put(&rml->inlets, tag, inlet);
    }
    return inlet;
}

static void grant(struct rml *rml, struct inlet *inlet, struct share offered)
{
    struct share *share = table_get(&inlet->granted, offered.sender);
    if (!share) {
        share = zeroes(1, sizeof *share);
        table_put(&inlet->granted, offered.sender, share);
    }
    share->size += offered.size;
    inlet->in_flight += offered.size;
    inlet->idle_ms = 0;
    send_credit(rml, offered.sender, inlet->tag, CREDIT_GRANT, offered.size);
}

/* Grants what it can, and frees an inlet that has nothing to remember. */
static void settle(struct rml *rml, struct inlet *inlet)
{
    while (!inlet->paused && inlet->in_flight < BUDGET + inlet->set_aside && inlet->offers.count) {
        struct share *offered = queue_pop(&inlet->offers);
        if (!routes_is_lost(&rml->routes, offered->sender))
            grant(rml, inlet, *offered);
        free(offered);
    }
    if (!inlet->paused && !inlet->in_flight)
        free_inlet(table_take(&rml->inlets, inlet->tag));
}

static void repay(struct rml *rml, struct inlet *inlet, rc_id sender, size_t size)
{
    struct share *share = table_get(&inlet->granted, sender);
    if (!share)
        return;
    size = MIN(size, share->size);
    share->size -= size;
    inlet->in_flight -= size;
    size_t late = MIN(size, share->set_aside);
    share->set_aside -= late;
    inlet->set_aside -= late;
    inlet->idle_ms = 0;
    if (!share->size)
        free(table_take(&inlet->granted, sender));
    settle(rml, inlet);
}

void stream_arrived(struct rml *rml, const rc_message *chunk)
{
    struct inlet *inlet = table_get(&rml->inlets, chunk->tag);
    if (inlet)
        repay(rml, inlet, chunk->from, cost(chunk->bytes.size));
}

static void unblock(struct rml *rml, struct inlet *inlet)
{
    struct share *share;
    TABLE_FOREACH (share, &inlet->granted)
        share->set_aside = share->size;
    inlet->set_aside = inlet->in_flight;
    while ((share = queue_pop(&inlet->offers))) {
        send_credit(rml, share->sender, inlet->tag, CREDIT_OFFER_AGAIN, 0);
        free(share);
    }
}

void stream_tick(struct rml *rml, uint32_t interval_ms)
{
    struct inlet *inlet;
    TABLE_FOREACH (inlet, &rml->inlets) {
        if (inlet->paused || !inlet->offers.count || inlet->set_aside >= MAX_SET_ASIDE)
            continue;
        inlet->idle_ms += interval_ms;
        if (inlet->idle_ms >= DOUBT_PERIODS * rml->period_ms)
            unblock(rml, inlet);
    }
}

void rml_stream_pause(struct rml *rml, rc_tag tag, bool paused)
{
    struct inlet *inlet = inlet_of(rml, tag);
    inlet->paused = paused;
    settle(rml, inlet);
}

/* ---- Both ---- */

void stream_credit(struct rml *rml, const rc_message *message)
{
    rc_reader body = rc_read(message->bytes);
    uint8_t kind = rc_get_u8(&body);
    uint32_t size = rc_get_u32(&body);
    struct outlet *outlet = table_get(&rml->outlets, outlet_key(message->from, message->tag));
    if (kind == CREDIT_GRANT && outlet) {
        take_grant(rml, outlet);
    } else if (kind == CREDIT_OFFER_AGAIN && outlet) {
        offer_again(rml, outlet);
    } else if (kind == CREDIT_OFFER && size) {
        struct inlet *inlet = inlet_of(rml, message->tag);
        struct share *offered = zeroes(1, sizeof *offered);
        *offered = (struct share){.sender = message->from, .size = size};
        queue_push(&inlet->offers, offered);
        settle(rml, inlet);
    }
}

void stream_forget(struct rml *rml, rc_id lost)
{
    const struct outlet *outlet;
    TABLE_FOREACH (outlet, &rml->outlets)
        if (outlet->to == lost)
            close_outlet(rml, outlet);
    struct inlet *inlet;
    TABLE_FOREACH (inlet, &rml->inlets)
        repay(rml, inlet, lost, SIZE_MAX);
}

void stream_clear(struct rml *rml)
{
    table_clear(&rml->outlets, free_outlet);
    table_clear(&rml->inlets, free_inlet);
}
