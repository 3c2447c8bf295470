/* cmocka, and the seeded choices of a property test. Each test starts from a seed of its own. */
#ifndef TESTS_PROPERTY_H
#define TESTS_PROPERTY_H

#include <setjmp.h>
#include <stdarg.h>

#include "wire/basics.h"

#include <cmocka.h>

struct dice {
    unsigned short state[3];
};

static inline uint32_t below(struct dice *dice, size_t limit)
{
    return (uint32_t)((size_t)nrand48(dice->state) % limit);
}

static inline void fill(struct dice *dice, void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)data)[i] = (uint8_t)below(dice, 256);
}

static inline rc_bytes text_bytes(const char *text)
{
    return (rc_bytes){(const uint8_t *)text, strlen(text)};
}

static inline void assert_same_bytes(rc_bytes actual, rc_bytes expected)
{
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
}

static inline void assert_mentions(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

#endif
