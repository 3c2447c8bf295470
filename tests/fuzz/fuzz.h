/* What the libFuzzer targets share. None of them dials or starts anything. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "wire/basics.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool promise)
{
    if (!promise)
        abort();
}

/* Reads every byte, so that the sanitizer sees a view that is too long. */
static inline void touch(rc_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        (void)((const volatile uint8_t *)bytes.data)[i];
}

static inline char *as_text(const uint8_t *data, size_t size)
{
    return rc_must(strndup((const char *)data, size));
}

/* A length byte, then so many bytes or as many as are left. */
static inline rc_bytes next_piece(rc_reader *input)
{
    size_t size = rc_get_u8(input);
    return rc_get_raw(input, MIN(size, input->left));
}

#endif
