#include "traces.h"

#include <string.h>

bool traces_next(rc_reader *traces, struct trace *trace)
{
    trace->frames = rc_get_string(traces);
    trace->ranks = rc_get_bytes(traces);
    return !traces->failed;
}

static void put_trace(rc_buf *traces, const char *frames, rc_bytes ranks, rc_bytes more_ranks)
{
    rc_put_string(traces, frames);
    rc_put_u32(traces, (uint32_t)(ranks.size + more_ranks.size));
    rc_put_raw(traces, ranks.data, ranks.size);
    rc_put_raw(traces, more_ranks.data, more_ranks.size);
}

void traces_merge(rc_buf *total, rc_bytes part, void *arg)
{
    (void)arg;
    const rc_bytes none = {0};
    rc_reader these = rc_read(rc_buf_bytes(total)), those = rc_read(part);
    struct trace this, that;
    bool has_this = traces_next(&these, &this), has_that = traces_next(&those, &that);
    rc_buf merged = {0};
    while (has_this || has_that) {
        int order = has_this && has_that ? strcmp(this.frames, that.frames) : has_that - has_this;
        put_trace(&merged, order <= 0 ? this.frames : that.frames, order <= 0 ? this.ranks : none,
                  order >= 0 ? that.ranks : none);
        if (order <= 0)
            has_this = traces_next(&these, &this);
        if (order >= 0)
            has_that = traces_next(&those, &that);
    }
    rc_buf_free(total);
    *total = merged;
}

void traces_add_all(rc_buf *traces, const char *frames, rc_bytes ranks)
{
    rc_buf one = {0};
    put_trace(&one, frames, ranks, (rc_bytes){0});
    traces_merge(traces, rc_buf_bytes(&one), NULL);
    rc_buf_free(&one);
}

void traces_add(rc_buf *traces, const char *frames, uint32_t rank)
{
    rc_buf ranks = {0};
    rc_put_u32(&ranks, rank);
    traces_add_all(traces, frames, rc_buf_bytes(&ranks));
    rc_buf_free(&ranks);
}
