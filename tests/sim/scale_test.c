#include "tests/sim/scale.h"
#include "tests/sim/testing.h"

/* Both have full inner daemons, so the busiest of them can be compared. */
#define SMALL_LOG 12
#define LARGE_LOG 16

static struct scale small, large;

static int measure(void **state)
{
    (void)state;
    small = scale_measure("radix", 1U << SMALL_LOG);
    large = scale_measure("radix", 1U << LARGE_LOG);
    return 0;
}

static bool grows_as_n_log_n(uint64_t at_small, uint64_t at_large)
{
    return at_small && at_large * SMALL_LOG <= (at_small << (LARGE_LOG - SMALL_LOG)) * LARGE_LOG;
}

TEST(no_total_grows_faster_than_n_log_n)
{
    for (enum phase phase = 0; phase < PHASES; phase++) {
        const struct load *few = &small.phases[phase].total;
        const struct load *many = &large.phases[phase].total;
        assert_true(grows_as_n_log_n(few->frames, many->frames));
        assert_true(grows_as_n_log_n(few->bytes, many->bytes));
    }
    assert_true(grows_as_n_log_n(small.total_memory, large.total_memory));
}

TEST(reports_along_a_line_do_grow_faster)
{
    struct scale few = scale_measure("linear", 16);
    struct scale many = scale_measure("linear", 256);
    assert_false(grows_as_n_log_n(few.phases[PHASE_REPORT].total.frames,
                                  many.phases[PHASE_REPORT].total.frames / 2));
}

TEST(only_the_root_keeps_anything_for_each_daemon)
{
    assert_true(large.root_memory > 8 * small.root_memory);
    assert_in_range(large.busiest_memory, 1, small.busiest_memory * 11 / 10);
}

TEST(a_collective_costs_a_daemon_the_same_at_any_size)
{
    for (enum phase phase = 0; phase < PHASE_REPORT; phase++) {
        const struct cost *few = &small.phases[phase];
        const struct cost *many = &large.phases[phase];
        assert_in_range(many->root.bytes, 1, few->root.bytes * 11 / 10);
        assert_in_range(many->busiest.bytes, 1, few->busiest.bytes * 11 / 10);
    }
}

TEST(hops_are_the_depth_of_the_tree)
{
    assert_int_equal(large.phases[PHASE_BROADCAST].hops, 4);
    assert_int_equal(large.phases[PHASE_BARRIER].hops, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_total_grows_faster_than_n_log_n),
        cmocka_unit_test(reports_along_a_line_do_grow_faster),
        cmocka_unit_test(only_the_root_keeps_anything_for_each_daemon),
        cmocka_unit_test(a_collective_costs_a_daemon_the_same_at_any_size),
        cmocka_unit_test(hops_are_the_depth_of_the_tree),
    };
    return cmocka_run_group_tests(tests, measure, NULL);
}
