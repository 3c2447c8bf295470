#include "agent.h"

#include "../inspect/cleaning.h"
#include "../inspect/stacks.h"
#include "../pmix/host.h"
#include "../stage/stage.h"
#include "crew.h"

#include <stdlib.h>

struct crew *agent_find(const struct agent *agent, uint32_t world)
{
    struct crew *crew;
    LIST_FOREACH (crew, &agent->crews, link)
        if (crew->plan->world == world)
            break;
    return crew;
}

struct crew *agent_find_job(const struct agent *agent, uint64_t nonce)
{
    struct crew *crew;
    LIST_FOREACH (crew, &agent->crews, link)
        if (crew->plan->nonce == nonce)
            break;
    return crew;
}

static void answer_survey(struct agent *agent, uint32_t world, rc_bytes question)
{
    rc_buf answer = {0}, news = news_new(NEWS_SURVEY);
    place_answer(question, &answer);
    rc_put_raw(&news, answer.data, answer.size);
    post_send(agent->post, RC_ROOT, world_tag(world, LANE_NEWS), &news);
    rc_buf_free(&answer);
}

static void on_order(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct agent *agent = arg;
    rc_reader reader = rc_read(message->bytes);
    enum order kind = rc_get_u8(&reader);
    uint32_t world = rc_get_u32(&reader);
    struct crew *crew = agent_find(agent, world);
    if (agent->retiring || reader.failed)
        return;
    switch (kind) {
    case ORDER_SURVEY:
        answer_survey(agent, world, rc_get_raw(&reader, reader.left));
        break;
    case ORDER_START:
        crew_start(agent, rc_get_raw(&reader, reader.left));
        break;
    case ORDER_SIGNAL:
        for (int signal = (int)rc_get_u32(&reader); crew && reader.left >= sizeof(uint32_t);)
            crew_signal(crew, rc_get_u32(&reader), signal);
        break;
    case ORDER_END:
        if (crew)
            crew_end(crew, rc_get_u32(&reader));
        break;
    case ORDER_STAGE:
    case ORDER_PIECE:
    case ORDER_UNSTAGE:
        stage_order(agent, kind, world, &reader);
        break;
    case ORDER_CENSUS:
        census_answer(agent, world);
        break;
    case ORDER_STACKS:
        stacks_take(agent, world, &reader);
        break;
    case ORDER_CLEAN:
        cleaning_answer(agent, world, &reader);
        break;
    case ORDER_FETCH:
        pmix_serve_fetch(agent, crew, message->from, &reader);
        break;
    }
}

struct agent *agent_new(struct event_base *base, rc_overlay *overlay, struct rlimit files)
{
    struct agent *agent = rc_must(malloc(sizeof *agent));
    *agent = (struct agent){.base = base, .overlay = overlay, .files = files};
    agent->post = post_new(overlay);
    rc_listen(overlay, TAG_ORDERS, on_order, agent);
    return agent;
}

void agent_event(struct agent *agent, const rc_event *event)
{
    post_event(agent->post, event);
    struct crew *crew;
    if (event->kind == RC_EVENT_WRITABLE)
        LIST_FOREACH (crew, &agent->crews, link)
            crew_writable(crew);
}

void agent_retire(struct agent *agent, bool at_once)
{
    agent->retiring = true;
    stacks_stop(agent);
    struct crew *crew;
    LIST_FOREACH (crew, &agent->crews, link)
        crew_abandon(crew, at_once);
    stage_drop_all(agent);
}

bool agent_is_idle(const struct agent *agent)
{
    return LIST_EMPTY(&agent->crews) && LIST_EMPTY(&agent->stages);
}

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    pmix_stop(agent);
    post_free(agent->post);
    keepers_clear(&agent->keepers);
    free(agent);
}
