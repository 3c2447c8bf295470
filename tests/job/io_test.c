/* Reading output and cutting it into lines, and spooling stdin. */
#include "../../job/io/lines.h"
#include "../../job/io/output.h"
#include "../../job/io/spool.h"

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void feed(struct lines *lines, rc_buf *batch, const void *data, size_t size)
{
    memcpy(lines_room(lines, batch, size), data, size);
    lines_commit(lines, batch, size);
}

static void expect(struct lines *lines, const char *written, const char *sent)
{
    rc_buf batch = {0};
    if (written)
        feed(lines, &batch, written, strlen(written));
    else
        lines_flush(lines, &batch);
    rc_put_u8(&batch, 0);
    assert_string_equal((char *)batch.data, sent);
    rc_buf_free(&batch);
}

static void an_unfinished_line_is_held_back(void **state)
{
    (void)state;
    struct lines lines = {.limit = 100};
    expect(&lines, "one\ntw", "one\n");
    expect(&lines, "o", "");
    expect(&lines, "\nthree", "two\n");
    expect(&lines, NULL, "three");
}

static void a_line_goes_out_at_the_limit(void **state)
{
    (void)state;
    struct lines lines = {.limit = 4};
    expect(&lines, "abc", "");
    expect(&lines, "d", "abcd");
    expect(&lines, NULL, "");
}

static void a_line_sent_in_pieces_has_one_label(void **state)
{
    (void)state;
    struct lines lines = {.limit = 100, .tag = "[7] "};
    expect(&lines, "a\n\nname?", "[7] a\n[7] \n");
    expect(&lines, NULL, "[7] name?");
    expect(&lines, " b\nc\n", " b\n[7] c\n");
    expect(&lines, NULL, "");
}

static void any_bytes_in_any_pieces_come_out_the_same(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 200; seed++) {
        unsigned random = seed;
        struct lines lines = {.limit = 1 + (size_t)rand_r(&random) % 300};
        uint8_t data[5000];
        rc_buf batch = {0};
        for (size_t i = 0; i < sizeof data; i++)
            data[i] = (uint8_t)(rand_r(&random) % (int)(11 + seed));
        for (size_t at = 0, size; at < sizeof data; at += size) {
            size = 1 + (size_t)rand_r(&random) % 200;
            size = size < sizeof data - at ? size : sizeof data - at;
            size_t before = batch.size;
            feed(&lines, &batch, data + at, size);
            assert_true(batch.size == before || batch.data[batch.size - 1] == '\n' ||
                        batch.size - before >= lines.limit);
        }
        lines_flush(&lines, &batch);
        assert_int_equal(batch.size, sizeof data);
        assert_memory_equal(batch.data, data, sizeof data);
        rc_buf_free(&batch);
    }
}

/* Each chunk is full of its own number. */
static void add_chunk(struct spool *spool, uint64_t at)
{
    static uint8_t chunk[SPOOL_CHUNK];
    memset(chunk, (uint8_t)(at / SPOOL_CHUNK), sizeof chunk);
    spool_add(spool, (rc_bytes){chunk, sizeof chunk});
}

static void read_chunk(struct spool *spool, uint64_t *offset)
{
    rc_bytes bytes;
    assert_true(spool_read(spool, *offset, &bytes));
    assert_int_equal(bytes.size, SPOOL_CHUNK);
    assert_int_equal(bytes.data[0], (uint8_t)(*offset / SPOOL_CHUNK));
    assert_int_equal(bytes.data[SPOOL_CHUNK - 1], bytes.data[0]);
    *offset += bytes.size;
}

/* Returns how many chunks the first of two readers gets while the second reads none. */
static unsigned race_ahead(struct spool *spool, uint64_t offsets[2], unsigned most)
{
    unsigned chunks = 0;
    for (; chunks < most && spool_trim(spool, offsets, 2); chunks++) {
        add_chunk(spool, offsets[0]);
        read_chunk(spool, &offsets[0]);
    }
    return chunks;
}

static void a_late_reader_holds_up_nobody_and_misses_nothing(void **state)
{
    (void)state;
    struct spool *spool = spool_new();
    uint64_t offsets[2] = {0};
    assert_int_equal(race_ahead(spool, offsets, 100), 100);
    while (offsets[1] < offsets[0]) {
        read_chunk(spool, &offsets[1]);
        spool_trim(spool, offsets, 2);
    }
    spool_free(spool);
}

static void with_no_room_for_a_file_the_slowest_sets_the_pace(void **state)
{
    (void)state;
    setenv("TMPDIR", "/nonexistent", 1);
    struct spool *spool = spool_new();
    uint64_t offsets[2] = {0};
    assert_in_range(race_ahead(spool, offsets, 100), 1, 32);
    read_chunk(spool, &offsets[1]);
    spool_free(spool);
    unsetenv("TMPDIR");
}

static void nothing_is_wanted_while_nobody_reads(void **state)
{
    (void)state;
    struct spool *spool = spool_new();
    add_chunk(spool, 0);
    assert_false(spool_trim(spool, (uint64_t[]){0, SPOOL_GONE}, 2));
    assert_false(spool_trim(spool, (uint64_t[]){SPOOL_GONE, SPOOL_GONE}, 2));
    spool_free(spool);
}

/* A terminal that has refused a write may make room once more, in the background. */
static size_t fill(int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    const char block[1000] = {0};
    size_t written = 0;
    do {
        for (ssize_t size; (size = write(fd, block, sizeof block)) > 0;)
            written += (size_t)size;
        poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 20);
    } while (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0));
    return written;
}

/* A terminal gives up its bytes 4 KiB at a time, however many are asked for. */
static void catching_up_takes_all_that_a_full_pipe_or_terminal_holds(void **state)
{
    (void)state;
    for (int terminal = 0; terminal < 2; terminal++) {
        struct event_base *base = event_base_new();
        struct output *output = output_new(base, NULL, 0, 1, NULL, NULL);
        int fd = output_open(output, terminal, "", false);
        assert_int_equal(isatty(fd), terminal);
        size_t written = fill(fd);
        assert_int_equal(output_catch_up(output, 0), written);
        close(fd);
        output_free(output);
        event_base_free(base);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unfinished_line_is_held_back),
        cmocka_unit_test(a_line_goes_out_at_the_limit),
        cmocka_unit_test(a_line_sent_in_pieces_has_one_label),
        cmocka_unit_test(any_bytes_in_any_pieces_come_out_the_same),
        cmocka_unit_test(catching_up_takes_all_that_a_full_pipe_or_terminal_holds),
        cmocka_unit_test(a_late_reader_holds_up_nobody_and_misses_nothing),
        cmocka_unit_test(with_no_room_for_a_file_the_slowest_sets_the_pace),
        cmocka_unit_test(nothing_is_wanted_while_nobody_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
