#include "wire/contact.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "wire/basics.h"

#define MAX_WORD (INET6_ADDRSTRLEN + sizeof "/128/" + IF_NAMESIZE)
#define MAX_TEXT (sizeof "65535" + CONTACT_MAX_ADDRESSES * MAX_WORD)

bool address_parse(const char *text, struct address *address)
{
    char ip[INET6_ADDRSTRLEN] = "";
    size_t length = strcspn(text, "/");
    if (length >= sizeof ip)
        return false;
    memcpy(ip, text, length);

    *address = (struct address){.family = strchr(ip, ':') ? AF_INET6 : AF_INET};
    uint64_t prefix = address->family == AF_INET6 ? 128 : 32;
    if (text[length] && !rc_parse_number(text + length + 1, 0, prefix, &prefix))
        return false;
    address->prefix = (uint8_t)prefix;
    return inet_pton(address->family, ip, address->ip) == 1;
}

void address_format(const struct address *address, char text[INET6_ADDRSTRLEN])
{
    inet_ntop(address->family, address->ip, text, INET6_ADDRSTRLEN);
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->family == b->family && !memcmp(a->ip, b->ip, sizeof a->ip);
}

bool address_in_subnet(const struct address *address, const struct address *subnet)
{
    size_t whole = subnet->prefix / 8;
    int odd_bits = subnet->prefix % 8;
    return address->family == subnet->family && !memcmp(address->ip, subnet->ip, whole) &&
           (!odd_bits || (address->ip[whole] ^ subnet->ip[whole]) >> (8 - odd_bits) == 0);
}

bool address_is_link_local(const struct address *address)
{
    static const struct address link_local = {.family = AF_INET6, .prefix = 10, .ip = {0xfe, 0x80}};
    return address_in_subnet(address, &link_local);
}

static bool parse_word(char *word, struct address *address)
{
    char *slash = strrchr(word, '/');
    if (!slash || slash == strchr(word, '/') || strlen(slash + 1) >= sizeof address->interface)
        return false;
    *slash = '\0';
    if (!address_parse(word, address))
        return false;
    snprintf(address->interface, sizeof address->interface, "%s", slash + 1);
    return true;
}

bool contact_parse(const char *text, struct contact *contact)
{
    char copy[MAX_TEXT];
    char *rest = copy;
    uint64_t port;
    if (!memccpy(copy, text, '\0', sizeof copy) ||
        !rc_parse_number(strsep(&rest, " "), 1, UINT16_MAX, &port))
        return false;
    contact->port = (uint16_t)port;
    for (contact->count = 0; rest; contact->count++)
        if (contact->count == CONTACT_MAX_ADDRESSES ||
            !parse_word(strsep(&rest, " "), &contact->addresses[contact->count]))
            return false;
    return true;
}

char *contact_format(const struct contact *contact)
{
    char text[MAX_TEXT];
    char *end = text + sprintf(text, "%u", contact->port);
    for (size_t i = 0; i < contact->count; i++) {
        const struct address *address = &contact->addresses[i];
        char ip[INET6_ADDRSTRLEN];
        address_format(address, ip);
        end += sprintf(end, " %s/%u/%s", ip, address->prefix, address->interface);
    }
    return rc_must(strdup(text));
}
