#include "tests/sim/inbox.h"
#include "tests/sim/testing.h"

#define MIB ((size_t)1 << 20)
#define CHUNK ((size_t)64 << 10)
#define TAG 7

/* Writes to the root until the stream is full, and returns how many bytes that took. */
static size_t fill(struct world *world, rc_id from, rc_tag tag)
{
    size_t size = 0;
    while (rml_stream_write(world->daemons[from].rml, RC_ROOT, tag, zero_bytes(CHUNK)) == RC_OK)
        size += CHUNK;
    return size;
}

static void pause_root(struct world *world, bool paused)
{
    rml_stream_pause(world->daemons[RC_ROOT].rml, TAG, paused);
}

TEST(a_short_stream_needs_no_credit)
{
    struct world *world = inboxes_new(setup_of("radix", 2));
    pause_root(world, true);
    assert_int_equal(rml_stream_write(world->daemons[1].rml, RC_ROOT, TAG, zero_bytes(100)), RC_OK);
    assert_int_equal(rml_stream_write(world->daemons[1].rml, RC_ROOT, TAG, NO_BYTES), RC_OK);
    world_run(world, MS);
    assert_int_equal(inbox_of(world, RC_ROOT)->count, 2);
    inboxes_free(world);
}

TEST(a_chunk_past_the_limit_is_refused)
{
    struct world *world = inboxes_new(setup_of("radix", 2));
    struct rml *rml = world->daemons[1].rml;
    assert_int_equal(rml_stream_write(rml, RC_ROOT, TAG, zero_bytes(RC_MAX_CHUNK + 1)), RC_TOO_BIG);
    assert_int_equal(rml_stream_write(rml, RC_ROOT, TAG, zero_bytes(RC_MAX_CHUNK)), RC_OK);
    world_run(world, MS);
    assert_int_equal(inbox_of(world, RC_ROOT)->bytes, RC_MAX_CHUNK);
    inboxes_free(world);
}

TEST(a_paused_tag_holds_up_its_own_senders_alone)
{
    struct world *world = inboxes_new(setup_of("linear", 3));
    pause_root(world, true);
    size_t held = fill(world, 2, TAG);
    size_t other = fill(world, 2, TAG + 1);
    assert_int_equal(held, MIB / 2);
    assert_int_equal(rml_stream_write(world->daemons[2].rml, RC_ROOT, TAG, NO_BYTES), RC_OK);
    world_run(world, 100 * SECOND);
    assert_int_equal(inbox_of(world, RC_ROOT)->bytes, other);

    pause_root(world, false);
    world_run(world, MS);
    assert_int_equal(inbox_of(world, RC_ROOT)->bytes, other + held);
    assert_int_equal(inbox_of(world, RC_ROOT)->last.size, 0);
    inboxes_free(world);
}

/* Leaves each sender from `first` on with one large chunk on offer to the paused root. */
static void offer_from(struct world *world, rc_id first)
{
    pause_root(world, true);
    for (rc_id id = first; id < world->size; id++)
        rml_stream_write(world->daemons[id].rml, RC_ROOT, TAG, zero_bytes(MIB / 2));
    world_run(world, MS);
}

TEST(however_many_send_one_budget_is_in_flight)
{
    struct world *world = inboxes_new(setup_of("radix", 40));
    offer_from(world, 1);
    pause_root(world, false);
    pause_root(world, true);
    world_run(world, 10 * SECOND);
    assert_int_equal(inbox_of(world, RC_ROOT)->bytes, MIB);
    inboxes_free(world);
}

TEST(frozen_senders_hold_up_a_healthy_one_for_a_moment_only)
{
    struct world *world = inboxes_new(setup_of("direct", 60));
    const struct inbox *inbox = inbox_of(world, RC_ROOT);
    offer_from(world, 2);
    for (rc_id id = 2; id < world->size; id++)
        daemon_stop(&world->daemons[id]);
    pause_root(world, false);
    size_t healthy = fill(world, 1, TAG);
    world_run(world, 3 * SECOND);
    assert_int_equal(inbox->bytes, healthy);

    /* And what they were granted is still bounded. */
    pause_root(world, true);
    for (rc_id id = 2; id < world->size; id++)
        daemon_continue(&world->daemons[id]);
    world_run(world, 10 * SECOND);
    assert_int_equal(inbox->bytes, healthy + MIB);
    pause_root(world, false);
    world_run(world, SECOND);
    for (rc_id id = 2; id < world->size; id++)
        assert_int_equal(inbox->bytes_from[id], MIB / 2);
    inboxes_free(world);
}

TEST(a_writer_that_waits_for_a_lost_reader_is_woken)
{
    struct world *world = inboxes_new(setup_of("radix", 3));
    struct rml *rml = world->daemons[1].rml;
    daemon_kill(&world->daemons[2]);
    while (rml_stream_write(rml, 2, TAG, zero_bytes(CHUNK)) == RC_OK)
        continue;
    world_run(world, SECOND);
    assert_int_equal(inbox_of(world, 1)->writables, 1);
    assert_int_equal(rml_stream_write(rml, 2, TAG, zero_bytes(1)), RC_LOST);
    inboxes_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_stream_needs_no_credit),
        cmocka_unit_test(a_chunk_past_the_limit_is_refused),
        cmocka_unit_test(a_paused_tag_holds_up_its_own_senders_alone),
        cmocka_unit_test(however_many_send_one_budget_is_in_flight),
        cmocka_unit_test(frozen_senders_hold_up_a_healthy_one_for_a_moment_only),
        cmocka_unit_test(a_writer_that_waits_for_a_lost_reader_is_woken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
