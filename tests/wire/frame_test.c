#include "wire/frame.h"

#include "tests/property.h"

static struct frame *example(void)
{
    struct frame_header header = {FRAME_DATA, LANE_BULK, 0x01020304, 5};
    return frame_new(header, text_bytes("ab"), text_bytes("c"));
}

static void the_header_is_fixed(void **state)
{
    (void)state;
    static const uint8_t expected[] = {1, 6, 2, 0, 1, 2, 3, 4, 0, 0, 0, 5, 0, 0, 0, 3, 97, 98, 99};
    struct frame *frame = example();
    assert_same_bytes((rc_bytes){frame->bytes, frame->size}, (rc_bytes){expected, sizeof expected});
    frame_release(frame);
}

static void any_frame_comes_back_from_exactly_its_bytes(void **state)
{
    (void)state;
    static uint8_t body[FRAME_MAX_BODY];
    struct dice dice = {{2}};
    fill(&dice, body, sizeof body);
    for (size_t round = 0; round < 500; round++) {
        struct frame_header header = {below(&dice, FRAME_TYPES), below(&dice, LANES),
                                      below(&dice, RC_MAX_DAEMONS), RC_NOBODY - below(&dice, 9)};
        size_t size = round < 2 ? round * FRAME_MAX_BODY : below(&dice, FRAME_MAX_BODY);
        size_t head = below(&dice, size + 1);
        struct frame *sent =
            frame_new(header, (rc_bytes){body, head}, (rc_bytes){body + head, size - head});
        struct frame *got = frame_parse((rc_bytes){sent->bytes, sent->size});
        rc_reader reader = frame_body(got);
        assert_memory_equal(&got->header, &header, sizeof header);
        assert_same_bytes(get_rest(&reader), (rc_bytes){body, size});
        assert_null(frame_parse((rc_bytes){sent->bytes, below(&dice, sent->size)}));
        frame_release(sent);
        frame_release(got);
    }
}

static void a_bad_header_is_refused_before_its_body_comes(void **state)
{
    (void)state;
    static const struct {
        size_t at;
        uint8_t value;
    } damage[] = {{0, PROTOCOL_VERSION + 1}, {1, FRAME_TYPES}, {2, LANES}, {3, 1}, {12, 0xff}};
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        struct frame *frame = example();
        frame->bytes[damage[i].at] = damage[i].value;
        assert_null(frame_begin(frame->bytes));
        frame_release(frame);
    }
    rc_buf header = {0};
    rc_put_raw(&header, (uint8_t[12]){PROTOCOL_VERSION}, 12);
    rc_put_u32(&header, FRAME_MAX_BODY + 1);
    assert_null(frame_begin(header.data));
    rc_buf_free(&header);
}

static void a_frame_lasts_until_its_last_holder_lets_go(void **state)
{
    (void)state;
    struct frame *frame = example();
    assert_ptr_equal(frame_hold(frame), frame);
    frame_release(frame);
    assert_int_equal(frame->holders, 1);
    frame_release(frame);
    frame_release(NULL);
}

static void a_borrowed_body_is_counted_in_the_header_and_outlasts_its_maker(void **state)
{
    (void)state;
    struct frame *copied = example();
    struct blob *lender = blob_new(text_bytes("c"));
    struct frame *frame =
        frame_borrow(copied->header, text_bytes("ab"), blob_bytes(lender), lender);
    blob_release(lender);
    struct blob *on_the_wire = blob_join(frame_bytes(frame), frame->lent);
    assert_same_bytes(blob_bytes(on_the_wire), frame_bytes(copied));
    assert_int_equal(frame->size, copied->size);
    blob_release(on_the_wire);
    frame_release(frame);
    frame_release(copied);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_is_fixed),
        cmocka_unit_test(any_frame_comes_back_from_exactly_its_bytes),
        cmocka_unit_test(a_bad_header_is_refused_before_its_body_comes),
        cmocka_unit_test(a_frame_lasts_until_its_last_holder_lets_go),
        cmocka_unit_test(a_borrowed_body_is_counted_in_the_header_and_outlasts_its_maker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
