/* The text of a launch channel. */
#include "launch/lines.h"

#include "tests/property.h"
#include "wire/queue.h"

#define SRUN_LINE 1000

struct heard {
    struct line_reader reader;
    struct greeting greeting;
    size_t greetings;
    struct queue frames;
    rc_buf noise;
};

static void on_greeting(void *arg, const struct greeting *greeting)
{
    struct heard *heard = arg;
    heard->greeting = *greeting;
    heard->greetings++;
}

static void on_frame(void *arg, struct frame *frame)
{
    queue_push(&((struct heard *)arg)->frames, frame_hold(frame));
}

static void on_noise(void *arg, rc_bytes text)
{
    rc_put_raw(&((struct heard *)arg)->noise, text.data, text.size);
}

/* Reads the text in pieces of any size, and frees it. */
static void hear(struct heard *heard, uint32_t label, rc_buf *text, struct dice *dice)
{
    static const struct line_events events = {on_greeting, on_frame, on_noise};
    *heard = (struct heard){.reader = {.events = &events, .arg = heard, .label = label}};
    for (rc_reader rest = rc_read(rc_buf_bytes(text)); rest.left;) {
        size_t size = below(dice, 9000) >> below(dice, 12);
        lines_feed(&heard->reader, rc_get_raw(&rest, MIN(rest.left, size)));
        assert_in_range(heard->reader.line.size, 0, 4096);
    }
    lines_finish(&heard->reader);
    lines_clear(&heard->reader);
    rc_buf_free(text);
}

static void forget(struct heard *heard)
{
    queue_clear(&heard->frames, frame_release);
    rc_buf_free(&heard->noise);
}

static void print(rc_buf *text, const char *words)
{
    rc_put_raw(text, words, strlen(words));
}

static struct frame *any_frame(struct dice *dice, size_t size)
{
    static uint8_t body[FRAME_MAX_BODY];
    fill(dice, body, size);
    return frame_new((struct frame_header){0}, (rc_bytes){body, size}, NO_BYTES);
}

static void expect_frame(struct heard *heard, struct frame *sent)
{
    struct frame *got = queue_pop(&heard->frames);
    assert_non_null(got);
    assert_same_bytes((rc_bytes){got->bytes, got->size}, (rc_bytes){sent->bytes, sent->size});
    frame_release(got);
    frame_release(sent);
}

static rc_bytes next_line(rc_reader *text)
{
    const uint8_t *newline = text->left ? memchr(text->at, '\n', text->left) : NULL;
    return rc_get_raw(text, newline ? (size_t)(newline - text->at) + 1 : 0);
}

static void frames_of_daemons_that_share_a_channel_survive_mixing_with_noise(void **state)
{
    (void)state;
    struct dice dice = {{9}};
    for (size_t round = 0; round < 100; round++) {
        struct frame *frames[] = {any_frame(&dice, round ? below(&dice, 3000) : 0),
                                  any_frame(&dice, round ? 4000 + round : FRAME_MAX_BODY)};
        rc_buf own[2] = {0};
        rc_reader unsent[2];
        for (uint32_t label = 0; label < 2; label++) {
            lines_put_frame(&own[label], label, frames[label]);
            unsent[label] = rc_read(rc_buf_bytes(&own[label]));
        }
        rc_buf text = {0};
        rc_buf noise = {0};
        for (size_t turn = 0; unsent[1].left; turn++) {
            rc_bytes line = next_line(&unsent[turn % 2]);
            assert_in_range(line.size, 0, SRUN_LINE);
            rc_put_raw(&text, line.data, line.size);
            print(&text, "Welcome!\n");
            print(&noise, "Welcome!\n");
        }
        struct heard heard;
        hear(&heard, LABEL_ALL, &text, &dice);
        assert_same_bytes(rc_buf_bytes(&heard.noise), rc_buf_bytes(&noise));
        for (size_t label = 0; label < 2; label++) {
            expect_frame(&heard, frames[label]);
            rc_buf_free(&own[label]);
        }
        rc_buf_free(&noise);
        forget(&heard);
    }
}

static void a_daemon_reads_its_own_lines_and_those_for_all(void **state)
{
    (void)state;
    struct dice dice = {{10}};
    struct frame *frames[] = {any_frame(&dice, 1), any_frame(&dice, 2), any_frame(&dice, 3)};
    rc_buf text = {0};
    lines_put_frame(&text, 4, frames[0]);
    lines_put_frame(&text, 5, frames[1]);
    lines_put_frame(&text, LABEL_ALL, frames[2]);
    struct heard heard;
    hear(&heard, 5, &text, &dice);
    frame_release(frames[0]);
    expect_frame(&heard, frames[1]);
    expect_frame(&heard, frames[2]);
    assert_int_equal(heard.frames.count + heard.noise.size, 0);
    forget(&heard);
}

static void a_greeting_is_found_after_an_open_line_of_any_length(void **state)
{
    (void)state;
    struct dice dice = {{11}};
    struct greeting sent = {1, "0.1.0", 3, 4711, "node3", true, {1, 2, [31] = 3}};
    for (size_t length = 0; length < 9000; length += 7) {
        rc_buf text = {0};
        memset(rc_buf_room(&text, length), '.', length);
        text.size = length;
        lines_put_greeting(&text, &sent);
        struct heard heard;
        hear(&heard, LABEL_ALL, &text, &dice);
        assert_int_equal(heard.greetings, 1);
        assert_true(heard.greeting.label == 3 && heard.greeting.pid == 4711);
        assert_string_equal(heard.greeting.name, "node3");
        assert_memory_equal(heard.greeting.public_key, sent.public_key, SEAL_PUBLIC_SIZE);
        assert_int_equal(heard.noise.size, length + (length > 0));
        forget(&heard);
    }
}

static void the_greeting_of_any_version_is_recognised_even_through_a_terminal(void **state)
{
    (void)state;
    rc_buf text = {0};
    print(&text, "@rollcall hello 9 4.0\r\n");
    struct heard heard;
    hear(&heard, LABEL_ALL, &text, &(struct dice){{12}});
    assert_int_equal(heard.greeting.protocol, 9);
    assert_string_equal(heard.greeting.version, "4.0");
    assert_false(heard.greeting.has_public_key);
    forget(&heard);
}

static void a_damaged_frame_is_never_shown_and_the_next_is_read(void **state)
{
    (void)state;
    struct dice dice = {{13}};
    struct frame *frame = any_frame(&dice, 10);
    rc_buf text = {0};
    print(&text, "@rollcall 0 .c2VjcmV0\n@rollcall 0 +c2Vj!!\n@rollcall is here\n");
    lines_put_frame(&text, 0, frame);
    print(&text, "@rollcall 0 .c2VjcmV0");
    struct heard heard;
    hear(&heard, LABEL_ALL, &text, &dice);
    assert_same_bytes(rc_buf_bytes(&heard.noise), text_bytes("@rollcall is here\n"));
    expect_frame(&heard, frame);
    forget(&heard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_daemons_that_share_a_channel_survive_mixing_with_noise),
        cmocka_unit_test(a_daemon_reads_its_own_lines_and_those_for_all),
        cmocka_unit_test(a_greeting_is_found_after_an_open_line_of_any_length),
        cmocka_unit_test(the_greeting_of_any_version_is_recognised_even_through_a_terminal),
        cmocka_unit_test(a_damaged_frame_is_never_shown_and_the_next_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
