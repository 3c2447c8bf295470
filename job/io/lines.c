#include "lines.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

bool lines_are_labelled(const struct lines *lines)
{
    return lines->timestamp || *lines->tag;
}

static void write_label(const struct lines *lines, char *label, size_t size)
{
    size_t used = 0;
    if (lines->timestamp) {
        struct timespec now;
        struct tm utc;
        clock_gettime(CLOCK_REALTIME, &now);
        used = strftime(label, size, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
        used += (size_t)snprintf(label + used, size - used, ".%03ldZ ", now.tv_nsec / 1000000);
    }
    snprintf(label + used, size - used, "%s", lines->tag);
}

/* Puts labels into what the batch has gained since `from`. */
static void label_from(struct lines *lines, rc_buf *batch, size_t from)
{
    if (!lines_are_labelled(lines) || batch->size == from)
        return;
    char label[96];
    write_label(lines, label, sizeof label);
    rc_buf plain = {0};
    rc_put_raw(&plain, batch->data + from, batch->size - from);
    batch->size = from;
    for (size_t at = 0, size; at < plain.size; at += size) {
        const uint8_t *line = plain.data + at, *newline = memchr(line, '\n', plain.size - at);
        size = newline ? (size_t)(newline + 1 - line) : plain.size - at;
        rc_put_raw(batch, label, lines->mid_line ? 0 : strlen(label));
        rc_put_raw(batch, line, size);
        lines->mid_line = !newline;
    }
    rc_buf_free(&plain);
}

/* The room begins after a gap for the held bytes, which are copied only once their line ends. */
uint8_t *lines_room(struct lines *lines, rc_buf *batch, size_t size)
{
    return (uint8_t *)rc_must(rc_buf_room(batch, lines->held.size + size)) + lines->held.size;
}

void lines_commit(struct lines *lines, rc_buf *batch, size_t size)
{
    size_t from = batch->size;
    const uint8_t *fresh = batch->data + from + lines->held.size;
    const uint8_t *newline = memrchr(fresh, '\n', size);
    size_t ready = newline ? (size_t)(newline + 1 - fresh) : 0;
    if (!newline && lines->held.size + size >= lines->limit)
        ready = size;
    if (ready) {
        if (lines->held.size)
            memcpy(batch->data + from, lines->held.data, lines->held.size);
        batch->size += lines->held.size + ready;
        lines->held.size = 0;
    }
    rc_put_raw(&lines->held, fresh + ready, size - ready);
    label_from(lines, batch, from);
}

void lines_flush(struct lines *lines, rc_buf *batch)
{
    size_t from = batch->size;
    rc_put_raw(batch, lines->held.data, lines->held.size);
    rc_buf_free(&lines->held);
    label_from(lines, batch, from);
}
