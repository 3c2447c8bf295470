#include "wire/blob.h"

#include "wire/basics.h"

struct blob *blob_join(rc_bytes head, rc_bytes rest)
{
    struct blob *blob = rc_must(malloc(sizeof *blob + head.size + rest.size));
    blob->size = head.size + rest.size;
    blob->holders = 1;
    copy_bytes(copy_bytes(blob->data, head), rest);
    return blob;
}

struct blob *blob_new(rc_bytes bytes)
{
    return blob_join(bytes, NO_BYTES);
}

struct blob *blob_hold(struct blob *blob)
{
    blob->holders++;
    return blob;
}

void blob_release(void *blob)
{
    if (blob && --((struct blob *)blob)->holders == 0)
        free(blob);
}
