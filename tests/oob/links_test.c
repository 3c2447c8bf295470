/* Links between daemons that share this process and its loop, over real loopback sockets. */
#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

#include "oob/oob.h"
#include "oob/tunnel.h"
#include "tests/property.h"
#include "wire/queue.h"

#define DEADLINE_S 60
#define KEY 1
#define OTHER_KEY 2

struct end {
    struct tls *tls;
    struct oob *oob;
    rc_id id;
    bool declines;
    unsigned offers, links, unlinks, refusals, probes;
    bool dialled, hung_up;
    rc_status probe_status;
    rc_attempt attempt; /* the latest at the best address */
    struct queue frames;
    struct pipe *tunnel;
    struct end *far; /* of the tunnel */
};

struct bench {
    struct event_base *base;
    struct end parent, child, other;
};

#define RUN_UNTIL(bench, condition)                                                                \
    while (!(condition))                                                                           \
    event_base_loop((bench)->base, EVLOOP_ONCE)

static bool accepts(void *arg, rc_id parent)
{
    (void)parent;
    struct end *end = arg;
    end->offers++;
    return !end->declines;
}

static void linked(void *arg, rc_id peer, bool dialled)
{
    (void)peer;
    struct end *end = arg;
    end->links++;
    end->dialled = dialled;
}

static void unlinked(void *arg, rc_id peer, bool hung_up)
{
    (void)peer;
    struct end *end = arg;
    end->unlinks++;
    end->hung_up = hung_up;
}

static void received(void *arg, rc_id peer, struct frame *frame)
{
    assert_int_equal(peer, frame->header.from);
    queue_push(&((struct end *)arg)->frames, frame_hold(frame));
}

static void refused(void *arg, rc_id peer, bool is_news)
{
    (void)is_news;
    (void)peer;
    ((struct end *)arg)->refusals++;
}

static void attempted(void *arg, rc_id peer, const rc_attempt *attempts, size_t count)
{
    assert_true(count && attempts->to == peer);
    ((struct end *)arg)->attempt = *attempts;
}

static void probed(rc_overlay *overlay, rc_status status, const rc_attempt *attempts, size_t count,
                   void *arg)
{
    (void)overlay;
    struct end *end = arg;
    end->probes++;
    end->probe_status = status;
    attempted(end, attempts->to, attempts, count);
}

static void open_end(struct bench *bench, struct end *end, rc_id id, uint8_t key)
{
    static const struct oob_events events = {accepts,  linked,  unlinked,
                                             received, refused, attempted};
    struct oob_options options = {.self = id,
                                  .transport = &tcp_transport,
                                  .loopback_only = true,
                                  .connect_timeout_ms = 30000};
    *end = (struct end){.tls = tls_new(), .id = id};
    assert_true(tls_prepare(end->tls, NULL));
    tls_set_key(end->tls, (uint8_t[KEY_SIZE]){[KEY_SIZE - 1] = key});
    end->oob = oob_new(bench->base, end->tls, &options, &events, end, NULL);
    assert_non_null(end->oob);
}

static void close_end(struct end *end)
{
    oob_free(end->oob);
    tls_free(end->tls);
    queue_clear(&end->frames, frame_release);
    end->oob = NULL;
    end->tls = NULL;
}

static int start(void **state)
{
    alarm(DEADLINE_S);
    struct bench *bench = *state = zeroes(1, sizeof *bench);
    bench->base = event_base_new();
    open_end(bench, &bench->parent, 1, KEY);
    open_end(bench, &bench->child, 2, KEY);
    return 0;
}

static int stop(void **state)
{
    struct bench *bench = *state;
    close_end(&bench->parent);
    close_end(&bench->child);
    close_end(&bench->other);
    int left = event_base_get_num_events(bench->base, EVENT_BASE_COUNT_ADDED);
    event_base_free(bench->base);
    free(bench);
    return left;
}

static void dial(struct end *end, rc_id id, const struct end *at)
{
    oob_learn(end->oob, id, oob_contact(at->oob));
    oob_seek(end->oob, id, true);
}

static void link_up(struct bench *bench)
{
    unsigned before = bench->parent.links;
    dial(&bench->child, bench->parent.id, &bench->parent);
    RUN_UNTIL(bench, bench->parent.links > before);
}

static void post(struct end *from, const struct end *to, enum lane lane, rc_bytes body)
{
    struct frame *frame =
        frame_new((struct frame_header){FRAME_DATA, lane, from->id, to->id}, body, NO_BYTES);
    oob_send(from->oob, to->id, frame);
    frame_release(frame);
}

static void expect(struct bench *bench, struct end *end, rc_bytes body)
{
    RUN_UNTIL(bench, end->frames.count);
    struct frame *frame = queue_pop(&end->frames);
    rc_reader reader = frame_body(frame);
    assert_same_bytes(get_rest(&reader), body);
    frame_release(frame);
}

