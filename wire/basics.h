/* Shorthand that every layer of the library uses. */
#ifndef WIRE_BASICS_H
#define WIRE_BASICS_H

#include <rollcall.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* An array of zeroes, never NULL. */
static inline void *zeroes(size_t count, size_t size)
{
    return rc_must(calloc(count ? count : 1, size));
}

/* Replaces an owned string with a copy of `text`. */
static inline void replace_text(char **owned, const char *text)
{
    char *copy = rc_must(strdup(text));
    free(*owned);
    *owned = copy;
}

static inline rc_bytes get_rest(rc_reader *reader)
{
    return rc_get_raw(reader, reader->left);
}

/* Bytes in one allocation, which free() releases. */
struct blob {
    size_t size;
    uint8_t data[];
};

static inline struct blob *blob_new(rc_bytes bytes)
{
    struct blob *blob = rc_must(malloc(sizeof *blob + bytes.size));
    blob->size = bytes.size;
    if (bytes.size)
        memcpy(blob->data, bytes.data, bytes.size);
    return blob;
}

static inline rc_bytes blob_bytes(const struct blob *blob)
{
    return (rc_bytes){blob->data, blob->size};
}

#endif
