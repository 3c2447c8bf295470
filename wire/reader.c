/* Unpacking. Every message is parsed through here, so rc_get_raw() guards them all. */
#include <rollcall.h>
#include <stdlib.h>
#include <string.h>

#define SMALLEST_STRING 5 /* a length and a NUL */

rc_reader rc_read(rc_bytes bytes)
{
    if (bytes.size > RC_MAX_BUF)
        return (rc_reader){.failed = true};
    return (rc_reader){.at = bytes.data, .left = bytes.size};
}

static void spoil(rc_reader *reader)
{
    *reader = (rc_reader){.failed = true};
}

rc_bytes rc_get_raw(rc_reader *reader, size_t size)
{
    if (size > reader->left)
        spoil(reader);
    if (reader->failed || !size)
        return (rc_bytes){(const uint8_t *)"", 0};
    rc_bytes bytes = {reader->at, size};
    reader->at += size;
    reader->left -= size;
    return bytes;
}

static uint64_t get_number(rc_reader *reader, size_t size)
{
    rc_bytes bytes = rc_get_raw(reader, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

uint8_t rc_get_u8(rc_reader *reader)
{
    return (uint8_t)get_number(reader, sizeof(uint8_t));
}

uint32_t rc_get_u32(rc_reader *reader)
{
    return (uint32_t)get_number(reader, sizeof(uint32_t));
}

uint64_t rc_get_u64(rc_reader *reader)
{
    return get_number(reader, sizeof(uint64_t));
}

rc_bytes rc_get_bytes(rc_reader *reader)
{
    return rc_get_raw(reader, rc_get_u32(reader));
}

const char *rc_get_string(rc_reader *reader)
{
    rc_bytes bytes = rc_get_bytes(reader);
    if (bytes.size && memchr(bytes.data, '\0', bytes.size) == bytes.data + bytes.size - 1)
        return (const char *)bytes.data;
    spoil(reader);
    return "";
}

const char *rc_get_optional(rc_reader *reader)
{
    const char *string = rc_get_string(reader);
    return *string ? string : NULL;
}

uint32_t rc_get_count(rc_reader *reader, size_t item_size)
{
    uint32_t count = rc_get_u32(reader);
    if (count <= reader->left / item_size)
        return count;
    spoil(reader);
    return 0;
}

char **rc_get_strings(rc_reader *reader)
{
    uint32_t count = rc_get_count(reader, SMALLEST_STRING);
    rc_reader again = *reader;
    size_t text_size = 0;
    for (uint32_t i = 0; i < count; i++)
        text_size += strlen(rc_get_string(reader)) + 1;
    if (reader->failed)
        count = 0;

    char **strings = rc_must(malloc((count + 1) * sizeof *strings + text_size));
    char *text = (char *)(strings + count + 1);
    for (uint32_t i = 0; i < count; i++) {
        strings[i] = text;
        text = stpcpy(text, rc_get_string(&again)) + 1;
    }
    strings[count] = NULL;
    return strings;
}
