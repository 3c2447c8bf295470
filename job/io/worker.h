/* A thread that makes one blocking call at a time for the loop. Inherited descriptors need one:
 * O_NONBLOCK would change them for everyone who shares them, and files ignore it. */
#ifndef JOB_IO_WORKER_H
#define JOB_IO_WORKER_H

#include "../loop.h"

struct worker;

/* After each worker_go(), `work` runs on the thread, with all signals blocked, and then `done` on
 * the loop. In between, the loop leaves alone what `work` touches. Returns NULL with errno. */
struct worker *worker_new(struct event_base *base, void (*work)(void *arg), void (*done)(void *arg),
                          void *arg);
void worker_go(struct worker *worker);
void worker_free(struct worker *worker); /* breaks off a call that is under way */

/* For `work`: waits as poll() does. Returns false if the worker is being freed. */
bool worker_wait(struct worker *worker, int fd, short events, int timeout_ms);

#endif
