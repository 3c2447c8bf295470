/* Bytes that never change, shared by counting their holders. */
#ifndef WIRE_BLOB_H
#define WIRE_BLOB_H

#include <rollcall.h>

#define NO_BYTES ((rc_bytes){NULL, 0})

struct blob {
    size_t size;
    size_t holders;
    uint8_t data[];
};

struct blob *blob_new(rc_bytes bytes);
struct blob *blob_join(rc_bytes head, rc_bytes rest);
struct blob *blob_hold(struct blob *blob);
void blob_release(void *blob);

static inline rc_bytes blob_bytes(const struct blob *blob)
{
    return (rc_bytes){blob->data, blob->size};
}

#endif
