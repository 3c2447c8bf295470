/* The process-wide settings that running ranks needs. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <event2/event.h>
#include <sys/resource.h>

/* Returns an event base, or NULL after saying why. `files` gets the limit as it was. */
struct event_base *process_prepare(struct rlimit *files);

/* The one part of that which a command needs if it only talks to a root. */
void process_occupy_stdio(void);

/* Returns an event that calls `fn` for each such signal. */
struct event *process_catch(struct event_base *base, int signal, event_callback_fn fn, void *arg);

#endif
