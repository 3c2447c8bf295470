#include "source.h"

#include "records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATA_HEADER 5 /* a kind and a length */

/* Not set-user-ID and the like: the copy belongs to someone else than the original may. */
static void put_entry(rc_buf *piece, enum record kind, const struct entry *entry)
{
    rc_put_u8(piece, (uint8_t)kind);
    rc_put_string(piece, entry->name);
    if (kind != RECORD_DIRECTORY)
        rc_put_u32(piece, entry->mode & ACCESSPERMS);
}

static bool begin_entry(struct source *source, rc_buf *piece)
{
    if (!source->begun && source->manifest.has_program)
        rc_put_u8(piece, RECORD_RUNNABLE);
    const struct entry *entry = &source->manifest.entries[source->begun++];
    put_entry(piece, S_ISDIR(entry->mode) ? RECORD_DIRECTORY : RECORD_FILE, entry);
    if (S_ISDIR(entry->mode))
        return true;
    source->file = open(entry->path, O_RDONLY | O_CLOEXEC);
    return source->file >= 0;
}

/* The bytes are read into their place, behind a header that is written once they are counted. */
static bool read_data(struct source *source, rc_buf *piece)
{
    size_t wanted = PIECE_SIZE - piece->size;
    uint8_t *room = rc_buf_room(piece, DATA_HEADER + wanted);
    ssize_t size = read(source->file, room + DATA_HEADER, wanted);
    if (size < 0)
        return errno == EINTR;
    if (!size) {
        close(source->file);
        source->file = -1;
        return true;
    }
    rc_put_u8(piece, RECORD_DATA);
    rc_put_u32(piece, (uint32_t)size);
    piece->size += (size_t)size;
    source->bytes_read += (size_t)size;
    return true;
}

/* A directory's mode may forbid writing or entering, so the innermost gets its own first. */
static void close_entry(struct source *source, rc_buf *piece)
{
    const struct manifest *manifest = &source->manifest;
    if (source->closed == manifest->count) {
        rc_put_u8(piece, RECORD_END);
        source->ended = true;
        return;
    }
    const struct entry *entry = &manifest->entries[manifest->count - ++source->closed];
    if (S_ISDIR(entry->mode))
        put_entry(piece, RECORD_MODE, entry);
}

bool source_read(struct source *source, rc_buf *piece)
{
    struct manifest *manifest = &source->manifest;
    bool ok = true;
    while (ok && piece->size < PIECE_SIZE && !source->ended) {
        if (source->file >= 0)
            ok = read_data(source, piece);
        else if (source->begun < manifest->count)
            ok = begin_entry(source, piece);
        else
            close_entry(source, piece);
    }
    return ok || manifest_refuse(manifest, manifest->entries[source->begun - 1].path,
                                 describe_errno(errno));
}

void source_free(struct source *source)
{
    if (source->file >= 0)
        close(source->file);
    manifest_free(&source->manifest);
}
