/* The daemons next to this one: their links, heartbeats, and what shows that one is gone. */
#include "rml/state.h"

/* A refused connection may be a firewall's word, so the other side gets time to dial instead. It
 * gets little after it closed the link itself, and most if we never had a link to compare with.
 * That time runs from the first death above it, so a chain of dead daemons costs it once. */
#define GRACE_HUNG_UP_MS 200
#define GRACE_RESET_MS 1000
#define GRACE_STRANGER_MS 2500

struct neighbour *neighbour_find(const struct rml *rml, rc_id id)
{
    return table_get(&rml->neighbours, id);
}

struct neighbour *neighbour_get(struct rml *rml, rc_id id)
{
    struct neighbour *neighbour = neighbour_find(rml, id);
    if (!neighbour) {
        neighbour = zeroes(1, sizeof *neighbour);
        neighbour->id = id;
        table_put(&rml->neighbours, id, neighbour);
    }
    return neighbour;
}

void neighbour_forget(struct rml *rml, rc_id id)
{
    struct neighbour *neighbour = table_take(&rml->neighbours, id);
    if (!neighbour)
        return;
    neighbour_seek(rml, neighbour, false);
    if (neighbour->linked)
        rml->host->drop(rml->arg, id);
    free(neighbour);
}

void neighbour_seek(struct rml *rml, struct neighbour *neighbour, bool wanted)
{
    if (neighbour->seeking == wanted)
        return;
    neighbour->seeking = wanted;
    neighbour->doubted = neighbour->doubted || wanted;
    rml->sought = wanted ? rml->sought + 1 : rml->sought - 1;
    neighbour->refused = false;
    rml->host->seek(rml->arg, neighbour->id, wanted);
    rml->host->wake(rml->arg);
}

void neighbour_tell(struct rml *rml, rc_id id, enum frame_type type, const rc_buf *body)
{
    struct frame *frame = frame_new((struct frame_header){type, LANE_URGENT, rml->self, id},
                                    rc_buf_bytes(body), NO_BYTES);
    rml->host->send(rml->arg, id, frame);
    frame_release(frame);
}

bool neighbour_is_out_of_reach(const struct rml *rml, const struct neighbour *neighbour)
{
    bool quiet = neighbour->quiet_ms >= DOUBT_PERIODS * rml->period_ms;
    if (!neighbour->linked || (quiet && neighbour->seeking))
        return true;
    /* While a kernel acknowledges, another link would reach the same stopped process. And to hear
     * from it again is not enough: after an outage, each direction waits for its own next retry. */
    return (quiet || neighbour->doubted) && !rml->host->answers(rml->arg, neighbour->id);
}

bool neighbour_is_silent(const struct rml *rml, const struct neighbour *neighbour)
{
    return neighbour->quiet_ms >= SILENT_PERIODS * rml->period_ms;
}

static bool seems_gone(const struct neighbour *neighbour)
{
    return !neighbour->linked &&
           (neighbour->refused || (neighbour->hung_up && neighbour->channel_ended));
}

bool neighbour_is_gone(const struct neighbour *neighbour)
{
    if (!neighbour->was_linked)
        return neighbour->absent_ms >= GRACE_HUNG_UP_MS &&
               neighbour->head_start_ms + neighbour->absent_ms >= GRACE_STRANGER_MS;
    return neighbour->absent_ms >= (neighbour->hung_up ? GRACE_HUNG_UP_MS : GRACE_RESET_MS);
}

void neighbours_beat(struct rml *rml)
{
    rml->since_beat_ms = 0;
    rc_buf body = {0};
    rc_put_u8(&body, rml->uplink.adrift_ms > 0);
    const struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        if (neighbour->linked)
            neighbour_tell(rml, neighbour->id, FRAME_BEAT, &body);
    rc_buf_free(&body);
}

void neighbours_tick(struct rml *rml, uint32_t interval_ms)
{
    rml->since_beat_ms += interval_ms;
    if (rml->since_beat_ms >= rml->period_ms)
        neighbours_beat(rml);
    struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours) {
        if (!neighbour->heard && neighbour->quiet_ms < UINT32_MAX - interval_ms)
            neighbour->quiet_ms += interval_ms;
        neighbour->heard = false;
        neighbour->absent_ms = seems_gone(neighbour) ? neighbour->absent_ms + interval_ms : 0;
    }
}

void rml_linked(struct rml *rml, rc_id peer)
{
    if (rml->ended || peer >= rml->routes.tree.size) {
        rml->host->drop(rml->arg, peer);
        return;
    }
    struct neighbour *neighbour = neighbour_get(rml, peer);
    neighbour_seek(rml, neighbour, false);
    neighbour->linked = neighbour->was_linked = neighbour->heard = true;
    neighbour->hung_up = neighbour->doubted = false;
    neighbour->quiet_ms = neighbour->absent_ms = 0;
    if (peer < rml->self)
        uplink_linked(rml, peer);
    else
        watch_linked(rml, neighbour);
    post_poll(rml);
}

void rml_unlinked(struct rml *rml, rc_id peer, bool hung_up)
{
    struct neighbour *neighbour = neighbour_find(rml, peer);
    if (!neighbour)
        return;
    neighbour->linked = neighbour->refused = false;
    neighbour->hung_up = hung_up;
    if (!rml->ended && (neighbour->watched || peer == rml->uplink.parent))
        neighbour_seek(rml, neighbour, true);
    else
        neighbour_forget(rml, peer);
}

void rml_refused(struct rml *rml, rc_id peer)
{
    struct neighbour *neighbour = neighbour_find(rml, peer);
    if (neighbour && !neighbour->may_refuse)
        neighbour->refused = true;
}

void rml_channel_ended(struct rml *rml, rc_id peer)
{
    struct neighbour *neighbour = neighbour_find(rml, peer);
    if (neighbour)
        neighbour->channel_ended = true;
}

bool rml_is_linked(const struct rml *rml, rc_id peer)
{
    const struct neighbour *neighbour = neighbour_find(rml, peer);
    return neighbour && neighbour->linked;
}

bool rml_has_listeners_below(const struct rml *rml)
{
    const struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        if (neighbour->watched && neighbour->linked && !neighbour_is_silent(rml, neighbour))
            return true;
    return false;
}
