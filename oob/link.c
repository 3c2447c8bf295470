/* OpenSSL never touches the pipe. It reads from what one read of the pipe brought, and writes to a
 * buffer that goes out in one write. */
#include "oob/link.h"

#include <errno.h>
#include <openssl/err.h>

#include "oob/timer.h"
#include "wire/basics.h"
#include "wire/queue.h"

#define READ_SIZE ((size_t)256 << 10)
#define WRITE_BATCH (2 * FRAME_MAX_PAYLOAD) /* what an urgent frame may have to wait behind */

struct link {
    struct link_commons *commons;
    struct pipe *pipe; /* NULL once closed */
    SSL *session;
    struct claim claim;
    rc_dial stage;
    const struct link_events *events;
    void *owner;
    bool busy; /* in on_ready(), which then frees a link that was closed */

    rc_reader arrived;
    uint32_t arrived_ms;
    uint8_t header[FRAME_HEADER_SIZE];
    struct frame *incoming;
    size_t filled; /* of the header, then of the frame */

    struct queue lanes[LANES];
    struct timer *flush;
    rc_buf outgoing;
    size_t sent; /* of `outgoing`; the pipe is full while some of it is left */
    int write_error;
};

static int bio_read(BIO *bio, char *data, size_t size, size_t *count)
{
    struct link *link = BIO_get_data(bio);
    rc_bytes bytes = rc_get_raw(&link->arrived, MIN(size, link->arrived.left));
    memcpy(data, bytes.data, bytes.size);
    *count = bytes.size;
    BIO_clear_retry_flags(bio);
    if (!bytes.size)
        BIO_set_retry_read(bio);
    return bytes.size > 0;
}

static int bio_write(BIO *bio, const char *data, size_t size, size_t *count)
{
    rc_put_raw(&((struct link *)BIO_get_data(bio))->outgoing, data, size);
    *count = size;
    return 1;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

void link_commons_init(struct link_commons *commons, struct event_base *base, struct tls *tls)
{
    BIO_METHOD *method = rc_must(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "link"));
    BIO_meth_set_read_ex(method, bio_read);
    BIO_meth_set_write_ex(method, bio_write);
    BIO_meth_set_ctrl(method, bio_control);
    *commons = (struct link_commons){base, tls, method, rc_must(malloc(READ_SIZE))};
}

void link_commons_clear(struct link_commons *commons)
{
    BIO_meth_free(commons->method);
    free(commons->arrivals);
}

/* ---- Sending ---- */

static void encrypt_bytes(struct link *link, rc_bytes bytes)
{
    if (!bytes.size)
        return;
    ERR_clear_error();
    if (!SSL_write_ex(link->session, bytes.data, bytes.size, &(size_t){0}))
        link->write_error = EPROTO;
}

static void encrypt_batch(struct link *link)
{
    for (enum lane lane = 0; lane < LANES; lane++) {
        while (link->lanes[lane].count && link->outgoing.size < WRITE_BATCH) {
            struct frame *frame = queue_pop(&link->lanes[lane]);
            encrypt_bytes(link, frame_bytes(frame));
            encrypt_bytes(link, frame->lent);
            frame_release(frame);
        }
    }
}

static void send_queued(struct link *link)
{
    while (!link->write_error) {
        if (link->sent == link->outgoing.size)
            link->sent = link->outgoing.size = 0;
        if (!link->sent)
            encrypt_batch(link);
        size_t left = link->outgoing.size - link->sent;
        if (!left)
            return;
        ssize_t count = link->pipe->ops->write(link->pipe, link->outgoing.data + link->sent, left);
        if (count < 0) {
            link->write_error = errno == EAGAIN ? 0 : errno;
            return;
        }
        link->stage = MAX(link->stage, RC_DIAL_CONNECTED);
        link->sent += (size_t)count;
        if ((size_t)count < left)
            return;
    }
}

static void on_flush(void *arg)
{
    send_queued(arg);
}

void link_send(struct link *link, struct frame *frame)
{
    queue_push(&link->lanes[frame->header.lane], frame_hold(frame));
    if (link->sent == link->outgoing.size)
        timer_soon(link->flush);
}

/* ---- Receiving. These return an error, or 0. ---- */

static int outcome(const struct link *link, int result)
{
    return SSL_get_error(link->session, result) == SSL_ERROR_WANT_READ ? 0 : EPROTO;
}

static int shake_hands(struct link *link)
{
    ERR_clear_error();
    int result = SSL_do_handshake(link->session);
    if (result != 1)
        return outcome(link, result);
    if (!tls_is_proven(link->session))
        return EPROTO;
    link->stage = RC_DIAL_SECURED;
    link->events->secured(link->owner);
    return 0;
}

