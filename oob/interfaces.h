/* This host's addresses, and which of them a daemon offers. */
#ifndef OOB_INTERFACES_H
#define OOB_INTERFACES_H

#include "wire/contact.h"

/* Each is "" or a comma-separated list of interface names, globs, addresses and CIDR subnets. */
struct interface_filter {
    const char *include, *exclude;
};

/* Best first. From STANDING_UNUSED on, an address is not offered. */
enum standing {
    STANDING_ORDINARY,
    STANDING_FAR,
    STANDING_LINK_LOCAL,
    STANDING_VIRTUAL,
    STANDING_LOOPBACK,
    STANDING_UNUSED,
    STANDING_NO_RDMA,
    STANDING_NO_CARRIER,
    STANDING_DOWN,
    STANDING_NOT_INCLUDED,
    STANDING_EXCLUDED,
};

struct local_address {
    struct address address;
    enum standing standing;
};

struct interfaces {
    struct local_address *at; /* best first; the caller frees it */
    size_t count;
    struct interface_filter filter;
};

bool interface_list_check(const char *list, rc_error *error);
bool interface_is_virtual(const char *name); /* a bridge of containers or VMs, by its name */

bool interfaces_find(struct interfaces *found, struct interface_filter filter, rc_error *error);
void interfaces_rerank(struct interfaces *interfaces); /* after standings have changed */

/* Fills in the addresses to offer. Fails, and lists what there is, if there are none. */
bool interfaces_offer(const struct interfaces *interfaces, struct contact *contact,
                      rc_error *error);

/* Fails, and lists what there is, if there is an exclude list and it matches nothing here. */
bool interfaces_check_exclude(const struct interfaces *interfaces, rc_error *error);

void interfaces_describe(const struct local_address *local, rc_interface *description);

#endif
