/* The buffer, the reader, numbers and errors. */
#include <errno.h>
#include <stdio.h>

#include "tests/property.h"
#include "wire/blob.h"

#define BYTES(literal) ((rc_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static void the_packed_form_is_fixed(void **state)
{
    (void)state;
    rc_buf buf = {0};
    rc_put_u8(&buf, 1);
    rc_put_u32(&buf, 0x02030405);
    rc_put_u64(&buf, 0x060708090a0b0c0d);
    rc_put_bytes(&buf, BYTES("x"));
    rc_put_string(&buf, NULL);
    rc_put_strings(&buf, (char *[]){"y", NULL});
    assert_same_bytes(rc_buf_bytes(&buf), BYTES("\1\2\3\4\5\6\7\10\11\12\13\14\15"
                                                "\0\0\0\1x"
                                                "\0\0\0\1\0"
                                                "\0\0\0\1\0\0\0\2y\0"));
    rc_buf_free(&buf);
}

struct record {
    uint8_t small;
    uint32_t medium;
    uint64_t large;
    uint8_t data[300];
    size_t size;
    char word[20];
};

static void put_record(rc_buf *buf, struct record *record)
{
    rc_put_u8(buf, record->small);
    rc_put_bytes(buf, (rc_bytes){record->data, record->size});
    rc_put_u32(buf, record->medium);
    rc_put_strings(buf, (char *[]){record->word, "", NULL});
    rc_put_string(buf, record->word);
    rc_put_u64(buf, record->large);
}

/* Returns whether it was all there, and if so, insists that it is unchanged. */
static bool get_record(rc_bytes packed, const struct record *record)
{
    struct blob *exact = blob_new(packed); /* so that a sanitizer sees a read past its end */
    rc_reader reader = rc_read(blob_bytes(exact));
    uint8_t small = rc_get_u8(&reader);
    rc_bytes data = rc_get_bytes(&reader);
    uint32_t medium = rc_get_u32(&reader);
    char **words = rc_get_strings(&reader);
    const char *word = rc_get_string(&reader);
    uint64_t large = rc_get_u64(&reader);
    if (!reader.failed) {
        assert_true(small == record->small && medium == record->medium && large == record->large);
        assert_same_bytes(data, (rc_bytes){record->data, record->size});
        assert_string_equal(words[0], record->word);
        assert_string_equal(words[1], "");
        assert_null(words[2]);
        assert_string_equal(word, record->word);
    }
    assert_int_equal(reader.left, 0);
    free(words);
    blob_release(exact);
    return !reader.failed;
}

static void any_values_come_back_and_any_truncation_fails(void **state)
{
    (void)state;
    struct dice dice = {{1}};
    for (int round = 0; round < 300; round++) {
        struct record record;
        fill(&dice, &record, sizeof record);
        record.size = below(&dice, sizeof record.data);
        record.word[below(&dice, sizeof record.word)] = '\0';
        rc_buf buf = {0};
        put_record(&buf, &record);
        assert_true(get_record(rc_buf_bytes(&buf), &record));
        for (size_t size = 0; size < buf.size; size++)
            assert_false(get_record((rc_bytes){buf.data, size}, &record));
        rc_buf_free(&buf);
    }
}

static void a_failed_reader_gives_nothing_more(void **state)
{
    (void)state;
    rc_reader reader = rc_read(BYTES("abc"));
    assert_int_equal(rc_get_u32(&reader), 0);
    assert_int_equal(rc_get_u8(&reader), 0);
    assert_string_equal(rc_get_string(&reader), "");
    assert_true(reader.failed);
}

static void a_string_has_one_nul_at_its_end(void **state)
{
    (void)state;
    const rc_bytes bad[] = {BYTES("\0\0\0\0"), BYTES("\0\0\0\2xy"), BYTES("\0\0\0\3x\0\0"),
                            BYTES("\377\377\377\377x\0")};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        rc_reader reader = rc_read(bad[i]);
        assert_string_equal(rc_get_string(&reader), "");
        assert_true(reader.failed);
    }
}

static void a_count_that_the_bytes_cannot_hold_is_refused(void **state)
{
    (void)state;
    rc_reader fits = rc_read(BYTES("\0\0\0\2wxyz"));
    rc_reader too_many = rc_read(BYTES("\0\0\0\3wxyzz"));
    assert_int_equal(rc_get_count(&fits, 2), 2);
    assert_int_equal(rc_get_count(&too_many, 2), 0);
    assert_true(too_many.failed && !fits.failed);
}

