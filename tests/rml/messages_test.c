#include "tests/sim/inbox.h"
#include "tests/sim/testing.h"

#define MIB ((size_t)1 << 20)

static void send_to(struct world *world, rc_id from, rc_id to, rc_bytes bytes)
{
    rml_send(world->daemons[from].rml, to, SERVICE_MESSAGE, 0, bytes);
}

TEST(a_message_to_oneself_arrives_after_the_call)
{
    struct world *world = inboxes_new(setup_of("radix", 1));
    send_to(world, RC_ROOT, RC_ROOT, NO_BYTES);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 0);
    world_run(world, MS);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 1);
    inboxes_free(world);
}

TEST(the_largest_message_arrives_whole_through_a_reset)
{
    struct setup setup = setup_of("linear", 4);
    setup.bytes_per_us = 100;
    struct world *world = inboxes_new(setup);
    send_to(world, 3, RC_ROOT, zero_bytes(RC_MAX_MESSAGE));
    world_run(world, 300 * MS);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 0);
    daemon_reset_link(&world->daemons[2], 1, MS);
    world_run(world, 5 * SECOND);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 1);
    assert_int_equal(inbox_of(world, RC_ROOT)->bytes, RC_MAX_MESSAGE);
    inboxes_free(world);
}

TEST(a_slow_path_carries_nothing_twice)
{
    struct setup setup = setup_of("linear", 3);
    setup.bytes_per_us = 1;
    struct world *world = inboxes_new(setup);
    send_to(world, 2, RC_ROOT, zero_bytes(8 * MIB));
    daemon_stop(&world->daemons[1]);
    world_run(world, 20 * SECOND);
    daemon_continue(&world->daemons[1]);
    world_run(world, 20 * SECOND);
    assert_in_range(world->daemons[RC_ROOT].load.bytes, 8 * MIB, 8 * MIB + MIB / 16);
    inboxes_free(world);
}

TEST(a_full_window_says_so_and_then_that_there_is_room)
{
    struct world *world = inboxes_new(setup_of("radix", 3));
    struct rml *rml = world->daemons[1].rml;
    daemon_stop(&world->daemons[2]);
    size_t accepted = 0;
    for (; rml_room(rml, 2) == RC_OK && accepted < 100; accepted++)
        send_to(world, 1, 2, zero_bytes(MIB));
    assert_int_equal(accepted, 8);
    assert_int_equal(rml_room(rml, RC_ROOT), RC_OK);
    world_run(world, 10 * SECOND);
    assert_int_equal(rml_room(rml, 2), RC_FULL);

    inbox_of(world, 1)->writables = 0;
    daemon_continue(&world->daemons[2]);
    world_run(world, 2 * SECOND);
    assert_int_equal(inbox_of(world, 1)->writables, 1);
    assert_int_equal(inbox_of(world, 2)->count, 8);
    assert_int_equal(rml_room(rml, 2), RC_OK);
    inboxes_free(world);
}

TEST(there_is_no_room_for_the_unknown_the_lost_or_after_the_end)
{
    struct world *world = inboxes_new(setup_of("radix", 3));
    struct rml *rml = world->daemons[1].rml;
    assert_int_equal(rml_room(rml, 3), RC_INVALID);
    daemon_kill(&world->daemons[2]);
    world_run(world, SECOND);
    assert_int_equal(rml_room(rml, 2), RC_LOST);
    rml_end(rml, "enough");
    assert_int_equal(rml_room(rml, RC_ROOT), RC_ENDED);
    inboxes_free(world);
}

TEST(an_abort_passes_the_data_that_is_queued)
{
    struct setup setup = setup_of("linear", 3);
    setup.bytes_per_us = 1;
    struct world *world = inboxes_new(setup);
    send_to(world, 2, RC_ROOT, zero_bytes(8 * MIB));
    world_run(world, SECOND);
    rml_end(world->daemons[2].rml, "enough");
    world_run(world, SECOND);
    assert_true(world->daemons[RC_ROOT].ended);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 0);
    inboxes_free(world);
}

TEST(frames_that_are_cut_short_or_misaddressed_deliver_nothing)
{
    static const enum frame_type types[] = {FRAME_BEAT, FRAME_ROUTES, FRAME_DATA, FRAME_POLL,
                                            FRAME_ACK};
    static const rc_id ids[] = {RC_ROOT, 1, 2, 3, RC_NOBODY};
    struct world *world = inboxes_new(setup_of("linear", 3));
    struct clock *dice = &world->clock;
    for (int i = 0; i < 2000; i++) {
        struct frame_header header = {.type = types[draw(dice, COUNT_OF(types))]};
        header.lane = (enum lane)draw(dice, LANES);
        header.from = ids[draw(dice, COUNT_OF(ids))];
        header.to = ids[draw(dice, COUNT_OF(ids))];
        bool whole = header.from >= world->size || header.to >= world->size;
        struct frame *frame = frame_new(header, zero_bytes(draw(dice, whole ? 64 : 17)), NO_BYTES);
        rml_receive(world->daemons[1].rml, one_in(dice, 2) ? RC_ROOT : 2, frame);
        frame_release(frame);
    }
    send_to(world, 2, RC_ROOT, zero_bytes(1));
    world_run(world, SECOND);
    for (rc_id id = 0; id < world->size; id++)
        assert_int_equal(inbox_of(world, id)->count, id == RC_ROOT);
    inboxes_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_to_oneself_arrives_after_the_call),
        cmocka_unit_test(the_largest_message_arrives_whole_through_a_reset),
        cmocka_unit_test(a_slow_path_carries_nothing_twice),
        cmocka_unit_test(a_full_window_says_so_and_then_that_there_is_room),
        cmocka_unit_test(there_is_no_room_for_the_unknown_the_lost_or_after_the_end),
        cmocka_unit_test(an_abort_passes_the_data_that_is_queued),
        cmocka_unit_test(frames_that_are_cut_short_or_misaddressed_deliver_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
