/* The queue and the table, each beside a plain array that does the same. */
#include "tests/property.h"
#include "wire/queue.h"
#include "wire/table.h"

#define ITEMS 512

static void count_release(void *item)
{
    ++*(int *)item;
}

static void a_queue_keeps_its_order_as_it_grows_and_wraps(void **state)
{
    (void)state;
    static int items[20000];
    struct dice dice = {{5}};
    struct queue queue = {0};
    size_t pushed = 0;
    size_t popped = 0;
    while (pushed < COUNT_OF(items)) {
        if (below(&dice, 100) < (pushed / 1000 % 2 ? 70U : 40U))
            queue_push(&queue, &items[pushed++]);
        else
            assert_ptr_equal(queue_pop(&queue), popped < pushed ? &items[popped++] : NULL);
        size_t index = below(&dice, queue.count + 2);
        assert_ptr_equal(queue_at(&queue, index),
                         popped + index < pushed ? &items[popped + index] : NULL);
    }
    queue_clear(&queue, count_release);
    assert_true(popped < pushed);
    for (size_t i = 0; i < pushed; i++)
        assert_int_equal(items[i], i >= popped);
    assert_null(queue_pop(&queue));
}

static void a_table_holds_what_was_put_and_not_taken(void **state)
{
    (void)state;
    struct dice dice = {{6}};
    for (unsigned shift = 0; shift < 56; shift += 5) {
        int items[ITEMS] = {0};
        bool held[ITEMS] = {0};
        struct table table = {0};
        for (int round = 0; round < 10000; round++) {
            uint64_t i = below(&dice, ITEMS);
            assert_ptr_equal(table_get(&table, i << shift), held[i] ? &items[i] : NULL);
            if (held[i])
                assert_ptr_equal(table_take(&table, i << shift), &items[i]);
            else
                table_put(&table, i << shift, &items[i]);
            held[i] = !held[i];
        }
        table_clear(&table, count_release);
        for (size_t i = 0; i < ITEMS; i++)
            assert_int_equal(items[i], held[i]);
        assert_null(table_take(&table, 0));
    }
}

static void a_walk_that_takes_entries_sees_each_once(void **state)
{
    (void)state;
    int visits[ITEMS] = {0};
    struct table table = {0};
    for (size_t i = 0; i < ITEMS; i++)
        table_put(&table, i, &visits[i]);
    int *item;
    TABLE_FOREACH (item, &table)
        count_release(table_take(&table, (uint64_t)(item - visits)));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(visits[i], 1);
    assert_int_equal(table.count, 0);
    table_clear(&table, NULL);
}

static void a_table_does_not_grow_with_keys_that_are_gone(void **state)
{
    (void)state;
    struct table table = {0};
    for (uint64_t key = 0; key < 100000; key++) {
        table_put(&table, key, &table);
        table_take(&table, key - 10);
    }
    assert_int_equal(table.count, 10);
    assert_in_range(table.capacity, 10, 64);
    table_clear(&table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_keeps_its_order_as_it_grows_and_wraps),
        cmocka_unit_test(a_table_holds_what_was_put_and_not_taken),
        cmocka_unit_test(a_walk_that_takes_entries_sees_each_once),
        cmocka_unit_test(a_table_does_not_grow_with_keys_that_are_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
