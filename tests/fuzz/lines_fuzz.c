/* A launch channel's text and greetings: how it is cut into reads makes no difference. */
#include "launch/lines.h"
#include "tests/fuzz/fuzz.h"

static void on_greeting(void *arg, const struct greeting *greeting)
{
    lines_put_greeting(arg, greeting);
}

static void on_frame(void *arg, struct frame *frame)
{
    lines_put_frame(arg, 0, frame);
}

static void on_noise(void *arg, rc_bytes text)
{
    rc_put_raw(arg, text.data, text.size);
}

static rc_buf transcribe(rc_bytes text, uint32_t label, size_t read_size)
{
    static const struct line_events events = {on_greeting, on_frame, on_noise};
    rc_buf heard = {0};
    struct line_reader reader = {.events = &events, .arg = &heard, .label = label};
    for (rc_reader rest = rc_read(text); rest.left;)
        lines_feed(&reader, rc_get_raw(&rest, MIN(rest.left, read_size)));
    lines_finish(&reader);
    lines_clear(&reader);
    return heard;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t label = size % 4 ? LABEL_ALL : 0;
    rc_buf whole = transcribe((rc_bytes){data, size}, label, size);
    rc_buf cut = transcribe((rc_bytes){data, size}, label, 1 + size % 61);
    require(whole.size == cut.size && (!cut.size || !memcmp(whole.data, cut.data, cut.size)));
    rc_buf_free(&whole);
    rc_buf_free(&cut);
    return 0;
}
