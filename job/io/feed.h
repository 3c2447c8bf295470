/* A node's end of stdin: takes the root's stream, and writes it to the ranks that want it. */
#ifndef JOB_IO_FEED_H
#define JOB_IO_FEED_H

#include <rollcall.h>

struct feed;

/* `over` runs when no rank wants more (with 0), or with an errno when input was lost. */
struct feed *feed_new(struct event_base *base, rc_overlay *overlay, rc_tag tag,
                      void (*over)(int error, void *arg), void *arg);
void feed_free(struct feed *feed);

/* Returns the descriptor for one more rank to read, which the caller closes, or -1 with errno. */
int feed_open(struct feed *feed);

#endif
