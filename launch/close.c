/* Ending an overlay. A daemon waits for those below it, so when the root's close is done nothing of
 * the overlay is left on any host that still answers. */
#include "launch/overlay.h"
#include "launch/starter.h"

#define LOOK_EVERY_MS 100
#define WAIT_FOR_LOST_MS 500 /* one that only failed to link still hears its channel */
#define WAIT_FOR_LIVING_MS 2000
#define WAIT_FOR_KILLED_MS 2900

struct closing {
    rc_overlay *overlay;
    void (*done)(void *arg);
    void *arg;
    struct timer *check, *clock;
    uint32_t waited_ms;
};

void rc_abort(rc_overlay *overlay, const char *reason)
{
    rml_end(overlay->rml, reason && *reason ? reason : "the overlay was aborted");
}

rc_status rc_expel(rc_overlay *overlay, rc_id daemon)
{
    if (overlay->ended)
        return RC_ENDED;
    if (overlay->self != RC_ROOT || daemon == RC_ROOT || daemon >= overlay->size)
        return RC_INVALID;
    rml_expel(overlay->rml, daemon);
    return RC_OK;
}

static bool has_to_wait(const struct closing *closing)
{
    const rc_overlay *overlay = closing->overlay;
    if (closing->waited_ms >= WAIT_FOR_KILLED_MS)
        return false;
    bool children_to_go = !overlay->ended_alone && closing->waited_ms < WAIT_FOR_LIVING_MS &&
                          rml_has_listeners_below(overlay->rml);
    return children_to_go || starter_has_logins(overlay->starter);
}

static void on_check(void *arg)
{
    struct closing *closing = arg;
    if (has_to_wait(closing))
        return;
    struct closing last = *closing;
    overlay_free(last.overlay);
    timer_free(last.check);
    timer_free(last.clock);
    free(closing);
    if (last.done)
        last.done(last.arg);
}

static void on_clock(void *arg)
{
    struct closing *closing = arg;
    closing->waited_ms += LOOK_EVERY_MS;
    if (closing->waited_ms >= WAIT_FOR_LOST_MS)
        starter_kill(closing->overlay->starter, closing->waited_ms >= WAIT_FOR_LIVING_MS);
    timer_after(closing->clock, LOOK_EVERY_MS);
    timer_soon(closing->check);
}

void closing_check(rc_overlay *overlay)
{
    if (overlay->closing)
        timer_soon(overlay->closing->check);
}

void rc_close(rc_overlay *overlay, void (*done)(void *arg), void *arg)
{
    if (!overlay || overlay->closing)
        return;
    struct closing *closing = zeroes(1, sizeof *closing);
    *closing = (struct closing){.overlay = overlay,
                                .done = done,
                                .arg = arg,
                                .check = timer_new(overlay->base, on_check, closing),
                                .clock = timer_new(overlay->base, on_clock, closing)};
    overlay->closing = closing;
    if (overlay->self == RC_ROOT)
        rml_end(overlay->rml, "");
    else
        rml_quit(overlay->rml, "");
    timer_after(closing->clock, LOOK_EVERY_MS);
    timer_soon(closing->check);
}
