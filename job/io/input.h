/* The root's end of stdin: reads it, and streams it to the nodes whose ranks want it. */
#ifndef JOB_IO_INPUT_H
#define JOB_IO_INPUT_H

#include <rollcall.h>

struct input;
struct worker;

/* The descriptor stays the caller's. Nothing is read before the first input_open(). */
struct input *input_new(struct event_base *base, rc_overlay *overlay, rc_tag tag, int fd,
                        void (*failed)(int error, void *arg), void *arg);
void input_free(struct input *input);

/* Each daemon is first expected, then opened once it listens, and closed when it wants no more. */
void input_expect(struct input *input, rc_id daemon);
void input_open(struct input *input, rc_id daemon);
void input_close(struct input *input, rc_id daemon);

void input_writable(struct input *input);

/* Reads the next bytes of `fd` on a worker's thread, and none at its end. A terminal is left alone
 * while this process is in its background. Returns 0 or an errno. */
int input_read(struct worker *worker, int fd, rc_buf *chunk);

#endif
