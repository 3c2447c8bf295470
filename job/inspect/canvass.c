#include "canvass.h"

#include "../loop.h"

#define REVIEW_MS 100

struct canvass {
    rc_overlay *overlay;
    uint32_t id;
    rc_buf *answers;
    uint32_t missing;
    uint64_t deadline;
    struct event *review;
    void (*done)(void *arg);
    void *arg;
};

bool *daemons_out_of_reach(rc_overlay *overlay)
{
    bool *out = rc_must(calloc(rc_size(overlay), sizeof *out));
    for (rc_id id = 1; id < rc_size(overlay); id++) { /* a parent's id is lower */
        const rc_daemon *daemon = rc_describe(overlay, id);
        out[id] = rc_is_lost(overlay, id) || daemon->silent || out[daemon->parent];
    }
    return out;
}

static bool expects_more(const struct canvass *canvass)
{
    bool *out_of_reach = daemons_out_of_reach(canvass->overlay), expects = false;
    for (rc_id id = 0; id < rc_size(canvass->overlay); id++)
        expects |= !canvass->answers[id].size && !out_of_reach[id];
    free(out_of_reach);
    return expects;
}

static void on_review(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct canvass *canvass = arg;
    if (clock_ms() < canvass->deadline && expects_more(canvass)) {
        timer_set(canvass->review, REVIEW_MS);
        return;
    }
    rc_listen(canvass->overlay, world_tag(canvass->id, LANE_NEWS), NULL, NULL);
    canvass->done(canvass->arg);
}

static void on_answer(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct canvass *canvass = arg;
    rc_put_raw(&canvass->answers[message->from], message->bytes.data, message->bytes.size);
    if (!--canvass->missing)
        timer_set(canvass->review, 0);
}

struct canvass *canvass_start(struct agent *agent, enum order kind, rc_bytes question,
                              uint32_t patience_ms, void (*done)(void *arg), void *arg)
{
    struct canvass *canvass = rc_must(malloc(sizeof *canvass));
    *canvass = (struct canvass){
        .overlay = agent->overlay,
        .id = ++agent->last_id,
        .answers = rc_must(calloc(rc_size(agent->overlay), sizeof *canvass->answers)),
        .missing = rc_size(agent->overlay),
        .deadline = clock_ms() + patience_ms,
        .review = timer_new(agent->base, on_review, canvass),
        .done = done,
        .arg = arg,
    };
    rc_listen(agent->overlay, world_tag(canvass->id, LANE_NEWS), on_answer, canvass);
    timer_set(canvass->review, REVIEW_MS);
    rc_buf order = order_new(kind, canvass->id);
    rc_put_raw(&order, question.data, question.size);
    post_broadcast(agent->post, NULL, TAG_ORDERS, &order);
    return canvass;
}

rc_bytes canvass_answer(const struct canvass *canvass, rc_id daemon)
{
    return rc_buf_bytes(&canvass->answers[daemon]);
}

void canvass_free(struct canvass *canvass)
{
    if (!canvass)
        return;
    rc_listen(canvass->overlay, world_tag(canvass->id, LANE_NEWS), NULL, NULL);
    event_free(canvass->review);
    for (rc_id id = 0; id < rc_size(canvass->overlay); id++)
        rc_buf_free(&canvass->answers[id]);
    free(canvass->answers);
    free(canvass);
}

void canvass_reply(struct agent *agent, uint32_t id, rc_buf *answer)
{
    post_send(agent->post, RC_ROOT, world_tag(id, LANE_NEWS), answer);
}
