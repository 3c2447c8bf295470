#include "tests/sim/inbox.h"
#include "tests/sim/testing.h"

/* What the members' calls came to, taken together. */
struct results {
    size_t by_status[RC_ENDED + 1];
    size_t bytes, lost_count;
    rc_id first_lost;
};

static void on_done(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay;
    struct results *results = arg;
    results->by_status[result->status]++;
    results->bytes += result->bytes.size;
    results->lost_count = result->lost_count;
    results->first_lost = result->lost_count ? result->lost[0] : RC_NOBODY;
}

static rc_status call(struct daemon *daemon, rc_group *group, size_t size, bool to_all,
                      struct results *results)
{
    return grpcomm_reduce(daemon->grpcomm, group,
                          &(struct contribution){zero_bytes(size), NULL, to_all, on_done, results});
}

static void call_on_the_living(struct world *world, size_t size, bool to_all,
                               struct results *results)
{
    for (rc_id id = 0; id < world->size; id++)
        if (daemon_is_alive(&world->daemons[id]))
            assert_int_equal(call(&world->daemons[id], NULL, size, to_all, results), RC_OK);
}

TEST(a_barrier_waits_for_the_last_member)
{
    struct world *world = inboxes_new(setup_of("binomial", 9));
    struct results results = {0};
    for (rc_id id = 0; id < world->size; id++) {
        world_run(world, 100 * SECOND);
        assert_int_equal(results.by_status[RC_OK], 0);
        call(&world->daemons[id], NULL, 0, true, &results);
    }
    world_run(world, MS);
    assert_int_equal(results.by_status[RC_OK], 9);
    inboxes_free(world);
}

TEST(a_gather_gives_its_bytes_to_the_root_and_an_allgather_to_all)
{
    struct world *world = inboxes_new(setup_of("radix:2", 6));
    struct results gather = {0};
    struct results allgather = {0};
    call_on_the_living(world, 10, false, &gather);
    call_on_the_living(world, 10, true, &allgather);
    world_run(world, MS);
    assert_int_equal(gather.by_status[RC_OK], 6);
    assert_int_equal(gather.bytes, 60);
    assert_int_equal(allgather.bytes, 360);
    inboxes_free(world);
}

TEST(one_that_is_open_during_a_loss_fails_for_latecomers_too_and_the_next_works)
{
    struct world *world = inboxes_new(setup_of("linear", 4));
    struct results first = {0};
    struct results next = {0};
    call(&world->daemons[3], NULL, 1, true, &first);
    daemon_kill(&world->daemons[2]);
    world_run(world, SECOND);
    assert_int_equal(first.by_status[RC_LOST], 1);
    call(&world->daemons[0], NULL, 1, true, &first);
    call(&world->daemons[1], NULL, 1, true, &first);
    call_on_the_living(world, 1, true, &next);
    world_run(world, MS);
    assert_int_equal(first.by_status[RC_LOST], 3);
    assert_int_equal(first.lost_count, 1);
    assert_int_equal(first.first_lost, 2);
    assert_int_equal(next.by_status[RC_OK], 3);
    assert_int_equal(next.bytes, 9);
    inboxes_free(world);
}

TEST(a_freed_group_goes_on_through_the_loss_of_a_relay)
{
    static const rc_id members[] = {2, 3};
    struct world *world = inboxes_new(setup_of("linear", 4));
    struct results results = {0};
    daemon_kill(&world->daemons[1]);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct daemon *daemon = &world->daemons[members[i]];
        rc_group *group = grpcomm_group(daemon->grpcomm, 1, members, COUNT_OF(members));
        assert_int_equal(call(daemon, group, 1, false, &results), RC_INVALID); /* no root in it */
        assert_int_equal(call(daemon, group, 1, true, &results), RC_OK);
        rc_group_free(group);
    }
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_OK], 2);
    inboxes_free(world);
}

