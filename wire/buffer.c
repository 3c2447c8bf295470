/* The bounded buffer, and packing into it. */
#include <endian.h>
#include <rollcall.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

uint8_t *rc_buf_room(rc_buf *buf, size_t size)
{
    if (buf->failed || size > RC_MAX_BUF - buf->size) {
        buf->failed = true;
        return NULL;
    }
    size_t needed = buf->size + size;
    if (!buf->data || needed > buf->capacity) {
        size_t doubled = buf->data ? 2 * buf->capacity : FIRST_CAPACITY;
        buf->capacity = needed > doubled ? needed : doubled;
        buf->data = rc_must(realloc(buf->data, buf->capacity));
    }
    return buf->data + buf->size;
}

void rc_buf_drop(rc_buf *buf, size_t size)
{
    buf->size -= size;
    if (size && buf->size)
        memmove(buf->data, buf->data + size, buf->size);
}

rc_bytes rc_buf_bytes(const rc_buf *buf)
{
    return (rc_bytes){buf->data, buf->failed ? SIZE_MAX : buf->size};
}

void rc_buf_free(rc_buf *buf)
{
    if (!buf)
        return;
    free(buf->data);
    *buf = (rc_buf){0};
}

void rc_put_raw(rc_buf *buf, const void *data, size_t size)
{
    uint8_t *room = size ? rc_buf_room(buf, size) : NULL;
    if (!room)
        return;
    memcpy(room, data, size);
    buf->size += size;
}

void rc_put_u8(rc_buf *buf, uint8_t value)
{
    rc_put_raw(buf, &value, sizeof value);
}

void rc_put_u32(rc_buf *buf, uint32_t value)
{
    value = htobe32(value);
    rc_put_raw(buf, &value, sizeof value);
}

void rc_put_u64(rc_buf *buf, uint64_t value)
{
    value = htobe64(value);
    rc_put_raw(buf, &value, sizeof value);
}

void rc_put_bytes(rc_buf *buf, rc_bytes bytes)
{
    rc_put_u32(buf, (uint32_t)bytes.size);
    rc_put_raw(buf, bytes.data, bytes.size);
}

/* The NUL travels too, so that a reader can use the string where it lies. */
void rc_put_string(rc_buf *buf, const char *string)
{
    if (!string)
        string = "";
    rc_put_bytes(buf, (rc_bytes){(const uint8_t *)string, strlen(string) + 1});
}

void rc_put_strings(rc_buf *buf, char *const *strings)
{
    uint32_t count = 0;
    while (strings && strings[count])
        count++;
    rc_put_u32(buf, count);
    for (uint32_t i = 0; i < count; i++)
        rc_put_string(buf, strings[i]);
}
