#include "tests/sim/inbox.h"
#include "tests/sim/testing.h"

#define TIMEOUT (60 * SECOND)

static uint64_t lost_set(const struct world *world)
{
    uint64_t lost = 0;
    for (rc_id id = 0; id < world->size; id++)
        lost |= (uint64_t)world_has_lost(world, id) << id;
    return lost;
}

/* Exactly these are lost, and all others are in the tree. */
static void assert_lost(const struct world *world, uint64_t lost)
{
    assert_int_equal(lost_set(world), lost);
    for (rc_id id = 0; id < world->size; id++)
        if (!(lost & BIT(id)))
            assert_true(daemon_is_alive(&world->daemons[id]) &&
                        daemon_is_attached(&world->daemons[id]));
}

static void kill_all(struct world *world, uint64_t set)
{
    for (rc_id id = 0; id < world->size; id++)
        if (set & BIT(id))
            daemon_kill(&world->daemons[id]);
}

TEST(orphans_go_to_the_nearest_ancestor_within_a_second_of_the_death)
{
    static const char *const trees[] = {"radix:2", "binomial", "linear", "direct"};
    static const uint32_t timeouts_ms[] = {500, 3000, 60000};
    for (size_t i = 0; i < COUNT_OF(trees) * COUNT_OF(timeouts_ms); i++) {
        struct setup setup = setup_of(trees[i % COUNT_OF(trees)], 16);
        setup.heartbeat_timeout_ms = timeouts_ms[i / COUNT_OF(trees)];
        struct world *world = inboxes_new(setup);
        kill_all(world, BIT(3) | BIT(6));
        world_run(world, SECOND);
        assert_lost(world, BIT(3) | BIT(6));
        assert_int_equal(world->daemons[3].finding, FINDING_EXITED);
        if (setup.heartbeat_timeout_ms > 500) /* or their patience is shorter than the news */
            assert_int_equal(routes_epoch(world_routes(world)), 2);
        inboxes_free(world);
    }
}

TEST(a_chain_of_deaths_costs_the_grace_once)
{
    struct world *world = inboxes_new(setup_of("linear", 24));
    uint64_t chain = BIT(22) - BIT(2);
    kill_all(world, chain);
    world_run(world, 3 * SECOND + 20 * SECOND / 2);
    assert_lost(world, chain);
    inboxes_free(world);
}

TEST(a_cut_off_chain_costs_the_timeout_once_and_ends_at_once)
{
    struct world *world = inboxes_new(setup_of("linear", 24));
    uint64_t chain = BIT(24) - BIT(4);
    world_cut(world, chain, ~chain, 1);
    world_run(world, TIMEOUT - SECOND);
    assert_int_equal(lost_set(world), 0);
    assert_true(daemon_is_alive(&world->daemons[4]));
    world_run(world, 6 * SECOND);
    for (rc_id id = 4; id < world->size; id++)
        assert_false(daemon_is_alive(&world->daemons[id]));
    world_run(world, 10 * SECOND + 20 * (3 * SECOND));
    assert_lost(world, chain);
    inboxes_free(world);
}

TEST(an_orphan_behind_a_rejecting_firewall_is_not_taken_for_dead)
{
    struct world *world = inboxes_new(setup_of("linear", 5));
    world->daemons[4].rejects = true;
    kill_all(world, BIT(2) | BIT(3));
    world_run(world, 10 * SECOND);
    assert_lost(world, BIT(2) | BIT(3));
    inboxes_free(world);
}

TEST(a_stopped_daemon_is_named_then_lost_and_ends_when_it_wakes)
{
    struct world *world = inboxes_new(setup_of("linear", 4));
    struct daemon *stopped = &world->daemons[2];
    daemon_stop(stopped);
    world_run(world, 5 * SECOND);
    assert_int_equal(stopped->finding, FINDING_STALLED);
    world_run(world, TIMEOUT - 7 * SECOND);
    assert_lost(world, 0);
    world_run(world, 4 * SECOND);
    assert_int_equal(stopped->finding, FINDING_HUNG);
    assert_lost(world, BIT(2));
    daemon_continue(stopped);
    world_run(world, SECOND);
    assert_true(stopped->ended_alone);
    assert_lost(world, BIT(2));
    inboxes_free(world);
}

TEST(a_cut_between_one_pair_moves_the_child_to_the_root)
{
    struct world *world = inboxes_new(setup_of("linear", 5));
    world_cut(world, BIT(2), BIT(3), 1);
    world_run(world, 2 * TIMEOUT);
    assert_lost(world, 0);
    assert_int_equal(routes_parent(world_routes(world), 3), RC_ROOT);
    assert_int_equal(routes_epoch(world_routes(world)), 1);
    inboxes_free(world);
}

