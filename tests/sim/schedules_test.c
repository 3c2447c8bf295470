#include "tests/sim/schedule.h"
#include "tests/sim/testing.h"

#define SCHEDULES 4000

TEST(seeded_schedules_keep_every_rule)
{
    uint64_t tallies[TALLIES] = {0};
    for (unsigned seed = 0; seed < SCHEDULES; seed++) {
        struct outcome outcome = schedule_run(seed, SABOTAGE_NONE, NULL);
        if (*outcome.failure.text)
            fail_msg("%s. See: tests/sim/simulate trace %u", outcome.failure.text, seed);
        for (enum tally tally = 0; tally < TALLIES; tally++)
            tallies[tally] += outcome.tallies[tally];
    }
    for (enum tally tally = 0; tally < TALLIES; tally++)
        assert_true(tallies[tally] >= 100);
}

static char *trace_of(uint64_t seed, enum sabotage sabotage)
{
    char *text;
    size_t size;
    FILE *trace = open_memstream(&text, &size);
    schedule_run(seed, sabotage, trace);
    fclose(trace);
    return text;
}

TEST(a_trace_does_not_change_what_happens)
{
    FILE *trace = fopen("/dev/null", "we");
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t digest = schedule_run(seed, SABOTAGE_NONE, NULL).digest;
        assert_int_equal(schedule_run(seed, SABOTAGE_NONE, trace).digest, digest);
        assert_int_not_equal(schedule_run(seed + 1, SABOTAGE_NONE, NULL).digest, digest);
    }
    fclose(trace);
}

static void assert_caught(enum sabotage sabotage, const char *complaint)
{
    uint64_t seed = 0;
    while (!strstr(schedule_run(seed, sabotage, NULL).failure.text, complaint))
        assert_true(++seed < 200);
    char *first = trace_of(seed, sabotage);
    char *replay = trace_of(seed, sabotage);
    assert_non_null(strstr(first, complaint));
    assert_string_equal(first, replay);
    free(first);
    free(replay);
}

TEST(a_broken_resend_is_caught_and_replays)
{
    assert_caught(SABOTAGE_RESEND, "got only");
    assert_caught(SABOTAGE_RESEND, "never completed");
}

TEST(the_end_of_a_healthy_daemon_is_caught)
{
    assert_caught(SABOTAGE_KERNEL, "was healthy");
}

TEST(damaged_bytes_are_caught)
{
    assert_caught(SABOTAGE_BYTES, "not next");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_schedules_keep_every_rule),
        cmocka_unit_test(a_trace_does_not_change_what_happens),
        cmocka_unit_test(a_broken_resend_is_caught_and_replays),
        cmocka_unit_test(the_end_of_a_healthy_daemon_is_caught),
        cmocka_unit_test(damaged_bytes_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
