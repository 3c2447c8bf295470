#include "routed/tree.h"
#include "tests/sim/testing.h"
#include "wire/basics.h"

static const char *const shapes[] = {"radix", "radix:2", "radix:7", "binomial", "direct", "linear"};

static struct tree tree_of(const char *name, uint32_t size)
{
    struct tree tree = {.size = size};
    assert_true(tree_parse(name, &tree));
    return tree;
}

static uint32_t depth(struct tree tree, rc_id id)
{
    uint32_t levels = 0;
    for (; id != RC_ROOT; levels++)
        id = tree_parent(&tree, id);
    return levels;
}

TEST(names_are_read_in_any_letter_case)
{
    assert_int_equal(tree_of("Radix", 1).radix, TREE_DEFAULT_RADIX);
    assert_int_equal(tree_of("RADIX:5", 1).radix, 5);
    assert_int_equal(tree_of("Linear", 1).radix, 1);
}

TEST(a_bad_name_changes_nothing)
{
    static const char *const names[] = {"",         "ring",     "radix:",        "radix:0",
                                        "radix:-1", "radix:2x", "radix:1048577", "linear:2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct tree tree = {.radix = 9};
        assert_false(tree_parse(names[i], &tree));
        assert_int_equal(tree.radix, 9);
    }
}

static void assert_spans(struct tree tree)
{
    uint32_t children = 0;
    for (rc_id id = 0; id < tree.size; id++) {
        rc_id last = id;
        rc_id child;
        for (uint32_t i = 0; (child = tree_child(&tree, id, i)) != RC_NOBODY; i++, children++) {
            assert_in_range(child, last + 1, tree.size - 1);
            assert_int_equal(tree_parent(&tree, child), id);
            last = child;
        }
    }
    assert_int_equal(children, tree.size - 1);
    assert_int_equal(tree_parent(&tree, RC_ROOT), RC_NOBODY);
}

TEST(every_daemon_is_the_child_of_one_with_a_lower_id)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (uint32_t size = 1; size <= 300; size++)
            assert_spans(tree_of(shapes[i], size));
        assert_spans(tree_of(shapes[i], RC_MAX_DAEMONS));
    }
}

TEST(each_shape_is_as_deep_as_its_name_says)
{
    assert_int_equal(depth(tree_of("direct", 256), 255), 1);
    assert_int_equal(depth(tree_of("radix", 256), 32), 1);
    assert_int_equal(depth(tree_of("radix", 256), 33), 2);
    assert_int_equal(depth(tree_of("binomial", 256), 128), 1);
    assert_int_equal(depth(tree_of("binomial", 256), 255), 8);
    assert_int_equal(depth(tree_of("linear", 256), 255), 255);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_read_in_any_letter_case),
        cmocka_unit_test(a_bad_name_changes_nothing),
        cmocka_unit_test(every_daemon_is_the_child_of_one_with_a_lower_id),
        cmocka_unit_test(each_shape_is_as_deep_as_its_name_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
