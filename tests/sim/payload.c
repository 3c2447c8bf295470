#include "tests/sim/schedule.h"

#define NOISE_SIZE (2 * RC_MAX_CHUNK)

static const uint8_t *noise(void)
{
    static uint64_t words[NOISE_SIZE / sizeof(uint64_t)];
    if (!words[0])
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = scramble(0, i);
    return (const uint8_t *)words;
}

/* Most are small, and some are empty, end near the edge of a frame, or take several. */
static size_t choose_size(const struct schedule *schedule, uint64_t bits)
{
    uint64_t kind = bits % 128;
    bits /= 128;
    if (kind < 8)
        return 0;
    if (schedule->floods && kind < 80)
        return bits % (kind < 24 ? RC_MAX_CHUNK : RC_MAX_CHUNK / 8);
    if (kind == 8)
        return FRAME_MAX_PAYLOAD - 1 + bits % 3;
    if (kind == 9)
        return bits % (3 * FRAME_MAX_PAYLOAD);
    return bits % (kind < 40 ? 5000 : 100);
}

rc_bytes payload(const struct schedule *schedule, uint64_t channel, uint64_t number, size_t most)
{
    uint64_t bits = scramble(scramble(schedule->world->setup.seed, channel), number);
    size_t size = choose_size(schedule, bits);
    return (rc_bytes){noise() + scramble(bits, 0) % RC_MAX_CHUNK, MIN(size, most)};
}

bool bytes_equal(rc_bytes a, rc_bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}