TEST(a_child_that_hesitates_to_leave_its_parent_takes_the_root_as_heir)
{
    for (uint64_t delay = 0; delay < 6 * SECOND; delay += 100 * MS) {
        struct world *world = inboxes_new(setup_of("linear", 3));
        world_cut(world, BIT(1), ~BIT(1), 1);
        world_run(world, delay);
        rml_lose(world->daemons->rml, 1, FINDING_EXPELLED, 0);
        world_run(world, SECOND);
        assert_lost(world, BIT(1));
        inboxes_free(world);
    }
}

TEST(a_root_that_wakes_does_not_obey_an_old_accusation)
{
    struct world *world = inboxes_new(setup_of("linear", 5));
    daemon_stop(world->daemons);
    world_cut(world, BIT(2), BIT(3), 1);
    world_run(world, 3 * TIMEOUT);
    daemon_continue(world->daemons);
    world_run(world, 2 * TIMEOUT);
    assert_lost(world, 0);
    inboxes_free(world);
}

TEST(a_stopped_root_keeps_the_children_of_a_cut_off_daemon_alive)
{
    struct world *world = inboxes_new(setup_of("radix:2", 15));
    daemon_stop(world->daemons);
    world_cut(world, BIT(RC_ROOT), BIT(1), 1);
    world_run(world, 3 * TIMEOUT);
    daemon_continue(world->daemons);
    world_run(world, 2 * TIMEOUT);
    assert_lost(world, BIT(1));
    inboxes_free(world);
}

TEST(an_outage_of_the_whole_cluster_gives_the_root_no_children)
{
    for (uint64_t seconds = 5; seconds <= 55; seconds += 10) {
        struct setup setup = setup_of("radix:3", SMALL_WORLD);
        setup.jitter = MS;
        struct world *world = inboxes_new(setup);
        world_cut(world, UINT64_MAX, UINT64_MAX, 1);
        world_run(world, seconds * SECOND);
        world_cut(world, UINT64_MAX, UINT64_MAX, -1);
        world_run(world, TIMEOUT);
        assert_lost(world, 0);
        assert_int_equal(world_children(world, RC_ROOT), 3);
        inboxes_free(world);
    }
}

/* For some lengths, the outage ends between the retransmissions of the two ends. */
TEST(a_link_that_recovers_in_one_direction_only_is_replaced)
{
    for (uint64_t length = 25 * SECOND; length < 28 * SECOND; length += 20 * MS) {
        struct setup setup = setup_of("linear", 3);
        setup.seed = length;
        setup.jitter = MS;
        struct world *world = inboxes_new(setup);
        world_cut(world, UINT64_MAX, UINT64_MAX, 1);
        world_run(world, length);
        world_cut(world, UINT64_MAX, UINT64_MAX, -1);
        rml_send(world->daemons[2].rml, RC_ROOT, SERVICE_MESSAGE, 0, NO_BYTES);
        world_run(world, 6 * SECOND);
        assert_int_equal(inbox_of(world, RC_ROOT)->count, 1);
        inboxes_free(world);
    }
}

TEST(a_stopped_orphan_gets_the_whole_timeout)
{
    struct world *world = inboxes_new(setup_of("linear", 3));
    world_cut(world, BIT(1), BIT(RC_ROOT), 1);
    world_run(world, 25 * SECOND);
    daemon_stop(&world->daemons[2]);
    world_run(world, TIMEOUT - 5 * SECOND);
    daemon_continue(&world->daemons[2]);
    world_run(world, 5 * SECOND);
    assert_lost(world, BIT(1));
    inboxes_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orphans_go_to_the_nearest_ancestor_within_a_second_of_the_death),
        cmocka_unit_test(a_chain_of_deaths_costs_the_grace_once),
        cmocka_unit_test(a_cut_off_chain_costs_the_timeout_once_and_ends_at_once),
        cmocka_unit_test(an_orphan_behind_a_rejecting_firewall_is_not_taken_for_dead),
        cmocka_unit_test(a_stopped_daemon_is_named_then_lost_and_ends_when_it_wakes),
        cmocka_unit_test(a_cut_between_one_pair_moves_the_child_to_the_root),
        cmocka_unit_test(a_child_that_hesitates_to_leave_its_parent_takes_the_root_as_heir),
        cmocka_unit_test(a_root_that_wakes_does_not_obey_an_old_accusation),
        cmocka_unit_test(a_stopped_root_keeps_the_children_of_a_cut_off_daemon_alive),
        cmocka_unit_test(an_outage_of_the_whole_cluster_gives_the_root_no_children),
        cmocka_unit_test(a_link_that_recovers_in_one_direction_only_is_replaced),
        cmocka_unit_test(a_stopped_orphan_gets_the_whole_timeout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
