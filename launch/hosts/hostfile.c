/* Host files. A line has entries with commas between them, and then what holds for all of them:
 *
 *     me@node[1-4], login slots=4 max_slots=8 port=2222
 */
#include "entry.h"
#include "list.h"
#include "range.h"

#include <ctype.h>
#include <string.h>

static bool is_one_of(const char *key, const char *const *names)
{
    while (*names && strcasecmp(key, *names) != 0)
        names++;
    return *names;
}

static bool set_slots(rc_host *host, const char *value, rc_error *error)
{
    if (host->slots)
        return rc_fail(error, "'%.200s' is a second number of slots", value);
    return entry_parse_slots(value, &host->slots, error);
}

static bool set_port(rc_host *host, const char *value, rc_error *error)
{
    uint64_t port;
    if (!rc_parse_number(value, 1, UINT16_MAX, &port))
        return rc_fail(error, "'%.200s' is not a port from 1 to 65535", value);
    host->port = (uint16_t)port;
    return true;
}

static bool parse_attribute(char *word, rc_host *host, rc_error *error)
{
    static const char *const slots[] = {"slots", "slot", "cpu", "count", NULL};
    static const char *const max_slots[] = {"max_slots", "max-slots", "max_slot", "max-slot", NULL};
    static const char *const user[] = {"user", "username", NULL};

    if (isdigit((unsigned char)*word))
        return set_slots(host, word, error);
    char *value = word;
    const char *key = strsep(&value, "=");
    if (value && is_one_of(key, slots))
        return set_slots(host, value, error);
    if (value && is_one_of(key, max_slots))
        return entry_parse_slots(value, &host->max_slots, error);
    if (value && strcasecmp(key, "port") == 0)
        return set_port(host, value, error);
    if (value && is_one_of(key, user)) {
        host->user = value;
        return true;
    }
    return rc_fail(error, "'%.200s' is none of slots=N, max_slots=N, port=N and user=NAME", key);
}

/* Removes the blanks inside a range and around '=' and ',', so that those left end a word. */
static void tighten(char *line)
{
    char *to = line;
    bool in_range = false;
    for (const char *from = line; *from;) {
        size_t blanks = strspn(from, BLANKS);
        from += blanks;
        if (!*from)
            break;
        if (blanks && !in_range && to > line && !strchr("=,", to[-1]) && !strchr("=,", *from))
            *to++ = ' ';
        in_range = *from == '[' || (in_range && *from != ']');
        *to++ = *from++;
    }
    *to = '\0';
}

static bool add_entry(rc_hosts *hosts, char *entry, const rc_host *attributes, rc_error *error)
{
    rc_host host = *attributes;
    if (!entry_parse(entry, &host, error))
        return false;
    /* "node1,4" would else be two hosts, and ssh takes "4" for the address 0.0.0.4. */
    if (*host.name && !host.name[strspn(host.name, "0123456789")])
        return rc_fail(error, "'%.200s' is not a host name; write a count as slots=N", host.name);
    if (attributes->slots && host.slots != attributes->slots)
        return rc_fail(error, "'%.200s' has both :%u and slots=%u", host.name, host.slots,
                       attributes->slots);
    if (!host.slots)
        host.slots = host.max_slots;
    if (host.max_slots && host.slots > host.max_slots)
        return rc_fail(error, "'max_slots=%u' is less than slots=%u", host.max_slots, host.slots);
    return range_expand(hosts, &host, error);
}

static bool parse_line(char *line, size_t number, void *hosts, rc_error *error)
{
    (void)number;
    *strchrnul(line, '#') = '\0';
    tighten(line);
    char *entries = strsep(&line, " ");
    rc_host attributes = {0};
    for (char *word; line && (word = entry_next(&line));)
        if (!parse_attribute(word, &attributes, error))
            return false;
    for (char *entry; (entry = entry_next(&entries));)
        if (!add_entry(hosts, entry, &attributes, error))
            return false;
    return true;
}

bool rc_hosts_read(rc_hosts *hosts, const char *path, rc_error *error)
{
    size_t before, after;
    rc_hosts_order(hosts, &before);
    if (!rc_read_lines(path, parse_line, hosts, error))
        return false;
    const uint32_t *order = rc_hosts_order(hosts, &after);
    if (after == before)
        return rc_fail(error, "%s names no host", path);
    for (size_t i = before; i < after; i++) {
        rc_host *host = hosts_at(hosts, order[i]);
        host->slots_stated = host->slots != 0;
    }
    return true;
}
