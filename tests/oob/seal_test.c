#include "oob/seal.h"

#include "tests/property.h"

static void only_the_other_end_can_unmask_the_key(void **state)
{
    (void)state;
    enum {
        STARTER,
        DAEMON,
        ONLOOKER,
        PARTIES
    };
    uint8_t public_keys[PARTIES][SEAL_PUBLIC_SIZE];
    uint8_t seen[PARTIES][KEY_SIZE];
    struct seal *seals[PARTIES];
    for (int i = 0; i < PARTIES; i++)
        seals[i] = seal_new(public_keys[i]);
    uint8_t key[KEY_SIZE];
    fill(&(struct dice){{7}}, key, sizeof key);

    for (int i = 0; i < PARTIES; i++) {
        memcpy(seen[i], i == STARTER ? key : seen[STARTER], KEY_SIZE);
        rc_bytes theirs = {public_keys[i == STARTER ? DAEMON : STARTER], SEAL_PUBLIC_SIZE};
        assert_true(seal_apply(seals[i], theirs, seen[i]));
        assert_int_equal(memcmp(seen[i], key, KEY_SIZE) == 0, i == DAEMON);
        seal_free(seals[i]);
    }
}

/* All zeroes would make the shared secret zero, and so known to anyone. */
static void a_short_or_degenerate_public_key_is_refused(void **state)
{
    (void)state;
    static const uint8_t zero[SEAL_PUBLIC_SIZE];
    uint8_t ours[SEAL_PUBLIC_SIZE];
    uint8_t key[KEY_SIZE] = {0};
    struct seal *seal = seal_new(ours);
    assert_false(seal_apply(seal, (rc_bytes){ours, sizeof ours - 1}, key));
    assert_false(seal_apply(seal, (rc_bytes){zero, sizeof zero}, key));
    seal_free(seal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_other_end_can_unmask_the_key),
        cmocka_unit_test(a_short_or_degenerate_public_key_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
