#include "spool.h"

#include "../keeper/litter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* More than a stream has in flight, so that a lone reader never needs the file. */
#define MAX_MEMORY ((size_t)6 << 20)

struct spool {
    rc_buf recent;
    uint64_t recent_at; /* all before this offset is in the file, at that offset, or forgotten */
    int file;
    rc_buf scratch;
};

struct spool *spool_new(void)
{
    struct spool *spool = rc_must(calloc(1, sizeof *spool));
    spool->file = -1;
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->file >= 0)
        close(spool->file);
    rc_buf_free(&spool->recent);
    rc_buf_free(&spool->scratch);
    free(spool);
}

void spool_add(struct spool *spool, rc_bytes bytes)
{
    rc_put_raw(&spool->recent, bytes.data, bytes.size);
}

bool spool_read(struct spool *spool, uint64_t offset, rc_bytes *bytes)
{
    if (offset >= spool->recent_at) {
        size_t at = (size_t)(offset - spool->recent_at);
        size_t size = MIN(SPOOL_CHUNK, spool->recent.size - at);
        *bytes = (rc_bytes){size ? spool->recent.data + at : NULL, size};
        return true;
    }
    uint8_t *room = rc_buf_room(&spool->scratch, SPOOL_CHUNK);
    size_t size = (size_t)MIN(SPOOL_CHUNK, spool->recent_at - offset);
    errno = EIO;
    *bytes = (rc_bytes){room, size};
    return pread(spool->file, room, size, (off_t)offset) == (ssize_t)size;
}

static void forget(struct spool *spool, size_t size)
{
    rc_buf_drop(&spool->recent, size);
    spool->recent_at += size;
}

static bool spill(struct spool *spool, uint64_t slowest)
{
    if (spool->file < 0)
        spool->file = open(litter_temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spool->file < 0)
        return false;
    fallocate(spool->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)slowest);
    ssize_t written =
        pwrite(spool->file, spool->recent.data, spool->recent.size, (off_t)spool->recent_at);
    if (written > 0)
        forget(spool, (size_t)written);
    return !spool->recent.size;
}

bool spool_trim(struct spool *spool, const uint64_t *offsets, size_t count)
{
    uint64_t end = spool->recent_at + spool->recent.size, slowest = SPOOL_GONE, fastest = 0;
    for (size_t i = 0; i < count; i++) {
        if (offsets[i] == SPOOL_GONE)
            continue;
        slowest = MIN(slowest, offsets[i]);
        fastest = MAX(fastest, offsets[i]);
    }
    uint64_t unwanted = MIN(slowest, end) - MIN(slowest, spool->recent_at);
    if (slowest > spool->recent_at && unwanted >= spool->recent.size / 2)
        forget(spool, (size_t)unwanted);
    if (slowest == SPOOL_GONE || end - fastest >= SPOOL_CHUNK || end - slowest >= SPOOL_MAX_LAG)
        return false;
    return spool->recent.size < MAX_MEMORY || spill(spool, slowest);
}
