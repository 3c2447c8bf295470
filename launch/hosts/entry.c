#include "entry.h"
#include "range.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

char *entry_next(char **list)
{
    char *entry = *list + strspn(*list, "," BLANKS);
    char *end = entry;
    for (bool in_range = false; *end && (in_range || !strchr("," BLANKS, *end)); end++)
        in_range = *end == '[' || (in_range && *end != ']');
    *list = *end ? end + 1 : end;
    *end = '\0';
    return *entry ? entry : NULL;
}

bool entry_parse_slots(const char *text, uint32_t *slots, rc_error *error)
{
    uint64_t number;
    if (!rc_parse_number(text, 1, RC_MAX_SLOTS, &number))
        return rc_fail(error, "'%.200s' is not a number of slots from 1 to %u", text, RC_MAX_SLOTS);
    *slots = (uint32_t)number;
    return true;
}

/* Looks at the text up to a zone or a closing bracket. */
static bool is_ipv6(const char *text)
{
    struct in6_addr address;
    char *bare = rc_must(strndup(text, strcspn(text, "%]")));
    bool valid = inet_pton(AF_INET6, bare, &address) == 1;
    free(bare);
    return valid;
}

bool entry_parse(char *entry, rc_host *host, rc_error *error)
{
    char *at = strrchr(entry, '@');
    if (at) {
        *at = '\0';
        host->user = entry;
        entry = at + 1;
    }
    host->name = entry;

    char *count = strchr(entry, ':');
    char *close = strchr(entry, ']');
    if (*entry == '[' && close && is_ipv6(entry + 1)) {
        if (close[1] && close[1] != ':')
            return rc_fail(error, "'%.200s' has '%.200s' after its address", entry, close + 1);
        host->name = entry + 1;
        *close = '\0';
        count = close[1] ? close + 1 : NULL;
    } else if (is_ipv6(entry)) {
        count = strchr(strchrnul(entry, '%'), ':');
    }
    if (!count)
        return true;
    if (!entry_parse_slots(count + 1, &host->slots, error))
        return rc_fail(error, "in '%.200s', %s", host->name, error ? error->text : "");
    *count = '\0';
    return true;
}

bool rc_hosts_parse(rc_hosts *hosts, const char *list, rc_error *error)
{
    char *copy = rc_must(strdup(list));
    char *rest = copy;
    char *entry = entry_next(&rest);
    bool ok = entry || rc_fail(error, "the host list is empty");
    for (; ok && entry; entry = entry_next(&rest)) {
        rc_host host = {0};
        ok = entry_parse(entry, &host, error) && range_expand(hosts, &host, error);
    }
    free(copy);
    return ok;
}
