/* Whole messages over a connected Unix socket. Neither sending nor receiving ever blocks, and
 * there are no callbacks: look at the line between turns of the loop. */
#ifndef CLI_LIVE_LINE_H
#define CLI_LIVE_LINE_H

#include <event2/event.h>
#include <rollcall.h>

#define STDIO_COUNT 3

struct line;

struct line *line_new(struct event_base *base, int fd); /* takes the descriptor */
void line_free(struct line *line);

/* Takes the message. `stdio` is NULL, or descriptors that go with a line's first message. */
void line_send(struct line *line, rc_buf *message, const int *stdio);

/* Returns whether a message has come. It lasts until the next call or turn of the loop. */
bool line_receive(struct line *line, rc_reader *message);

/* Hands over the descriptors that were received, if all of them were. */
bool line_take_stdio(struct line *line, int stdio[STDIO_COUNT]);

bool line_is_closed(const struct line *line); /* what came before can still be received */

#endif
