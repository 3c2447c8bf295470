/* Reads a manifest's files, and turns them into records. */
#ifndef JOB_STAGE_SOURCE_H
#define JOB_STAGE_SOURCE_H

#include "manifest.h"

#define PIECE_SIZE ((size_t)240 << 10)

/* Start with {.file = -1}, and fill the manifest. */
struct source {
    struct manifest manifest;
    size_t begun, closed; /* entries: counted from the first, and from the last */
    int file;             /* that is being read, or -1 */
    uint64_t bytes_read;
    bool ended;
};

/* Adds records until `piece` has about PIECE_SIZE bytes or all have ended. It may block. When it
 * fails, the manifest says why. */
bool source_read(struct source *source, rc_buf *piece);
void source_free(struct source *source);

#endif
