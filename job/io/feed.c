#include "feed.h"

#include "../loop.h"
#include "spool.h"

#include <errno.h>
#include <fcntl.h>

struct feed {
    struct event_base *base;
    rc_overlay *overlay;
    rc_tag tag;
    void (*over)(int error, void *arg);
    void *arg;

    struct spool *spool;
    struct event **pipes;
    uint64_t *offsets;
    size_t count, open;
    bool ended, paused;
};

static void close_pipe(struct feed *feed, size_t index)
{
    watch_close(&feed->pipes[index]);
    feed->offsets[index] = SPOOL_GONE;
    if (!--feed->open && !feed->ended)
        feed->over(0, feed->arg);
}

static void fill_pipe(struct feed *feed, size_t index)
{
    while (feed->pipes[index] && !event_pending(feed->pipes[index], EV_WRITE, NULL)) {
        rc_bytes bytes;
        if (!spool_read(feed->spool, feed->offsets[index], &bytes)) {
            feed->over(errno, feed->arg);
            return;
        }
        if (!bytes.size) {
            if (feed->ended)
                close_pipe(feed, index);
            return;
        }
        ssize_t written = write(event_get_fd(feed->pipes[index]), bytes.data, bytes.size);
        if (written >= 0)
            feed->offsets[index] += (size_t)written;
        else if (errno == EAGAIN)
            event_add(feed->pipes[index], NULL);
        else if (errno != EINTR)
            close_pipe(feed, index);
    }
}

static void pump(struct feed *feed)
{
    for (size_t i = 0; i < feed->count; i++)
        fill_pipe(feed, i);
    bool pause = !spool_trim(feed->spool, feed->offsets, feed->count) && feed->open;
    if (pause != feed->paused)
        rc_stream_pause(feed->overlay, feed->tag, pause);
    feed->paused = pause;
}

static void on_room(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    pump(arg);
}

static void on_chunk(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct feed *feed = arg;
    feed->ended = !message->bytes.size;
    spool_add(feed->spool, message->bytes);
    pump(feed);
}

struct feed *feed_new(struct event_base *base, rc_overlay *overlay, rc_tag tag,
                      void (*over)(int error, void *arg), void *arg)
{
    struct feed *feed = rc_must(malloc(sizeof *feed));
    *feed = (struct feed){.base = base, .overlay = overlay, .tag = tag, .over = over, .arg = arg};
    feed->spool = spool_new();
    rc_listen(overlay, tag, on_chunk, feed);
    return feed;
}

int feed_open(struct feed *feed)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    size_t index = feed->count++;
    feed->pipes = rc_must(reallocarray(feed->pipes, feed->count, sizeof(struct event *)));
    feed->offsets = rc_must(reallocarray(feed->offsets, feed->count, sizeof *feed->offsets));
    feed->pipes[index] = rc_must(event_new(feed->base, ends[1], EV_WRITE, on_room, feed));
    feed->offsets[index] = 0;
    feed->open++;
    return ends[0];
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    if (feed->paused)
        rc_stream_pause(feed->overlay, feed->tag, false);
    rc_listen(feed->overlay, feed->tag, NULL, NULL);
    for (size_t i = 0; i < feed->count; i++)
        watch_close(&feed->pipes[i]);
    spool_free(feed->spool);
    free(feed->pipes);
    free(feed->offsets);
    free(feed);
}
