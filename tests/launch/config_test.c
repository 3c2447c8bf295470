#include "launch/config.h"

#include "tests/property.h"

static int start(void **state)
{
    *state = rc_config_new();
    return 0;
}

static int stop(void **state)
{
    rc_config_free(*state);
    return 0;
}

static void every_default_is_valid_and_in_force(void **state)
{
    const rc_config *config = *state;
    const rc_setting *setting;
    for (size_t i = 0; (setting = rc_setting_at(i)); i++)
        assert_string_equal(rc_config_get(config, setting->name), setting->initial);
    assert_int_equal(config->launch_timeout_ms, 30000);
    assert_int_equal(config->connect_timeout_ms, 10000);
    assert_int_equal(config->heartbeat_timeout_ms, 60000);
    assert_null(rc_config_get(config, "colour"));
}

static void a_bad_value_is_quoted_and_changes_nothing(void **state)
{
    static const char *const bad[][2] = {{"launcher", "rsh"},     {"ssh", ""},
                                         {"ssh", "ssh 'open"},    {"ssh", "$(echo ssh)"},
                                         {"ssh", "ssh; true"},    {"login-retries", "10001"},
                                         {"fanout", "0"},         {"fanout", "1025"},
                                         {"routing", "radix:0"},  {"if-include", "1/2"},
                                         {"ports", "0-5"},        {"ports", "9-8"},
                                         {"ports", "1-65536"},    {"ports", "5-"},
                                         {"tunnel", "perhaps"},   {"launch-timeout", "0"},
                                         {"connect-timeout", ""}, {"heartbeat-timeout", "0.4"}};
    rc_config *config = *state;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const char *name = bad[i][0];
        rc_config before = *config;
        rc_error error;
        assert_false(rc_config_set(config, name, bad[i][1], &error));
        assert_mentions(error.text, name);
        assert_mentions(error.text, bad[i][1]);
        assert_memory_equal(config, &before, sizeof before);
    }
    assert_false(rc_config_set(config, "colour", "red", NULL));
}

static void a_copy_has_the_values_and_the_words_as_the_root_expanded_them(void **state)
{
    static const char *const good[][2] = {
        {"launcher", "LOCAL"}, {"ssh", "ssh -i \"$KEY_FILE\" -o 'A b'"},
        {"ports", "5000"},     {"tunnel", "On"},
        {"if-exclude", "a,b"}, {"heartbeat-timeout", "0.5"}};
    setenv("KEY_FILE", "/the root's", true);
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_true(rc_config_set(*state, good[i][0], good[i][1], NULL));
    unsetenv("KEY_FILE");

    rc_config *copy = config_copy(*state);
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_string_equal(rc_config_get(copy, good[i][0]), good[i][1]);
    assert_true(copy->launcher == LAUNCHER_LOCAL && copy->tunnel);
    assert_true(copy->low_port == 5000 && copy->high_port == 5000);
    assert_string_equal(copy->filter.exclude, "a,b");
    assert_string_equal(copy->ssh[2], "/the root's");
    assert_string_equal(copy->ssh[4], "A b");
    rc_config_free(copy);
}

static void truncated_settings_are_refused(void **state)
{
    rc_buf packed = {0};
    config_pack(*state, &packed);
    for (size_t size = 0; size < packed.size; size++) {
        rc_reader reader = rc_read((rc_bytes){packed.data, size});
        assert_null(config_unpack(&reader));
    }
    rc_buf_free(&packed);
}

/* All settings travel in one frame. */
static void a_value_is_limited_as_typed_and_as_expanded(void **state)
{
    char *longest = rc_format("%2048s", "eth0");
    char *huge = rc_format("%0*d", 70000, 0);
    rc_error error;
    assert_true(rc_config_set(*state, "if-include", longest, &error));
    assert_false(rc_config_set(*state, "if-include", huge + 70000 - 2049, &error));
    assert_mentions(error.text, "2048 bytes");
    setenv("HUGE", huge, true);
    assert_false(rc_config_set(*state, "ssh", "ssh $HUGE", &error));
    assert_mentions(error.text, "bytes");
    free(longest);
    free(huge);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_default_is_valid_and_in_force),
        TEST(a_bad_value_is_quoted_and_changes_nothing),
        TEST(a_copy_has_the_values_and_the_words_as_the_root_expanded_them),
        TEST(truncated_settings_are_refused),
        TEST(a_value_is_limited_as_typed_and_as_expanded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
