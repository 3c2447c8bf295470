/* Copies a terminal's input into a pipe, for a process that is not subject to its job control. */
#ifndef JOB_IO_RELAY_H
#define JOB_IO_RELAY_H

#include <event2/event.h>

struct relay;

/* `reading_end` gets the pipe's, which stays the relay's. Returns NULL with errno. */
struct relay *relay_new(struct event_base *base, int terminal, int *reading_end);
void relay_free(struct relay *relay);

#endif