static void a_buffer_stops_at_its_limit_and_stays_failed(void **state)
{
    (void)state;
    rc_buf buf = {0};
    rc_put_u8(&buf, 1);
    assert_non_null(rc_buf_room(&buf, RC_MAX_BUF - 1));
    assert_null(rc_buf_room(&buf, RC_MAX_BUF));
    rc_put_u8(&buf, 2);
    assert_int_equal(buf.size, 1);
    assert_true(rc_buf_bytes(&buf).size > RC_MAX_MESSAGE);
    assert_true(rc_read(rc_buf_bytes(&buf)).failed);

    rc_buf_free(&buf);
    rc_put_raw(&buf, "abc", 3);
    rc_buf_drop(&buf, 1);
    assert_same_bytes(rc_buf_bytes(&buf), BYTES("bc"));
    assert_null(rc_buf_room(&buf, SIZE_MAX));
    rc_buf_free(&buf);
}

static void attempts_come_back(void **state)
{
    (void)state;
    static const rc_attempt sent[] = {
        {7, 0, "fe80::1", 65535, "ib0", true, RC_DIAL_LINKED, ETIMEDOUT, 120, 9000}, {0}};
    rc_buf buf = {0};
    rc_put_attempts(&buf, sent, COUNT_OF(sent));
    rc_reader reader = rc_read(rc_buf_bytes(&buf));
    size_t count;
    rc_attempt *got = rc_get_attempts(&reader, &count);
    assert_int_equal(count, COUNT_OF(sent));
    assert_memory_equal(got, sent, sizeof sent);
    free(got);
    rc_buf_free(&buf);
}

static void a_number_is_digits_alone_and_in_range(void **state)
{
    (void)state;
    static const char *const bad[] = {"", "4", "11", "-5", "+5", " 5", "5 ", "5x", "0x5", "5.0"};
    uint64_t number = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(rc_parse_number(bad[i], 5, 10, &number));
    assert_false(rc_parse_number("18446744073709551616", 0, UINT64_MAX, &number));
    assert_int_equal(number, 0);
    assert_true(rc_parse_number("010", 5, 10, &number));
    assert_int_equal(number, 10);
}

static void every_millisecond_is_read_exactly(void **state)
{
    (void)state;
    static const char *const bad[] = {"", "0", "-1", "nan", "inf", "1s", "0.0001", "3456001"};
    uint32_t milliseconds;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(rc_parse_seconds(bad[i], &milliseconds));
    for (uint32_t typed = 1; typed < 20000; typed++) {
        char text[32];
        snprintf(text, sizeof text, "%u.%03u", typed / 1000, typed % 1000);
        assert_true(rc_parse_seconds(text, &milliseconds));
        assert_int_equal(milliseconds, typed);
    }
    assert_true(rc_parse_seconds("3456000", &milliseconds));
    assert_int_equal(milliseconds, 3456000000U);
}

static void an_error_may_quote_itself_and_keeps_errno(void **state)
{
    (void)state;
    rc_error error;
    errno = EDOM;
    assert_false(rc_fail(NULL, "unheard"));
    assert_false(rc_fail(&error, "inner"));
    assert_false(rc_fail(&error, "outer: %s", error.text));
    assert_int_equal(errno, EDOM);
    assert_string_equal(error.text, "outer: inner");
    rc_fail(&error, "%5000s", "");
    assert_int_equal(strlen(error.text), sizeof error.text - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_packed_form_is_fixed),
        cmocka_unit_test(any_values_come_back_and_any_truncation_fails),
        cmocka_unit_test(a_failed_reader_gives_nothing_more),
        cmocka_unit_test(a_string_has_one_nul_at_its_end),
        cmocka_unit_test(a_count_that_the_bytes_cannot_hold_is_refused),
        cmocka_unit_test(a_buffer_stops_at_its_limit_and_stays_failed),
        cmocka_unit_test(attempts_come_back),
        cmocka_unit_test(a_number_is_digits_alone_and_in_range),
        cmocka_unit_test(every_millisecond_is_read_exactly),
        cmocka_unit_test(an_error_may_quote_itself_and_keeps_errno),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