static void assert_carries_any_frames(struct bench *bench)
{
    static uint8_t data[FRAME_MAX_BODY];
    struct dice dice = {{8}};
    fill(&dice, data, sizeof data);
    size_t sizes[100] = {0, FRAME_MAX_BODY};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (i >= 2)
            sizes[i] = below(&dice, FRAME_MAX_BODY) >> below(&dice, 12);
        post(&bench->parent, &bench->child, LANE_BULK, (rc_bytes){data, sizes[i]});
        post(&bench->child, &bench->parent, LANE_BULK, (rc_bytes){data, sizes[i]});
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        expect(bench, &bench->child, (rc_bytes){data, sizes[i]});
        expect(bench, &bench->parent, (rc_bytes){data, sizes[i]});
    }
}

static void the_child_dials_and_the_parent_learns_its_contact(void **state)
{
    struct bench *bench = *state;
    link_up(bench);
    assert_true(bench->child.dialled && !bench->parent.dialled);
    assert_string_equal(oob_contact_of(bench->parent.oob, 2), oob_contact(bench->child.oob));
    assert_true(oob_answers(bench->parent.oob, 2));
    assert_carries_any_frames(bench);
}

static void the_parent_may_dial_and_the_child_may_decline(void **state)
{
    struct bench *bench = *state;
    bench->child.declines = true;
    dial(&bench->parent, 2, &bench->child);
    RUN_UNTIL(bench, bench->child.offers == 2);
    assert_int_equal(bench->parent.links + bench->child.links, 0);
    bench->child.declines = false;
    RUN_UNTIL(bench, bench->parent.links);
    assert_true(bench->parent.dialled);
    assert_carries_any_frames(bench);
}

static void when_both_dial_at_once_they_agree_on_one_link(void **state)
{
    struct bench *bench = *state;
    for (unsigned round = 1; round <= 20; round++) {
        struct end *first = round % 2 ? &bench->parent : &bench->child;
        struct end *second = round % 2 ? &bench->child : &bench->parent;
        dial(first, second->id, second);
        if (round > 10)
            event_base_loop(bench->base, EVLOOP_ONCE);
        dial(second, first->id, first);
        RUN_UNTIL(bench, bench->parent.links >= round);
        post(&bench->parent, &bench->child, LANE_URGENT, text_bytes("agreed"));
        expect(bench, &bench->child, text_bytes("agreed"));
        assert_true(bench->parent.links == round && bench->child.links == round);
        assert_true(bench->parent.dialled != bench->child.dialled);
        oob_drop(bench->parent.oob, 2);
        oob_drop(bench->child.oob, 1);
    }
}

static void an_urgent_frame_overtakes_bulk_data_that_is_under_way(void **state)
{
    static const uint8_t data[FRAME_MAX_PAYLOAD];
    enum {
        BULK = 1000
    };
    struct bench *bench = *state;
    struct queue *frames = &bench->parent.frames;
    link_up(bench);
    for (int i = 0; i < BULK; i++)
        post(&bench->child, &bench->parent, LANE_BULK, (rc_bytes){data, sizeof data});
    RUN_UNTIL(bench, frames->count);
    post(&bench->child, &bench->parent, LANE_MESSAGES, NO_BYTES);
    post(&bench->child, &bench->parent, LANE_URGENT, NO_BYTES);
    RUN_UNTIL(bench, frames->count == BULK + 2);

    size_t place = 0;
    while (((struct frame *)queue_at(frames, place))->header.lane == LANE_BULK)
        place++;
    assert_in_range(place, 1, BULK / 4); /* what the two kernels held */
    assert_int_equal(((struct frame *)queue_at(frames, place))->header.lane, LANE_URGENT);
    assert_int_equal(((struct frame *)queue_at(frames, place + 1))->header.lane, LANE_MESSAGES);
}

static void last_words_arrive_before_the_hang_up(void **state)
{
    struct bench *bench = *state;
    link_up(bench);
    post(&bench->child, &bench->parent, LANE_URGENT, text_bytes("goodbye"));
    oob_drop(bench->child.oob, 1);
    RUN_UNTIL(bench, bench->parent.unlinks);
    assert_true(bench->parent.hung_up && !bench->child.unlinks);
    expect(bench, &bench->parent, text_bytes("goodbye"));
}

static void a_bad_frame_ends_the_link(void **state)
{
    struct bench *bench = *state;
    link_up(bench);
    struct frame *frame =
        frame_new((struct frame_header){FRAME_TYPES, 0, 2, 1}, NO_BYTES, NO_BYTES);
    oob_send(bench->child.oob, 1, frame);
    frame_release(frame);
    RUN_UNTIL(bench, bench->parent.unlinks && bench->child.unlinks);
    assert_false(bench->parent.hung_up || bench->parent.frames.count);
}

static void assert_other_is_a_stranger(struct bench *bench)
{
    dial(&bench->child, 1, &bench->other);
    RUN_UNTIL(bench, bench->child.attempt.outcome == RC_DIAL_STRANGER);
    assert_int_equal(bench->child.links + bench->child.offers + bench->other.links, 0);
    link_up(bench);
    assert_carries_any_frames(bench);
}

