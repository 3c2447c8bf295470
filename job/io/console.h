/* A job's stdout and stderr at the root. Writing to it never blocks the loop. */
#ifndef JOB_IO_CONSOLE_H
#define JOB_IO_CONSOLE_H

#include "../protocol.h"

struct console;

/* The descriptors stay the caller's. `moved`, unless it is NULL, runs when a backlog has shrunk or
 * a write failed. */
struct console *console_new(struct event_base *base, int out, int err, void (*moved)(void *arg),
                            void *arg);
void console_free(struct console *console); /* drops what is not written yet */

void console_write(struct console *console, enum lane lane, rc_bytes bytes);

/* Writes Rollcall's own words to stderr, on a new line if a rank left one unfinished. */
void console_say(struct console *console, const char *text);

/* Call often during a wait before any rank runs. A terminal has the line redrawn, and anything else
 * gets it now and then. A short wait shows nothing. */
void console_progress(struct console *console, const char *line, uint64_t waited_ms);
void console_progress_end(struct console *console);

size_t console_backlog(const struct console *console, enum lane lane);
bool console_is_drained(const struct console *console);

/* The errno of a failed write, or 0. After one, the lane's bytes are dropped. */
int console_error(const struct console *console, enum lane lane);

#endif
