#include <errno.h>
#include <rollcall.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool rc_fail(rc_error *error, const char *format, ...)
{
    if (!error)
        return false;
    int saved = errno;
    rc_error fresh; /* the arguments may quote the old text */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    *error = fresh;
    errno = saved;
    return false;
}

void *rc_must(void *allocated)
{
    if (!allocated) {
        fputs("rollcall: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

char *rc_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return rc_must(length < 0 ? NULL : text);
}
