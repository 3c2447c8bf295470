/* Where a daemon listens, and that as a string: its port, then its addresses, best first.
 *
 *     40213 10.0.0.1/16/eth0 fe80::1/64/eth0 172.17.0.1/16/docker0
 */
#ifndef WIRE_CONTACT_H
#define WIRE_CONTACT_H

#include <net/if.h>
#include <netinet/in.h>
#include <rollcall.h>

#define CONTACT_MAX_ADDRESSES 32

struct address {
    sa_family_t family;
    uint8_t prefix;
    uint8_t ip[16]; /* IPv4 uses the first four, and the rest are zero */
    char interface[IF_NAMESIZE];
};

struct contact {
    uint16_t port;
    size_t count;
    struct address addresses[CONTACT_MAX_ADDRESSES];
};

/* Reads "ADDRESS" or "ADDRESS/PREFIX", and names no interface. */
bool address_parse(const char *text, struct address *address);
void address_format(const struct address *address, char text[INET6_ADDRSTRLEN]);
bool address_equal(const struct address *a, const struct address *b);
bool address_in_subnet(const struct address *address, const struct address *subnet);
bool address_is_link_local(const struct address *address);

bool contact_parse(const char *text, struct contact *contact);
char *contact_format(const struct contact *contact); /* the caller frees it */

#endif
