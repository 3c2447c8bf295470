/* Numbers and switches as people type them. */
#include <ctype.h>
#include <errno.h>
#include <rollcall.h>
#include <stdlib.h>
#include <strings.h>

#include "wire/basics.h"

#define MAX_SECONDS (40 * 24 * 3600)

bool rc_parse_number(const char *text, uint64_t low, uint64_t high, uint64_t *number)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < low || value > high)
        return false;
    *number = value;
    return true;
}

bool rc_parse_switch(const char *text, bool *on)
{
    static const char *const off_and_on[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(off_and_on); i++) {
        if (!strcasecmp(text, off_and_on[i])) {
            *on = i % 2;
            return true;
        }
    }
    return false;
}

bool rc_parse_seconds(const char *text, uint32_t *milliseconds)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
        return false;
    *milliseconds =
        (uint32_t)(seconds * 1000 + 0.5); /* NOLINT(bugprone-incorrect-roundings): > 0 */
    return true;
}
