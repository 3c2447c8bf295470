/* Notes as the root's roll call receives them, in any order and as time passes. The transport
 * reaches nothing, and the starter is dismissed, so no login is made. */
#include <errno.h>
#include <event2/event.h>

#include "launch/roll.h"
#include "launch/starter.h"
#include "tests/fuzz/fuzz.h"

#define SIZE 8

static void close_listener(struct listener *listener)
{
    (void)listener;
}

static struct listener *listen_nowhere(const struct transport *transport, struct event_base *base,
                                       struct endpoint *at)
{
    (void)transport, (void)base;
    static struct listener listener = {.close = close_listener};
    at->port = 1;
    return &listener;
}

static struct pipe *dial_nothing(const struct transport *transport, struct event_base *base,
                                 const struct endpoint *to, const struct interfaces *ours)
{
    (void)transport, (void)base, (void)to, (void)ours;
    errno = ECONNREFUSED;
    return NULL;
}

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    (void)overlay, (void)event, (void)arg;
}

static rc_overlay *make_root(struct event_base *base, struct tls *tls, uint8_t choice)
{
    static const char *const trees[] = {"radix:2", "binomial", "direct", "linear"};
    static struct transport nowhere;
    nowhere = tcp_transport;
    nowhere.listen = listen_nowhere;
    nowhere.dial = dial_nothing;
    rc_overlay *overlay = overlay_new(base, on_event, NULL);
    overlay->size = SIZE;
    overlay->config = rc_config_new();
    rc_config_set(overlay->config, "fanout", "2", NULL);
    rc_config_set(overlay->config, "routing", trees[choice % 4], NULL);
    rc_config_set(overlay->config, "tunnel", choice & 4 ? "yes" : "no", NULL);
    overlay_wire(overlay);
    overlay->roll = roll_new(overlay);
    for (rc_id id = 1; id < SIZE; id++)
        starter_add(overlay->starter, id, &(rc_host){.name = "node"});
    starter_dismiss(overlay->starter, NULL);
    struct oob_options options = {.transport = &nowhere, .loopback_only = true};
    overlay->oob = rc_must(oob_new(base, tls, &options, &overlay_oob_events, overlay, NULL));
    return overlay;
}

/* Most notes begin with an id, which chance would seldom get right. */
static void hear_note(rc_overlay *overlay, enum note_kind kind, rc_reader *input)
{
    uint8_t ids = rc_get_u8(input);
    rc_bytes rest = next_piece(input);
    rc_buf body = {0};
    if (ids >> 4 <= SIZE)
        rc_put_u32(&body, ids >> 4);
    rc_put_raw(&body, rest.data, rest.size);
    struct frame *note = note_new(kind, ids % 16, RC_ROOT, rc_buf_bytes(&body));
    roll_hear(overlay->roll, note);
    frame_release(note);
    rc_buf_free(&body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tls *tls;
    static struct event_base *base;
    if (!tls) {
        tls = tls_new();
        require(tls_prepare(tls, NULL));
        base = event_base_new();
    }
    rc_reader input = rc_read((rc_bytes){data, size});
    rc_overlay *overlay = make_root(base, tls, rc_get_u8(&input));
    while (input.left) {
        uint8_t step = rc_get_u8(&input);
        if (step < 128)
            hear_note(overlay, step % 16, &input);
        else if (roll_is_open(overlay->roll))
            roll_tick(overlay->roll, (step - 127U) * ROLL_CALL_TICK_MS);
        event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    }
    for (rc_id id = 0; id < SIZE; id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        touch((rc_bytes){(const uint8_t *)daemon->attempts,
                         daemon->attempt_count * sizeof(rc_attempt)});
    }
    overlay_free(overlay);
    return 0;
}