static void a_daemon_with_another_key_is_a_stranger(void **state)
{
    struct bench *bench = *state;
    open_end(bench, &bench->other, 1, OTHER_KEY);
    assert_other_is_a_stranger(bench);
}

static void the_wrong_daemon_with_the_right_key_is_a_stranger(void **state)
{
    struct bench *bench = *state;
    open_end(bench, &bench->other, 0, KEY);
    assert_other_is_a_stranger(bench);
}

static void a_caller_with_another_key_does_not_disturb_the_link_that_it_claims(void **state)
{
    struct bench *bench = *state;
    link_up(bench);
    open_end(bench, &bench->other, 2, OTHER_KEY);
    dial(&bench->other, 1, &bench->parent);
    RUN_UNTIL(bench, bench->other.attempt.outcome == RC_DIAL_STRANGER);
    assert_true(bench->parent.links == 1 && !bench->parent.unlinks);
    assert_carries_any_frames(bench);
}

static void a_daemon_that_is_gone_is_told_by_its_refusal(void **state)
{
    struct bench *bench = *state;
    link_up(bench);
    close_end(&bench->parent);
    RUN_UNTIL(bench, bench->child.unlinks);
    oob_seek(bench->child.oob, 1, true);
    RUN_UNTIL(bench, bench->child.refusals && bench->child.attempt.error);
    assert_int_equal(bench->child.attempt.error, ECONNREFUSED);
    assert_false(oob_answers(bench->child.oob, 1));
}

static void a_dead_address_does_not_hide_a_live_one(void **state)
{
    struct bench *bench = *state;
    const char *real = oob_contact(bench->parent.oob);
    char *contact = rc_format("%.*s 127.0.0.2/8/lo 127.0.0.3/8/lo", (int)strcspn(real, " "), real);
    char *with_live = rc_format("%s ::ffff:127.0.0.1/128/lo", contact);
    oob_seek(bench->child.oob, 1, true);
    oob_learn(bench->child.oob, 1, contact);
    RUN_UNTIL(bench, bench->child.attempt.outcome == RC_DIAL_REFUSED);
    oob_learn(bench->child.oob, 1, with_live);
    RUN_UNTIL(bench, bench->parent.links);
    free(contact);
    free(with_live);
}

static void a_probe_completes_once_and_leaves_the_link_alone(void **state)
{
    struct bench *bench = *state;
    struct end *child = &bench->child;
    const char *contact = oob_contact(bench->parent.oob);
    link_up(bench);
    assert_int_equal(oob_probe(child->oob, 1, "nonsense", probed, NULL, child), RC_INVALID);
    assert_int_equal(oob_probe(child->oob, 1, contact, probed, NULL, child), RC_OK);
    RUN_UNTIL(bench, child->probes);
    assert_true(child->probe_status == RC_OK && child->attempt.outcome == RC_DIAL_LINKED);
    assert_carries_any_frames(bench);
    assert_true(bench->parent.links == 1 && !bench->parent.unlinks);

    assert_int_equal(oob_probe(child->oob, 1, contact, probed, NULL, child), RC_OK);
    close_end(child);
    assert_true(child->probes == 2 && child->probe_status == RC_ENDED);
}

static void carry(void *arg, rc_bytes bytes)
{
    struct end *end = arg;
    if (!bytes.size)
        end->tunnel = NULL;
    if (end->far->tunnel)
        tunnel_feed(end->far->tunnel, bytes);
}

static void a_tunnel_makes_a_link_like_any_other(void **state)
{
    struct bench *bench = *state;
    bench->parent.far = &bench->child;
    bench->child.far = &bench->parent;
    bench->parent.tunnel = tunnel_new(bench->base, carry, &bench->parent);
    bench->child.tunnel = tunnel_new(bench->base, carry, &bench->child);
    oob_adopt(bench->parent.oob, bench->parent.tunnel, 2);
    oob_adopt(bench->child.oob, bench->child.tunnel, RC_NOBODY);
    RUN_UNTIL(bench, bench->parent.links);
    assert_carries_any_frames(bench);
    oob_drop(bench->parent.oob, 2);
    RUN_UNTIL(bench, bench->child.unlinks);
    assert_true(bench->child.hung_up);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_child_dials_and_the_parent_learns_its_contact),
        TEST(the_parent_may_dial_and_the_child_may_decline),
        TEST(when_both_dial_at_once_they_agree_on_one_link),
        TEST(an_urgent_frame_overtakes_bulk_data_that_is_under_way),
        TEST(last_words_arrive_before_the_hang_up),
        TEST(a_bad_frame_ends_the_link),
        TEST(a_daemon_with_another_key_is_a_stranger),
        TEST(the_wrong_daemon_with_the_right_key_is_a_stranger),
        TEST(a_caller_with_another_key_does_not_disturb_the_link_that_it_claims),
        TEST(a_daemon_that_is_gone_is_told_by_its_refusal),
        TEST(a_dead_address_does_not_hide_a_live_one),
        TEST(a_probe_completes_once_and_leaves_the_link_alone),
        TEST(a_tunnel_makes_a_link_like_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
