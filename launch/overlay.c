/* An overlay's parts, its clock, and the events that it owes the program. */
#include "launch/overlay.h"

#include "launch/roll.h"
#include "launch/starter.h"

struct queued_event {
    rc_event_kind kind;
    rc_id daemon;
    char *reason;
};

static void free_event(void *item)
{
    struct queued_event *event = item;
    free(event->reason);
    free(event);
}

void overlay_emit(rc_overlay *overlay, rc_event_kind kind, rc_id daemon, const char *reason)
{
    struct queued_event *event = zeroes(1, sizeof *event);
    *event = (struct queued_event){kind, daemon, reason ? rc_must(strdup(reason)) : NULL};
    queue_push(&overlay->events, event);
    overlay_wake(overlay);
}

/* Not timer_soon(): a program that keeps sending to itself must not starve the links. */
void overlay_wake(rc_overlay *overlay)
{
    timer_after(overlay->errands, 0);
}

static uint32_t wanted_tick_ms(const rc_overlay *overlay)
{
    bool launching = starter_is_busy(overlay->starter) || roll_is_busy(overlay->roll);
    return MIN(rml_tick_ms(overlay->rml), launching ? ROLL_CALL_TICK_MS : UINT32_MAX);
}

static void schedule_tick(rc_overlay *overlay)
{
    overlay->tick_ms = wanted_tick_ms(overlay);
    timer_after(overlay->ticker, overlay->tick_ms);
}

/* Every timeout is a sum of these ticks, so time in which this process was stopped is left out. */
static void on_tick(void *arg)
{
    rc_overlay *overlay = arg;
    if (overlay->ended)
        return;
    rml_tick(overlay->rml, overlay->tick_ms);
    starter_tick(overlay->starter, overlay->tick_ms);
    if (roll_is_busy(overlay->roll))
        roll_tick(overlay->roll, overlay->tick_ms);
    schedule_tick(overlay);
}

static void on_errands(void *arg)
{
    rc_overlay *overlay = arg;
    for (size_t waiting = overlay->events.count; waiting && !overlay->closing; waiting--) {
        struct queued_event *event = queue_pop(&overlay->events);
        overlay->on_event(overlay, &(rc_event){event->kind, event->daemon, event->reason},
                          overlay->arg);
        free_event(event);
    }
    rml_run(overlay->rml);
    if (wanted_tick_ms(overlay) < overlay->tick_ms)
        schedule_tick(overlay);
}

rc_overlay *overlay_new(struct event_base *base, rc_event_fn *on_event, void *arg)
{
    rc_overlay *overlay = zeroes(1, sizeof *overlay);
    overlay->base = base;
    overlay->on_event = on_event;
    overlay->arg = arg;
    overlay->ticker = timer_new(base, on_tick, overlay);
    overlay->errands = timer_new(base, on_errands, overlay);
    overlay->starter = starter_new(overlay);
    overlay->tls = tls_new();
    return overlay;
}

void overlay_wire(rc_overlay *overlay)
{
    const rc_config *config = overlay->config;
    struct rml_options options = {.self = overlay->self,
                                  .tree = {config->routing.radix, overlay->size},
                                  .heartbeat_timeout_ms = config->heartbeat_timeout_ms,
                                  .connect_timeout_ms = config->connect_timeout_ms,
                                  .introduction_timeout_ms = config->launch_timeout_ms};
    overlay->rml = rml_new(&options, &overlay_rml_host, overlay);
    overlay->grpcomm = grpcomm_new(overlay->rml, &overlay_grpcomm_host, overlay, overlay);
    overlay->tick_ms = ROLL_CALL_TICK_MS;
    timer_after(overlay->ticker, overlay->tick_ms);
}

bool overlay_listen(rc_overlay *overlay, rc_error *error)
{
    const rc_config *config = overlay->config;
    overlay->transport = config_open_transport(config, error);
    if (!overlay->transport)
        return false;
    bool loopback_only = config->launcher == LAUNCHER_LOCAL && !config->rdma;
    struct oob_options options = {.self = overlay->self,
                                  .transport = overlay->transport,
                                  .filter = config->filter,
                                  .loopback_only = loopback_only,
                                  .low_port = config->low_port,
                                  .high_port = config->high_port,
                                  .connect_timeout_ms = config->connect_timeout_ms};
    overlay->oob =
        oob_new(overlay->base, overlay->tls, &options, &overlay_oob_events, overlay, error);
    return overlay->oob;
}

/* In this order, since each part may call on those after it as it goes. */
void overlay_free(rc_overlay *overlay)
{
    overlay->ended = true;
    grpcomm_free(overlay->grpcomm);
    oob_free(overlay->oob);
    if (overlay->transport)
        overlay->transport->close(overlay->transport);
    starter_free(overlay->starter);
    upstream_free(overlay->upstream);
    roll_free(overlay->roll);
    rml_free(overlay->rml);
    tls_free(overlay->tls);
    timer_free(overlay->ticker);
    timer_free(overlay->errands);
    queue_clear(&overlay->events, free_event);
    table_clear(&overlay->listeners, free);
    rc_config_free(overlay->config);
    free(overlay->command);
    free(overlay);
}

void overlay_pass_up(rc_overlay *overlay, const struct frame *note)
{
    if (overlay->roll)
        roll_hear(overlay->roll, note);
    else
        upstream_send(overlay->upstream, note);
}

void overlay_tell_root(rc_overlay *overlay, enum note_kind kind, rc_buf *body)
{
    struct frame *note = note_new(kind, overlay->self, RC_ROOT, rc_buf_bytes(body));
    overlay_pass_up(overlay, note);
    frame_release(note);
    rc_buf_free(body);
}

rc_id rc_self(const rc_overlay *overlay)
{
    return overlay->self;
}

uint32_t rc_size(const rc_overlay *overlay)
{
    return overlay->size;
}

bool rc_is_lost(const rc_overlay *overlay, rc_id daemon)
{
    return routes_is_lost(rml_routes(overlay->rml), daemon);
}

const rc_config *rc_settings(const rc_overlay *overlay)
{
    return overlay->config;
}

rc_link *rc_links(const rc_overlay *overlay, size_t *count)
{
    return oob_links(overlay->oob, count);
}
