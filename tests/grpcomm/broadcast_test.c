#include <sys/resource.h>

#include "tests/sim/inbox.h"
#include "tests/sim/testing.h"

#define MIB ((size_t)1 << 20)

static rc_status broadcast(struct world *world, rc_id from, const rc_group *group, size_t size)
{
    return grpcomm_broadcast(world->daemons[from].grpcomm, group, 0, zero_bytes(size));
}

TEST(all_see_one_order_though_a_relay_dies_with_broadcasts_in_hand)
{
    struct setup setup = setup_of("radix:2", 15);
    setup.jitter = MS;
    struct world *world = inboxes_new(setup);
    daemon_stop(&world->daemons[1]);
    for (rc_id id = 2; id < world->size; id++)
        assert_int_equal(broadcast(world, id, NULL, id), RC_OK);
    world_run(world, SECOND);
    daemon_kill(&world->daemons[1]);
    world_run(world, 5 * SECOND);
    for (rc_id id = 2; id < world->size; id++) {
        assert_int_equal(inbox_of(world, id)->count, 13);
        assert_int_equal(inbox_of(world, id)->digest, inbox_of(world, RC_ROOT)->digest);
    }
    inboxes_free(world);
}

TEST(only_members_get_it_and_the_sender_need_not_be_one)
{
    static const rc_id members[] = {2, 3, 5};
    struct world *world = inboxes_new(setup_of("linear", 7));
    rc_group *group = grpcomm_group(world->daemons[6].grpcomm, 1, members, COUNT_OF(members));
    assert_int_equal(broadcast(world, 6, group, 1), RC_OK);
    rc_group_free(group);
    world_run(world, MS);
    for (rc_id id = 0; id < world->size; id++)
        assert_int_equal(inbox_of(world, id)->count, id == 2 || id == 3 || id == 5);
    inboxes_free(world);
}

TEST(a_stopped_daemon_slows_the_sender_down)
{
    struct world *world = inboxes_new(setup_of("linear", 3));
    daemon_stop(&world->daemons[2]);
    size_t accepted = 0;
    for (; accepted < 100 && broadcast(world, 1, NULL, MIB) == RC_OK; accepted++)
        world_run(world, MS);
    assert_int_equal(accepted, 16); /* the root's window, and the sender's */
    daemon_continue(&world->daemons[2]);
    world_run(world, SECOND);
    assert_int_equal(inbox_of(world, 1)->writables, 1);
    assert_int_equal(inbox_of(world, 2)->count, accepted);
    inboxes_free(world);
}

TEST(the_copies_for_many_children_stay_within_64_mib)
{
    struct world *world = inboxes_new(setup_of("radix", 33));
    daemon_stop(&world->daemons[2]);
    for (int i = 0; i < 8; i++)
        assert_int_equal(broadcast(world, RC_ROOT, NULL, MIB), RC_OK);
    world_run(world, SECOND);
    assert_int_equal(inbox_of(world, 1)->bytes, 64 * MIB / 32);
    inboxes_free(world);
}

static size_t peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss << 10;
}

TEST(the_children_share_one_copy_of_a_large_broadcast)
{
    struct world *world = inboxes_new(setup_of("direct", 129));
    for (rc_id id = 2; id < world->size; id++)
        daemon_stop(&world->daemons[id]);
    size_t before = peak_memory();
    assert_int_equal(broadcast(world, RC_ROOT, NULL, 8 * MIB), RC_OK);
    world_run(world, SECOND);
    assert_int_equal(inbox_of(world, 1)->bytes, 8 * MIB);
    assert_in_range(peak_memory() - before, 0, 16 * (8 * MIB));
    inboxes_free(world);
}

TEST(one_past_the_limit_is_refused)
{
    struct world *world = inboxes_new(setup_of("radix", 2));
    assert_int_equal(broadcast(world, 1, NULL, RC_MAX_MESSAGE + 1), RC_TOO_BIG);
    inboxes_free(world);
}

TEST(a_group_has_a_name_and_ascending_members_that_exist)
{
    struct world *world = inboxes_new(setup_of("radix", 4));
    struct grpcomm *grpcomm = world->daemons->grpcomm;
    assert_null(grpcomm_group(grpcomm, 0, (rc_id[]){1, 2}, 2));
    assert_null(grpcomm_group(grpcomm, 1, (rc_id[]){1, 2}, 0));
    assert_null(grpcomm_group(grpcomm, 1, (rc_id[]){2, 1}, 2));
    assert_null(grpcomm_group(grpcomm, 1, (rc_id[]){1, 1}, 2));
    assert_null(grpcomm_group(grpcomm, 1, (rc_id[]){1, 4}, 2));
    inboxes_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_see_one_order_though_a_relay_dies_with_broadcasts_in_hand),
        cmocka_unit_test(only_members_get_it_and_the_sender_need_not_be_one),
        cmocka_unit_test(a_stopped_daemon_slows_the_sender_down),
        cmocka_unit_test(the_copies_for_many_children_stay_within_64_mib),
        cmocka_unit_test(the_children_share_one_copy_of_a_large_broadcast),
        cmocka_unit_test(one_past_the_limit_is_refused),
        cmocka_unit_test(a_group_has_a_name_and_ascending_members_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
