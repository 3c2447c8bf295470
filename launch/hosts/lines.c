/* The lines of a text file, whichever editor saved it. */
#include <ctype.h>
#include <errno.h>
#include <rollcall.h>
#include <stdio.h>
#include <string.h>

#define MAX_LINE_MIB 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Reads up to LF, CRLF, CR or the end of the file, and ends the line with a NUL. */
static bool read_line(FILE *file, rc_buf *line, rc_error *error)
{
    int byte;
    line->size = 0;
    while ((byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r') {
        if (!byte)
            return rc_fail(error, "this is not plain text; if it is UTF-16, save it as UTF-8");
        if (line->size == (size_t)MAX_LINE_MIB << 20)
            return rc_fail(error, "the line is longer than %d MiB", MAX_LINE_MIB);
        rc_put_u8(line, (uint8_t)byte);
    }
    if (byte == '\r' && (byte = getc_unlocked(file)) != '\n')
        ungetc(byte, file);
    rc_put_u8(line, '\0');
    return true;
}

/* A comment begins with a '#' that begins a word outside quotes. */
static void cut_comment(char *line)
{
    char quote = '\0';
    for (char *at = line; *at; at++) {
        if (quote) {
            if (*at == quote)
                quote = '\0';
        } else if (*at == '"' || *at == '\'') {
            quote = *at;
        } else if (*at == '#' && (at == line || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

static char *clean(char *line)
{
    /* Not the first line alone, since files get joined with cat. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    for (char *at = line; (at = strstr(at, NO_BREAK_SPACE));)
        memset(at, ' ', strlen(NO_BREAK_SPACE));
    cut_comment(line);
    while (isspace((unsigned char)*line))
        line++;
    for (char *end = strchr(line, '\0'); end > line && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return line;
}

bool rc_read_lines(const char *path, rc_line_fn *on_line, void *arg, rc_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return rc_fail(error, "cannot read %s: %s", path, strerror(errno));

    rc_buf buf = {0};
    rc_error why = {""};
    bool ok = true;
    for (size_t number = 1; ok && !feof(file); number++) {
        ok = read_line(file, &buf, &why);
        if (ferror(file)) {
            ok = rc_fail(error, "cannot read %s: %s", path, strerror(errno));
            break;
        }
        char *line = ok ? clean(rc_must(buf.data)) : NULL;
        if (!line || (*line && !on_line(line, number, arg, &why)))
            ok = rc_fail(error, "%s:%zu: %s", path, number, why.text);
    }
    rc_buf_free(&buf);
    fclose(file);
    return ok;
}
