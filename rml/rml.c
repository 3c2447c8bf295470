/* The way in: what arrives is passed on, or handed to the file that deals with it. */
#include "rml/state.h"

#define MAX_PERIOD_MS 1000
#define PERIODS_IN_TIMEOUT 5
#define HURRIED_TICK_MS 100
#define MAX_REASON 1000

struct rml *rml_new(const struct rml_options *options, const struct rml_host *host, void *arg)
{
    struct rml *rml = zeroes(1, sizeof *rml);
    rml->options = *options;
    rml->host = host;
    rml->arg = arg;
    rml->self = options->self;
    rml->routes.tree = options->tree;
    rml->period_ms = MIN(MAX_PERIOD_MS, options->heartbeat_timeout_ms / PERIODS_IN_TIMEOUT);
    rml->uplink.parent = RC_NOBODY;
    return rml;
}

void rml_free(struct rml *rml)
{
    if (!rml)
        return;
    stream_clear(rml);
    post_clear(rml);
    queue_clear(&rml->to_self, frame_release);
    table_clear(&rml->neighbours, free);
    table_clear(&rml->suspects, free);
    queue_clear(&rml->losses, free);
    routes_clear(&rml->routes);
    free(rml);
}

rc_id rml_self(const struct rml *rml)
{
    return rml->self;
}

const struct routes *rml_routes(const struct rml *rml)
{
    return &rml->routes;
}

rc_status rml_can_reach(const struct rml *rml, rc_id to)
{
    if (rml->ended)
        return RC_ENDED;
    if (to >= rml->routes.tree.size)
        return RC_INVALID;
    return routes_is_lost(&rml->routes, to) ? RC_LOST : RC_OK;
}

rc_status rml_refuse(struct rml *rml)
{
    rml->refused_a_send = true;
    return RC_FULL;
}

void rml_made_room(struct rml *rml)
{
    if (rml->refused_a_send)
        rml->host->writable(rml->arg);
    rml->refused_a_send = false;
}

/* A frame never goes back where it came from, so daemons that disagree on the routes for a moment
 * drop it and do not circle it. The sender's poll finds out. */
static void pass_on(struct rml *rml, struct frame *frame, rc_id came_from)
{
    rc_id to = frame->header.to;
    if (rml_can_reach(rml, to) != RC_OK)
        return;
    rc_id hop = routes_way_down(&rml->routes, rml->self, to);
    const struct neighbour *next = neighbour_find(rml, hop == RC_NOBODY ? rml->uplink.parent : hop);
    if (!next || !next->linked || next->id == came_from)
        return;
    /* Polls for a stopped daemon would pile up for as long as it is stopped. */
    if (frame->header.type != FRAME_POLL || !neighbour_is_silent(rml, next))
        rml->host->send(rml->arg, next->id, frame);
}

void rml_route(struct rml *rml, struct frame *frame)
{
    if (frame->header.to != rml->self) {
        pass_on(rml, frame, RC_NOBODY);
        return;
    }
    queue_push(&rml->to_self, frame_hold(frame));
    rml->host->wake(rml->arg);
}

static void arrive(struct rml *rml, const struct frame *frame)
{
    if (rml_can_reach(rml, frame->header.from) == RC_OK)
        post_receive(rml, frame);
}

void rml_run(struct rml *rml)
{
    for (size_t waiting = rml->to_self.count; waiting; waiting--) {
        struct frame *frame = queue_pop(&rml->to_self);
        arrive(rml, frame);
        frame_release(frame);
    }
}

void rml_dispatch(struct rml *rml, enum service service, const rc_message *message)
{
    if (service == SERVICE_CHUNK)
        stream_arrived(rml, message);

    if (service == SERVICE_CREDIT)
        stream_credit(rml, message);
    else if (service == SERVICE_MEMBERSHIP)
        membership_message(rml, message);
    else
        rml->host->deliver(rml->arg, service, message);
}

static void stop(struct rml *rml, const char *reason, bool alone)
{
    rml->ended = true;
    struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        neighbour_seek(rml, neighbour, false);
    rml->host->ended(rml->arg, reason, alone);
}

void rml_quit(struct rml *rml, const char *reason)
{
    if (!rml->ended)
        stop(rml, reason, true);
}

static void spread_end(struct rml *rml, const char *reason, rc_id came_from)
{
    if (rml->ended)
        return;
    char *cut = rc_must(strndup(reason, MAX_REASON));
    rc_buf body = {0};
    rc_put_string(&body, cut);
    struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        if (neighbour->linked && neighbour->id != came_from)
            neighbour_tell(rml, neighbour->id, FRAME_END, &body);
    stop(rml, cut, false);
    rc_buf_free(&body);
    free(cut);
}

void rml_end(struct rml *rml, const char *reason)
{
    spread_end(rml, reason, RC_NOBODY);
}

void rml_receive(struct rml *rml, rc_id peer, struct frame *frame)
{
    struct neighbour *neighbour = neighbour_find(rml, peer);
    if (!neighbour || rml_can_reach(rml, peer) != RC_OK)
        return;
    neighbour->heard = true;
    neighbour->quiet_ms = 0;

    rc_reader body = frame_body(frame);
    bool from_parent = peer == rml->uplink.parent;
    enum frame_type type = frame->header.type;
    if (type >= FRAME_DATA && frame->header.to == rml->self)
        arrive(rml, frame);
    else if (type >= FRAME_DATA)
        pass_on(rml, frame, peer);
    else if (type == FRAME_END)
        spread_end(rml, rc_get_string(&body), peer);
    else if (type == FRAME_BEAT && from_parent)
        uplink_beat(rml, rc_get_u8(&body));
    else if (type == FRAME_ROUTES && from_parent)
        membership_replay(rml, body);
}

void rml_tick(struct rml *rml, uint32_t interval_ms)
{
    if (rml->ended)
        return;
    neighbours_tick(rml, interval_ms);
    if (rml->self == RC_ROOT)
        judge_tick(rml, interval_ms);
    else
        uplink_tick(rml, interval_ms);
    if (rml->ended)
        return;
    watch_tick(rml);
    stream_tick(rml, interval_ms);
    post_tick(rml, interval_ms);
}

uint32_t rml_tick_ms(const struct rml *rml)
{
    bool settled =
        !rml->sought && !rml->has_to_judge && (rml->self == RC_ROOT || rml_has_uplink(rml));
    return settled ? rml->period_ms : MIN(HURRIED_TICK_MS, rml->period_ms);
}