static int take_frames(struct link *link)
{
    while (link->pipe && (link->arrived.left || SSL_pending(link->session))) {
        uint8_t *into = link->incoming ? link->incoming->bytes : link->header;
        size_t size = link->incoming ? link->incoming->size : sizeof link->header;
        size_t count;
        ERR_clear_error();
        if (!SSL_read_ex(link->session, into + link->filled, size - link->filled, &count))
            return outcome(link, 0);
        link->filled += count;
        if (link->filled < size)
            continue;
        if (!link->incoming && !(link->incoming = frame_begin(link->header)))
            return EPROTO;
        struct frame *frame = link->incoming;
        if (link->filled == frame->size) {
            link->incoming = NULL;
            link->filled = 0;
            link->events->frame(link->owner, frame);
            frame_release(frame);
        }
    }
    return 0;
}

static int receive(struct link *link, bool readable)
{
    if (readable) {
        ssize_t count = link->pipe->ops->read(link->pipe, link->commons->arrivals, READ_SIZE);
        if (count >= 0)
            link->stage = MAX(link->stage, RC_DIAL_CONNECTED);
        if (count == 0) /* a reset is told only once, and a write may have heard it */
            return link->write_error && link->write_error != EPIPE ? link->write_error
                                                                   : LINK_HUNG_UP;
        if (count < 0 && errno != EAGAIN)
            return errno;
        link->arrived_ms = clock_ms();
        link->arrived = rc_read((rc_bytes){link->commons->arrivals, (size_t)MAX(count, 0)});
    }
    int error = link->stage < RC_DIAL_SECURED ? shake_hands(link) : 0;
    return error || link->stage < RC_DIAL_SECURED ? error : take_frames(link);
}

/* ---- Life ---- */

static void destroy(struct link *link)
{
    for (enum lane lane = 0; lane < LANES; lane++)
        queue_clear(&link->lanes[lane], frame_release);
    SSL_free(link->session);
    frame_release(link->incoming);
    rc_buf_free(&link->outgoing);
    timer_free(link->flush);
    free(link);
}

static void on_ready(void *arg, bool readable)
{
    struct link *link = arg;
    link->busy = true;
    int error = receive(link, readable);
    if (link->pipe && !error && link->sent < link->outgoing.size)
        send_queued(link);
    /* After a failed write there may be last words to read, and reading then fails too. */
    if (link->write_error && (link->stage < RC_DIAL_SECURED || link->write_error == EPROTO))
        error = link->write_error;
    if (link->pipe && error) {
        link->write_error = error;
        link->events->failed(link->owner, error);
    }
    link->busy = false;
    if (!link->pipe)
        destroy(link);
}

struct link *link_new(struct link_commons *commons, struct pipe *pipe, struct claim claim)
{
    struct link *link = zeroes(1, sizeof *link);
    link->commons = commons;
    link->pipe = pipe;
    link->claim = claim;
    link->flush = timer_new(commons->base, on_flush, link);
    link->session = tls_session(commons->tls, &link->claim, claim.from != RC_NOBODY);
    BIO *bio = rc_must(BIO_new(commons->method));
    BIO_set_data(bio, link);
    BIO_set_init(bio, 1);
    SSL_set_bio(link->session, bio, bio);
    pipe->ready = on_ready;
    pipe->owner = link;
    return link;
}

void link_own(struct link *link, const struct link_events *events, void *owner)
{
    link->events = events;
    link->owner = owner;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    if (link->stage == RC_DIAL_SECURED)
        send_queued(link);
    link->pipe->ops->close(link->pipe);
    link->pipe = NULL;
    if (!link->busy)
        destroy(link);
}

rc_dial link_stage(const struct link *link)
{
    return link->stage;
}

struct claim link_claim(const struct link *link)
{
    return link->claim;
}

struct pipe_info link_inspect(const struct link *link)
{
    return link->pipe->ops->inspect(link->pipe);
}

rc_link link_describe(const struct link *link, rc_id peer)
{
    struct pipe_info info = link_inspect(link);
    rc_link described = {.peer = peer,
                         .transport = link->pipe->ops->name,
                         .round_trip_us = info.round_trip_us,
                         .silence_ms = clock_ms() - link->arrived_ms,
                         .queued = link->outgoing.size - link->sent};
    if (info.remote.family)
        address_format(&info.remote, described.address);
    /* While the pipe has room, what is in the lanes leaves in this turn of the loop. */
    for (enum lane lane = 0; described.queued && lane < LANES; lane++)
        for (size_t i = 0; i < link->lanes[lane].count; i++)
            described.queued += ((const struct frame *)queue_at(&link->lanes[lane], i))->size;
    return described;
}
