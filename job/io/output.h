/* One of stdout and stderr on a node: reads the ranks' pipes, and streams whole lines to the root.
 * While the stream is full it reads nothing, so a slow reader slows the ranks. */
#ifndef JOB_IO_OUTPUT_H
#define JOB_IO_OUTPUT_H

#include "lines.h"

struct output;

/* `drained` runs once after output_finish(), and may free the output. */
struct output *output_new(struct event_base *base, rc_overlay *overlay, rc_tag tag, uint32_t ranks,
                          void (*drained)(void *arg), void *arg);
void output_free(struct output *output);

/* Returns the descriptor for one more rank to write, which the caller closes, or -1 with errno. */
int output_open(struct output *output, bool terminal, const char *tag, bool timestamp);

/* Takes in what a rank that has ended left behind. Returns the length of the stream up to there. */
uint64_t output_catch_up(struct output *output, uint32_t local);

void output_say(struct output *output, const char *line); /* adds a line of Rollcall's own */
void output_writable(struct output *output);
void output_finish(struct output *output);  /* the writers are gone: send what they left */
void output_discard(struct output *output); /* the root is gone: go on reading, and send nothing */
bool output_is_drained(const struct output *output);
bool output_was_used(const struct output *output);

#endif
