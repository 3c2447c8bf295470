#include "survey.h"

#include <stdlib.h>

struct survey {
    struct job *job;
    void (*done)(struct job *job, const rc_bytes *answers);
    uint32_t id;
    rc_group *group;
    rc_buf *copies;
    rc_bytes *answers;
    uint32_t missing;
};

static void on_answer(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct survey *survey = arg;
    uint32_t node = survey->job->node_of[message->from];
    rc_reader reader = rc_read(message->bytes);
    if (node == NO_NODE || survey->copies[node].size || rc_get_u8(&reader) != NEWS_SURVEY)
        return;
    rc_put_raw(&survey->copies[node], reader.at, reader.left);
    survey->answers[node] = rc_buf_bytes(&survey->copies[node]);
    if (!--survey->missing)
        survey->done(survey->job, survey->answers);
}

struct survey *survey_start(struct job *job, void (*done)(struct job *job, const rc_bytes *answers))
{
    const struct request *request = job->setup.request;
    uint32_t id = ++job->setup.agent->last_id;
    struct survey *survey = rc_must(malloc(sizeof *survey));
    *survey = (struct survey){
        .job = job,
        .done = done,
        .id = id,
        .group = nodes_group(job->overlay, id, request, NULL),
        .copies = rc_must(calloc(request->node_count, sizeof *survey->copies)),
        .answers = rc_must(calloc(request->node_count, sizeof *survey->answers)),
        .missing = request->node_count,
    };
    rc_listen(job->overlay, world_tag(id, LANE_NEWS), on_answer, survey);
    rc_buf order = order_new(ORDER_SURVEY, id);
    place_ask(request, &order);
    post_broadcast(job->post, survey->group, TAG_ORDERS, &order);
    return survey;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    struct job *job = survey->job;
    rc_listen(job->overlay, world_tag(survey->id, LANE_NEWS), NULL, NULL);
    post_abandon(job->post, survey->group);
    rc_group_free(survey->group);
    for (uint32_t node = 0; node < job->setup.request->node_count; node++)
        rc_buf_free(&survey->copies[node]);
    free(survey->copies);
    free(survey->answers);
    free(survey);
}
