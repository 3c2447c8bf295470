/* The text on a launch channel. It is marked lines, because login scripts print on the same stream
 * and srun keeps only short lines whole:
 *
 *     @rollcall hello PROTOCOL VERSION LABEL PID NAME PUBLIC-KEY
 *     @rollcall LABEL +BASE64        the start or the middle of a frame
 *     @rollcall LABEL .BASE64        its end
 *
 * The label tells apart the daemons that share one channel. The greeting's first four words never
 * change, so any version can recognise any other. */
#ifndef LAUNCH_LINES_H
#define LAUNCH_LINES_H

#include "oob/seal.h"
#include "wire/frame.h"
#include "wire/table.h"

#define LABEL_ALL UINT32_MAX

struct greeting {
    uint32_t protocol;
    char version[32];
    uint32_t label;
    pid_t pid;
    char name[256]; /* Slurm's for the node, or "" */
    bool has_public_key;
    uint8_t public_key[SEAL_PUBLIC_SIZE];
};

struct line_events {
    void (*greeting)(void *arg, const struct greeting *greeting);
    void (*frame)(void *arg, struct frame *frame);
    void (*noise)(void *arg, rc_bytes text); /* whatever else was printed */
};

/* Start with the first three set. */
struct line_reader {
    const struct line_events *events;
    void *arg;
    uint32_t label; /* read only the lines for this one, or LABEL_ALL */
    rc_buf line;
    struct table partial; /* frames, by label */
};

void lines_put_greeting(rc_buf *text, const struct greeting *greeting);
void lines_put_frame(rc_buf *text, uint32_t label, const struct frame *frame);

void lines_feed(struct line_reader *reader, rc_bytes text);
void lines_finish(struct line_reader *reader); /* a last line without its newline is noise */
void lines_clear(struct line_reader *reader);

#endif