TEST(cancelling_a_group_ends_its_open_calls_and_no_others)
{
    static const rc_id members[] = {2, 3};
    struct world *world = inboxes_new(setup_of("linear", 4));
    struct results results = {0};
    struct daemon *caller = &world->daemons[3];
    rc_group *group = grpcomm_group(caller->grpcomm, 1, members, COUNT_OF(members));
    call(caller, group, 1, true, &results);
    call(caller, NULL, 1, true, &results);
    world_run(world, SECOND);
    grpcomm_cancel(caller->grpcomm, group);
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_ENDED], 1);
    for (rc_id id = 0; id < 3; id++)
        call(&world->daemons[id], NULL, 1, true, &results);
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_OK], 4);
    rc_group_free(group);
    inboxes_free(world);
}

TEST(results_do_not_pile_up_for_a_stopped_daemon_outside_the_group)
{
    struct world *world = inboxes_new(setup_of("radix", 3));
    struct daemon *member = &world->daemons[1];
    rc_group *group = grpcomm_group(member->grpcomm, 1, &member->id, 1);
    struct results results = {0};
    daemon_stop(&world->daemons[2]);
    for (int i = 0; i < 12; i++)
        call(member, group, (size_t)1 << 20, true, &results);
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_OK], 8);
    daemon_continue(&world->daemons[2]);
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_OK], 12);
    rc_group_free(group);
    inboxes_free(world);
}

TEST(a_result_past_the_limit_fails_on_all)
{
    struct world *world = inboxes_new(setup_of("radix", 2));
    struct results results = {0};
    assert_int_equal(call(world->daemons, NULL, RC_MAX_MESSAGE + 1, true, &results), RC_TOO_BIG);
    call_on_the_living(world, RC_MAX_MESSAGE / 2 + 1, true, &results);
    world_run(world, SECOND);
    assert_int_equal(results.by_status[RC_TOO_BIG], 2);
    inboxes_free(world);
}

TEST(an_open_call_completes_when_the_overlay_is_freed)
{
    struct world *world = inboxes_new(setup_of("radix", 2));
    struct results results = {0};
    call(world->daemons, NULL, 0, true, &results);
    world_run(world, MS);
    inboxes_free(world);
    assert_int_equal(results.by_status[RC_ENDED], 1);
}

/* Frames for each daemon, when a quarter of them die within a second and a barrier is open. */
static uint64_t cost_of_mass_loss(uint32_t size)
{
    struct setup setup = setup_of("radix", size);
    setup.jitter = MS;
    struct world *world = inboxes_new(setup);
    world_run(world, SECOND);
    struct results results = {0};
    for (rc_id id = 0; id < size; id++)
        if (id % 4 != 1)
            call(&world->daemons[id], NULL, 0, true, &results);
    for (rc_id id = 1; id < size; id += 4) {
        daemon_kill(&world->daemons[id]);
        world_run(world, 4 * SECOND / size);
    }
    world_run(world, 8 * SECOND);
    assert_int_equal(results.by_status[RC_LOST], size - size / 4);
    uint64_t frames = 0;
    for (rc_id id = 0; id < size; id++) {
        assert_int_equal(world_has_lost(world, id), id % 4 == 1);
        frames += world->daemons[id].load.frames;
    }
    inboxes_free(world);
    return frames / size;
}

TEST(a_mass_loss_costs_each_daemon_about_the_same_at_any_size)
{
    assert_in_range(cost_of_mass_loss(2048), 1, 3 * cost_of_mass_loss(128));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_barrier_waits_for_the_last_member),
        cmocka_unit_test(a_gather_gives_its_bytes_to_the_root_and_an_allgather_to_all),
        cmocka_unit_test(
            one_that_is_open_during_a_loss_fails_for_latecomers_too_and_the_next_works),
        cmocka_unit_test(a_freed_group_goes_on_through_the_loss_of_a_relay),
        cmocka_unit_test(cancelling_a_group_ends_its_open_calls_and_no_others),
        cmocka_unit_test(results_do_not_pile_up_for_a_stopped_daemon_outside_the_group),
        cmocka_unit_test(a_result_past_the_limit_fails_on_all),
        cmocka_unit_test(an_open_call_completes_when_the_overlay_is_freed),
        cmocka_unit_test(a_mass_loss_costs_each_daemon_about_the_same_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
