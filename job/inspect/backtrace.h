/* The stack of one process's main thread, taken by eu-stack or gdb. */
#ifndef JOB_INSPECT_BACKTRACE_H
#define JOB_INSPECT_BACKTRACE_H

#include "../loop.h"

struct backtrace;

/* `frames` has a line for each, the outermost first, with nothing that differs between processes
 * which are at the same place. If there are none, its one line says why, in parentheses. */
typedef void backtrace_fn(const char *frames, void *arg);

/* The debugger is looked for in `path`, which may be NULL, and then in our own PATH. `done` runs
 * once, from the loop, unless this is freed first. It may free it. */
struct backtrace *backtrace_start(struct event_base *base, pid_t pid, const char *path,
                                  backtrace_fn *done, void *arg);
void backtrace_free(struct backtrace *backtrace);

#endif
