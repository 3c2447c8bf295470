#include "range.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DIGITS 18
#define MAX_GROUPS 8

/* "01-16" or "20". */
struct span {
    uint64_t low, high;
    int width;
};

struct expansion {
    rc_hosts *hosts;
    rc_host host;
    char name[512]; /* longer than any good name, so one that is cut off is refused */
    rc_error *error;
};

static int read_digits(const char **at, uint64_t *number)
{
    *at += strspn(*at, " ");
    size_t digits = strspn(*at, "0123456789");
    *number = strtoull(*at, NULL, 10);
    *at += digits;
    *at += strspn(*at, " ");
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Takes `at` from a '[' or ',' to the next ',' or ']'. */
static bool read_span(const char **at, struct span *span)
{
    ++*at;
    span->width = read_digits(at, &span->low);
    span->high = span->low;
    if (**at == '-') {
        ++*at;
        if (!read_digits(at, &span->high))
            return false;
    }
    return span->width && (**at == ',' || **at == ']');
}

static bool check(const char *pattern, rc_error *error)
{
    uint64_t names = 1;
    unsigned groups = 0;
    for (const char *at = pattern; (at = strchr(at, '['));) {
        uint64_t numbers = 0;
        while (*at != ']' && numbers <= RC_MAX_HOSTS) {
            struct span span;
            if (!read_span(&at, &span))
                return rc_fail(error, "'%.200s' has a bad range; write it as node[01-16,20]",
                               pattern);
            if (span.high < span.low)
                return rc_fail(error, "'%.200s' has a range that runs backwards", pattern);
            numbers += span.high - span.low + 1;
        }
        if (numbers > RC_MAX_HOSTS || names * numbers > RC_MAX_HOSTS)
            return rc_fail(error, "'%.200s' stands for more than %u hosts", pattern, RC_MAX_HOSTS);
        if (++groups > MAX_GROUPS)
            return rc_fail(error, "'%.200s' has more than %d ranges", pattern, MAX_GROUPS);
        names *= numbers;
    }
    return true;
}

/* The name is made up to `length`, and `rest` is what is left of the pattern. */
static bool expand(struct expansion *expansion, size_t length, const char *rest)
{
    char *name = expansion->name;
    const char *at = strchrnul(rest, '[');
    snprintf(name + length, sizeof expansion->name - length, "%.*s", (int)(at - rest), rest);
    if (!*at)
        return rc_hosts_add(expansion->hosts, &expansion->host, expansion->error);

    length = strlen(name);
    rest = strchr(at, ']') + 1;
    for (struct span span; *at != ']' && read_span(&at, &span);) {
        for (uint64_t number = span.low; number <= span.high; number++) {
            snprintf(name + length, sizeof expansion->name - length, "%0*" PRIu64, span.width,
                     number);
            if (!expand(expansion, strlen(name), rest))
                return false;
        }
    }
    return true;
}

bool range_expand(rc_hosts *hosts, const rc_host *pattern, rc_error *error)
{
    struct expansion expansion = {.hosts = hosts, .host = *pattern, .error = error};
    expansion.host.name = expansion.name;
    return check(pattern->name, error) && expand(&expansion, 0, pattern->name);
}
