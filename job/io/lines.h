/* Cuts what one rank writes into whole lines, with a label before each if it should have one. */
#ifndef JOB_IO_LINES_H
#define JOB_IO_LINES_H

#include <rollcall.h>

struct lines {
    size_t limit;   /* an unfinished line of this length goes out as it is */
    char tag[32];   /* or "" */
    bool timestamp; /* goes before the tag */
    rc_buf held;    /* the unfinished line */
    bool mid_line;  /* its beginning has gone out already */
};

/* Returns room to read `size` bytes into. It lies in `batch`, where most of them will stay. */
uint8_t *lines_room(struct lines *lines, rc_buf *batch, size_t size);

/* Takes the `size` bytes that were read: whole lines join the batch, and the rest is held. */
void lines_commit(struct lines *lines, rc_buf *batch, size_t size);

/* Adds the unfinished line to the batch. */
void lines_flush(struct lines *lines, rc_buf *batch);

bool lines_are_labelled(const struct lines *lines);

#endif
