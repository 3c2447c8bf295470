#include "stage.h"

#include "../keeper/litter.h"
#include "../loop.h"
#include "porter.h"

#include <errno.h>
#include <event2/buffer.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SOCKET_BUFFER (1 << 20)  /* or the two processes take turns within every piece */
#define REMOVAL_PATIENCE_MS 5000 /* after that the porter is left to finish by itself */

static void send_news(const struct stage *stage, rc_buf *news)
{
    if (!stage->dropped)
        post_send(stage->agent->post, RC_ROOT, world_tag(stage->id, LANE_NEWS), news);
    rc_buf_free(news);
}

static void send_trouble(const struct stage *stage, const char *text)
{
    rc_buf news = news_new(NEWS_FAILURE);
    failure_pack(&(struct failure){.kind = FAILURE_SYSTEM, .rank = NO_RANK, .text = text}, &news);
    send_news(stage, &news);
}

/* ---- The end --------------------------------------------------------------------------------- */

static void stage_free(struct stage *stage)
{
    LIST_REMOVE(stage, link);
    if (stage->writable)
        event_free(stage->writable);
    watch_close(&stage->readable);
    event_free(stage->deadline);
    evbuffer_free(stage->backlog);
    rc_buf_free(&stage->last_words);
    free(stage->files.refuge);
    free(stage->files.directory);
    free(stage);
}

static void on_deadline(int fd, short what, void *stage)
{
    (void)fd, (void)what;
    stage_free(stage);
}

static void drop(struct stage *stage)
{
    if (stage->dropped)
        return;
    stage->dropped = true;
    event_del(stage->writable);
    shutdown(event_get_fd(stage->readable), SHUT_WR);
    timer_set(stage->deadline, REMOVAL_PATIENCE_MS);
}

void stage_drop_all(struct agent *agent)
{
    struct stage *stage;
    LIST_FOREACH (stage, &agent->stages, link)
        drop(stage);
}

static void bury(struct stage *stage)
{
    int status = 0;
    waitpid(stage->porter, &status, 0);
    pids_remove(&stage->agent->keepers.pids, stage->porter);
    if (status)
        litter_remove_directory(stage->files.directory);
    rc_put_u8(&stage->last_words, '\0');
    const char *words = (const char *)stage->last_words.data;
    send_trouble(stage, *words ? words : "the process that keeps the preloaded files was killed");
    stage_free(stage);
}

/* ---- Talking to the porter ------------------------------------------------------------------- */

static void on_readable(int fd, short what, void *arg)
{
    (void)what;
    struct stage *stage = arg;
    uint8_t bytes[sizeof(rc_error)];
    ssize_t size = read(fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i]) {
            rc_put_u8(&stage->last_words, bytes[i]);
            continue;
        }
        rc_buf news = news_new(NEWS_RECEIPT);
        send_news(stage, &news);
    }
    if (!size || (size < 0 && errno != EAGAIN && errno != EINTR))
        bury(stage);
}

static void on_writable(int fd, short what, void *arg)
{
    (void)what;
    struct stage *stage = arg;
    bool porter_listens = evbuffer_write(stage->backlog, fd) >= 0 || errno == EAGAIN;
    if (porter_listens && evbuffer_get_length(stage->backlog))
        event_add(stage->writable, NULL);
}

static void pass_on(struct stage *stage, rc_bytes piece)
{
    if (evbuffer_add(stage->backlog, &piece.size, sizeof piece.size) ||
        evbuffer_add(stage->backlog, piece.data, piece.size))
        rc_must(NULL);
    on_writable(event_get_fd(stage->writable), EV_WRITE, stage);
}

/* ---- The beginning --------------------------------------------------------------------------- */

static bool start_porter(struct stage *stage)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    struct event_base *base = stage->agent->base;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    evutil_make_socket_nonblocking(ends[0]);
    stage->readable = watch_new(base, ends[0], on_readable, stage);
    stage->writable = rc_must(event_new(base, ends[0], EV_WRITE, on_writable, stage));

    stage->porter = family_fork();
    if (!stage->porter)
        porter_process(ends[1], &stage->files);
    int cause = errno;
    close(ends[1]);
    errno = cause;
    return stage->porter > 0;
}

static void stage_start(struct agent *agent, uint32_t id, rc_reader *order)
{
    struct stage *stage = rc_must(malloc(sizeof *stage));
    *stage = (struct stage){
        .agent = agent,
        .id = id,
        .files = {.directory = litter_name_directory(), .stamp = time(NULL) - 2},
        .deadline = timer_new(agent->base, on_deadline, stage),
        .backlog = rc_must(evbuffer_new()),
    };
    stage->nonce = rc_get_u64(order);
    stage->files.refuge =
        rc_format("%s/rollcall-results.%016" PRIx64, litter_temporary_directory(), random_u64());
    stage->has_programs = rc_get_u8(order);
    stage->is_workplace = rc_get_u8(order);
    LIST_INSERT_HEAD(&agent->stages, stage, link);
    if (start_porter(stage)) {
        pids_add(&agent->keepers.pids, stage->porter);
        return;
    }
    rc_error error;
    rc_fail(&error, "cannot preload: %s", describe_errno(errno));
    send_trouble(stage, error.text);
    stage_free(stage);
}

void stage_order(struct agent *agent, enum order kind, uint32_t id, rc_reader *order)
{
    struct stage *stage;
    LIST_FOREACH (stage, &agent->stages, link)
        if (stage->id == id)
            break;
    if (kind == ORDER_STAGE)
        stage_start(agent, id, order);
    else if (stage && kind == ORDER_PIECE)
        pass_on(stage, rc_get_raw(order, order->left));
    else if (stage)
        drop(stage);
}

/* ---- For the ranks --------------------------------------------------------------------------- */

const struct stage *stage_of_job(const struct agent *agent, uint64_t nonce)
{
    const struct stage *stage;
    LIST_FOREACH (stage, &agent->stages, link)
        if (stage->nonce == nonce)
            break;
    return stage;
}
