#include "news.h"

#include "../io/output.h"
#include "../keeper/keeper.h"
#include "../loop.h"
#include "../pmi/spawn.h"

#include <stdarg.h>

/* Attendance matters only to a job that is stuck, so a short one need not send it at all. */
#define ATTENDANCE_DELAY_MS 250

static void send_news(struct crew *crew, rc_buf *news)
{
    if (rc_buf_bytes(news).size > RC_MAX_MESSAGE)
        tell_trouble(crew, "a rank made a request of more than %zu MiB", RC_MAX_MESSAGE >> 20);
    else if (!crew->abandoned)
        post_send(crew->agent->post, RC_ROOT, world_tag(crew->plan->world, LANE_NEWS), news);
    rc_buf_free(news);
}

void tell(struct crew *crew, enum news kind)
{
    rc_buf news = news_new(kind);
    send_news(crew, &news);
}

void tell_notice(struct crew *crew, const char *topic, const char *text)
{
    rc_buf news = news_new(NEWS_NOTICE);
    rc_put_string(&news, topic);
    rc_put_string(&news, text);
    send_news(crew, &news);
}

static void send_failure(struct crew *crew, const struct failure *failure)
{
    rc_buf news = news_new(NEWS_FAILURE);
    failure_pack(failure, &news);
    send_news(crew, &news);
}

void tell_failure(struct rank *rank, enum failure_kind kind, int code, const char *text)
{
    struct crew *crew = rank->crew;
    if (crew->ending || rank->aborted)
        return;
    struct failure failure = {
        .kind = kind, .rank = rank->number, .pid = rank->pid, .code = code, .text = text};
    if (crew->plan->request.keep_going && failure_is_survivable(&failure))
        for (int lane = 0; lane < OUTPUT_LANES; lane++)
            failure.written[lane] = output_catch_up(crew->outputs[lane], rank_local(rank));
    send_failure(crew, &failure);
}

void tell_trouble(struct crew *crew, const char *format, ...)
{
    rc_error error;
    va_list args;
    va_start(args, format);
    vsnprintf(error.text, sizeof error.text, format, args);
    va_end(args);
    send_failure(crew,
                 &(struct failure){.kind = FAILURE_SYSTEM, .rank = NO_RANK, .text = error.text});
}

void tell_keeper_died(struct crew *crew)
{
    send_failure(crew, &(struct failure){.kind = FAILURE_KEEPER_DIED, .rank = NO_RANK});
}

/* ---- Attendance ------------------------------------------------------------------------------ */

static rc_buf attendance_news(const struct crew *crew, enum news kind)
{
    struct attendance total = NO_ATTENDANCE;
    for (const struct rank *rank = crew->ranks; rank < crew->ranks + crew->count; rank++) {
        struct attendance one = NO_ATTENDANCE;
        if (rank->ended)
            one = (struct attendance){0, rank->number, rank->meetings, rank->pid};
        else if (rank->in_mpi)
            one.awaited = rank->meetings;
        attendance_merge(&total, one);
    }
    rc_buf news = news_new(kind);
    attendance_pack(&total, &news);
    return news;
}

void tell_attendance(int fd, short what, void *crew)
{
    (void)fd, (void)what;
    rc_buf news = attendance_news(crew, NEWS_ATTENDANCE);
    send_news(crew, &news);
}

void tell_done(struct crew *crew, uint8_t lanes)
{
    rc_buf news = attendance_news(crew, NEWS_DONE);
    rc_put_u8(&news, lanes);
    send_news(crew, &news);
}

static void attendance_changed(struct crew *crew)
{
    if (!evtimer_pending(crew->attendance_timer, NULL))
        timer_set(crew->attendance_timer, ATTENDANCE_DELAY_MS);
}

void rank_joined(struct rank *rank)
{
    rank->in_mpi = true;
    if (rank->crew->keeper)
        keeper_expect_litter(rank->crew->keeper);
}

void rank_came_to_meeting(struct rank *rank)
{
    rank->meetings++;
    attendance_changed(rank->crew);
}

void rank_finalized(struct rank *rank)
{
    rank->in_mpi = false;
}

void rank_aborted(struct rank *rank, int code, const char *why)
{
    tell_failure(rank, FAILURE_ABORTED, code, why);
    rank->aborted = true;
}

void rank_ended(struct rank *rank)
{
    rank->ended = true;
    attendance_changed(rank->crew);
}

/* ---- Questions ------------------------------------------------------------------------------- */

static rc_buf question(struct crew *crew, enum news kind, post_answer_fn *fn, void *arg)
{
    rc_buf news = news_new(kind);
    rc_put_u32(&news, post_expect(crew->agent->post, RC_ROOT, crew, fn, arg));
    return news;
}

void ask_publish(struct crew *crew, const char *name, rc_bytes value, bool once, post_answer_fn *fn,
                 void *arg)
{
    rc_buf news = question(crew, NEWS_PUBLISH, fn, arg);
    rc_put_string(&news, name);
    rc_put_bytes(&news, value);
    rc_put_u8(&news, once);
    send_news(crew, &news);
}

void ask_lookup(struct crew *crew, const char *name, uint32_t wait_ms, post_answer_fn *fn,
                void *arg)
{
    rc_buf news = question(crew, NEWS_LOOKUP, fn, arg);
    rc_put_string(&news, name);
    rc_put_u32(&news, wait_ms);
    send_news(crew, &news);
}

void ask_unpublish(struct crew *crew, const char *name, post_answer_fn *fn, void *arg)
{
    rc_buf news = question(crew, NEWS_UNPUBLISH, fn, arg);
    rc_put_string(&news, name);
    send_news(crew, &news);
}

void ask_meeting(struct crew *crew, rc_bytes members, rc_bytes data, post_answer_fn *fn, void *arg)
{
    rc_buf news = question(crew, NEWS_MEETING, fn, arg);
    rc_put_bytes(&news, members);
    rc_put_bytes(&news, data);
    send_news(crew, &news);
}

void ask_describe(struct crew *crew, uint32_t world, post_answer_fn *fn, void *arg)
{
    rc_buf news = question(crew, NEWS_DESCRIBE, fn, arg);
    rc_put_u32(&news, world);
    send_news(crew, &news);
}

void ask_spawn(struct rank *rank, const struct spawn *spawn, post_answer_fn *fn, void *arg)
{
    rc_buf news = question(rank->crew, NEWS_SPAWN, fn, arg);
    spawn_pack(spawn, rank->number, &news);
    send_news(rank->crew, &news);
}
