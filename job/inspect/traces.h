/* A set of backtraces, packed for a reduction: each different one once, in strcmp() order, with the
 * ranks that have it. So those that share their outer frames are neighbours. */
#ifndef JOB_INSPECT_TRACES_H
#define JOB_INSPECT_TRACES_H

#include <rollcall.h>

struct trace {
    const char *frames; /* see backtrace.h */
    rc_bytes ranks;     /* a u32 each, in any order */
};

void traces_add(rc_buf *traces, const char *frames, uint32_t rank);
void traces_add_all(rc_buf *traces, const char *frames, rc_bytes ranks);
rc_combine_fn traces_merge;
bool traces_next(rc_reader *traces, struct trace *trace); /* false past the last */

#endif
