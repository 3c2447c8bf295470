/* Dialling a daemon only to see whether it can be done. */
#include "oob/state.h"

struct probe {
    LIST_ENTRY(probe) siblings;
    struct oob *oob;
    struct dialer *dialer;
    rc_probe_fn *done;
    rc_overlay *overlay;
    void *arg;
};

static void finish(struct probe *probe, rc_status status)
{
    size_t count;
    const rc_attempt *attempts = dialer_attempts(probe->dialer, &count);
    LIST_REMOVE(probe, siblings);
    probe->done(probe->overlay, status, attempts, count, probe->arg);
    dialer_free(probe->dialer);
    free(probe);
}

static void on_met(void *owner, struct meeting *meeting)
{
    meeting_free(meeting);
    finish(owner, RC_OK);
}

static void on_ticked(void *owner, bool has_news)
{
    (void)has_news;
    struct probe *probe = owner;
    if (dialer_has_failed(probe->dialer) ||
        dialer_age_ms(probe->dialer) >= probe->oob->options.connect_timeout_ms)
        finish(probe, RC_OK);
}

rc_status oob_probe(struct oob *oob, rc_id to, const char *contact, rc_probe_fn *done,
                    rc_overlay *overlay, void *arg)
{
    static const struct dialer_events events = {on_met, on_ticked};
    struct probe *probe = zeroes(1, sizeof *probe);
    *probe = (struct probe){.oob = oob, .done = done, .overlay = overlay, .arg = arg};
    struct claim claim = {oob->options.self, to, .is_probe = true};
    probe->dialer = dialer_new(oob, claim, contact, &(struct address){0}, &events, probe);
    if (!probe->dialer) {
        free(probe);
        return RC_INVALID;
    }
    LIST_INSERT_HEAD(&oob->probes, probe, siblings);
    return RC_OK;
}

void probes_clear(struct oob *oob)
{
    for (struct probe *probe = LIST_FIRST(&oob->probes), *next; probe; probe = next) {
        next = LIST_NEXT(probe, siblings);
        finish(probe, RC_ENDED);
    }
}
