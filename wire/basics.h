/* Shorthand that every layer of the library uses. */
#ifndef WIRE_BASICS_H
#define WIRE_BASICS_H

#include <errno.h>
#include <rollcall.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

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

/* Closes a descriptor, unless it is -1, and keeps errno. */
static inline void close_quietly(int fd)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

static inline rc_bytes get_rest(rc_reader *reader)
{
    return rc_get_raw(reader, reader->left);
}

/* Returns the end of the copy. */
static inline uint8_t *copy_bytes(uint8_t *to, rc_bytes bytes)
{
    return bytes.size ? mempcpy(to, bytes.data, bytes.size) : to;
}

#endif
