#include "launch/lines.h"

#include <openssl/evp.h>

#include "wire/basics.h"

#define MARK "@rollcall "
#define NOTHING "-"
#define BYTES_IN_LINE 720 /* 960 in base64, and srun keeps lines of up to 1,000 whole */
#define BASE64_SIZE(bytes) (((bytes) + 2) / 3 * 4)
#define MAX_LINE 4096
#define MAX_PARTIAL_FRAMES 65536

static void put_text(rc_buf *text, char *owned)
{
    rc_put_raw(text, owned, strlen(owned));
    free(owned);
}

static void end_with_base64(rc_buf *text, rc_bytes bytes)
{
    uint8_t *room = rc_buf_room(text, BASE64_SIZE(bytes.size) + 1);
    if (room)
        text->size += (size_t)EVP_EncodeBlock(room, bytes.data, (int)bytes.size);
    rc_put_u8(text, '\n');
}

void lines_put_greeting(rc_buf *text, const struct greeting *greeting)
{
    put_text(text,
             rc_format(MARK "hello %u %s %u %d %s ", greeting->protocol, greeting->version,
                       greeting->label, greeting->pid, *greeting->name ? greeting->name : NOTHING));
    end_with_base64(
        text, (rc_bytes){greeting->public_key, greeting->has_public_key ? SEAL_PUBLIC_SIZE : 0});
}

void lines_put_frame(rc_buf *text, uint32_t label, const struct frame *frame)
{
    rc_reader rest = rc_read(frame_bytes(frame));
    while (rest.left) {
        rc_bytes piece = rc_get_raw(&rest, MIN(rest.left, BYTES_IN_LINE));
        put_text(text, rc_format(MARK "%u %c", label, rest.left ? '+' : '.'));
        end_with_base64(text, piece);
    }
}

static bool decode(const char *base64, rc_buf *into)
{
    size_t length = strlen(base64);
    uint8_t *room = rc_buf_room(into, length);
    int size = room ? EVP_DecodeBlock(room, (const uint8_t *)base64, (int)length) : -1;
    if (size < 3 || length < 4)
        return false;
    into->size += (size_t)size - (base64[length - 1] == '=') - (base64[length - 2] == '=');
    return true;
}

static const char *next_word(char **rest)
{
    return *rest ? strsep(rest, " ") : "";
}

static bool next_number(char **rest, uint32_t *number)
{
    uint64_t value = 0;
    bool valid = rc_parse_number(next_word(rest), 0, UINT32_MAX, &value);
    *number = (uint32_t)value;
    return valid;
}

static bool take_greeting(struct line_reader *reader, char *rest)
{
    struct greeting greeting = {0};
    if (!next_number(&rest, &greeting.protocol))
        return false;
    snprintf(greeting.version, sizeof greeting.version, "%s", next_word(&rest));
    uint32_t pid;
    next_number(&rest, &greeting.label);
    next_number(&rest, &pid);
    greeting.pid = (pid_t)pid;
    const char *name = next_word(&rest);
    snprintf(greeting.name, sizeof greeting.name, "%s", strcmp(name, NOTHING) != 0 ? name : "");
    rc_buf key = {0};
    greeting.has_public_key = decode(next_word(&rest), &key) && key.size == SEAL_PUBLIC_SIZE;
    if (greeting.has_public_key)
        memcpy(greeting.public_key, key.data, key.size);
    rc_buf_free(&key);
    reader->events->greeting(reader->arg, &greeting);
    return true;
}

static void free_partial(void *item)
{
    rc_buf_free(item);
    free(item);
}

static bool take_piece(struct line_reader *reader, char *rest)
{
    uint32_t label;
    if (!next_number(&rest, &label) || !rest || (*rest != '+' && *rest != '.'))
        return false;
    if (reader->label != LABEL_ALL && label != LABEL_ALL && label != reader->label)
        return true;
    rc_buf *partial = table_take(&reader->partial, label);
    if (!partial)
        partial = zeroes(1, sizeof *partial);
    bool valid = decode(rest + 1, partial) && partial->size <= FRAME_HEADER_SIZE + FRAME_MAX_BODY;
    if (valid && *rest == '+' && reader->partial.count < MAX_PARTIAL_FRAMES) {
        table_put(&reader->partial, label, partial);
        return true;
    }
    struct frame *frame = valid ? frame_parse(rc_buf_bytes(partial)) : NULL;
    free_partial(partial);
    if (frame)
        reader->events->frame(reader->arg, frame);
    frame_release(frame);
    return true; /* even when damaged: it may hold the key, so it is never shown as noise */
}

/* The mark need not start the line: a login script may have left its own line open. */
static void take_line(struct line_reader *reader, rc_bytes line)
{
    static const char hello[] = "hello ";
    const uint8_t *mark = memmem(line.data, line.size, MARK, strlen(MARK));
    size_t before = mark ? (size_t)(mark - line.data) : line.size;
    if (before)
        reader->events->noise(reader->arg, (rc_bytes){line.data, before});
    if (!mark)
        return;
    if (before)
        reader->events->noise(reader->arg, (rc_bytes){(const uint8_t *)"\n", 1});

    size_t size = line.size - before;
    char *rest = rc_must(strndup((const char *)mark + strlen(MARK), size - strlen(MARK)));
    rest[strcspn(rest, "\r\n")] = '\0';
    bool understood = strncmp(rest, hello, strlen(hello)) != 0
                          ? take_piece(reader, rest)
                          : take_greeting(reader, rest + strlen(hello));
    if (!understood)
        reader->events->noise(reader->arg, (rc_bytes){mark, size});
    free(rest);
}

void lines_feed(struct line_reader *reader, rc_bytes text)
{
    rc_buf *line = &reader->line;
    rc_reader rest = rc_read(text);
    while (rest.left) {
        size_t most = MIN(rest.left, MAX_LINE - line->size);
        const uint8_t *newline = memchr(rest.at, '\n', most);
        rc_bytes piece = rc_get_raw(&rest, newline ? (size_t)(newline - rest.at) + 1 : most);
        rc_put_raw(line, piece.data, piece.size);
        if (newline) {
            take_line(reader, rc_buf_bytes(line));
            line->size = 0;
        } else if (line->size == MAX_LINE) {
            /* No line of ours is half as long, so none starts in the first half. */
            reader->events->noise(reader->arg, (rc_bytes){line->data, MAX_LINE / 2});
            rc_buf_drop(line, MAX_LINE / 2);
        }
    }
}

void lines_finish(struct line_reader *reader)
{
    if (reader->line.size && !memmem(reader->line.data, reader->line.size, MARK, strlen(MARK)))
        reader->events->noise(reader->arg, rc_buf_bytes(&reader->line));
    reader->line.size = 0;
}

void lines_clear(struct line_reader *reader)
{
    rc_buf_free(&reader->line);
    table_clear(&reader->partial, free_partial);
}
