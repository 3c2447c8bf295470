#include "oob/interfaces.h"

#include <errno.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <stdio.h>

#include "wire/basics.h"

#define SEPARATORS ", \t"
#define MAX_ITEM 64

static const char *const reasons[] = {
    [STANDING_ORDINARY] = "up",
    [STANDING_FAR] = "its RDMA device is near other CPUs, so tried later",
    [STANDING_LINK_LOCAL] = "link-local, so tried after the others",
    [STANDING_VIRTUAL] = "for containers or VMs, so tried last",
    [STANDING_LOOPBACK] = "loopback, and there is nothing else",
    [STANDING_UNUSED] = "loopback",
    [STANDING_NO_RDMA] = "no active RDMA port",
    [STANDING_NO_CARRIER] = "no carrier",
    [STANDING_DOWN] = "down",
    [STANDING_NOT_INCLUDED] = "not in --if-include",
    [STANDING_EXCLUDED] = "in --if-exclude",
};

static bool next_item(const char **list, char item[MAX_ITEM])
{
    *list += strspn(*list, SEPARATORS);
    size_t length = strcspn(*list, SEPARATORS);
    snprintf(item, MAX_ITEM, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

bool interface_list_check(const char *list, rc_error *error)
{
    char item[MAX_ITEM];
    struct address subnet;
    while (next_item(&list, item))
        if (strchr(item, '/') && !address_parse(item, &subnet))
            return rc_fail(error, "\"%s\" is not a subnet such as 10.1.0.0/16", item);
    return true;
}

static bool is_listed(const char *list, const struct address *address)
{
    char item[MAX_ITEM];
    struct address subnet;
    while (next_item(&list, item))
        if (address_parse(item, &subnet) ? address_in_subnet(address, &subnet)
                                         : !fnmatch(item, address->interface, FNM_CASEFOLD))
            return true;
    return false;
}

bool interface_is_virtual(const char *name)
{
    static const char *const prefixes[] = {"br-",     "cali",  "cilium", "cni",   "docker",
                                           "flannel", "kube-", "lxc",    "lxdbr", "podman",
                                           "vboxnet", "veth",  "virbr",  "vmnet", "vnet"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

static enum standing judge(const struct address *address, unsigned flags,
                           struct interface_filter filter)
{
    if (is_listed(filter.exclude, address))
        return STANDING_EXCLUDED;
    if (*filter.include && !is_listed(filter.include, address))
        return STANDING_NOT_INCLUDED;
    if (!(flags & IFF_UP))
        return STANDING_DOWN;
    if (!(flags & IFF_RUNNING))
        return STANDING_NO_CARRIER;
    if (flags & IFF_LOOPBACK)
        return STANDING_LOOPBACK;
    if (interface_is_virtual(address->interface))
        return STANDING_VIRTUAL;
    return address_is_link_local(address) ? STANDING_LINK_LOCAL : STANDING_ORDINARY;
}

static rc_bytes ip_of(const struct sockaddr *socket_address, sa_family_t family)
{
    const void *any = socket_address;
    if (family == AF_INET)
        return (rc_bytes){(const uint8_t *)&((const struct sockaddr_in *)any)->sin_addr, 4};
    return (rc_bytes){((const struct sockaddr_in6 *)any)->sin6_addr.s6_addr, 16};
}

static bool read_address(const struct ifaddrs *entry, struct address *address)
{
    sa_family_t family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !entry->ifa_netmask)
        return false;
    *address = (struct address){.family = family};
    rc_bytes ip = ip_of(entry->ifa_addr, family);
    rc_bytes mask = ip_of(entry->ifa_netmask, family);
    memcpy(address->ip, ip.data, ip.size);
    for (size_t i = 0; i < mask.size; i++)
        address->prefix += (uint8_t)__builtin_popcount(mask.data[i]);
    snprintf(address->interface, sizeof address->interface, "%s", entry->ifa_name);
    return true;
}

/* Among equals the kernel's order stays, which puts IPv4 first. */
static void insert_ranked(struct interfaces *found, struct local_address local)
{
    size_t place = found->count++;
    for (; place && found->at[place - 1].standing > local.standing; place--)
        found->at[place] = found->at[place - 1];
    found->at[place] = local;
}

void interfaces_rerank(struct interfaces *interfaces)
{
    size_t count = interfaces->count;
    for (interfaces->count = 0; interfaces->count < count;)
        insert_ranked(interfaces, interfaces->at[interfaces->count]);
}

bool interfaces_find(struct interfaces *found, struct interface_filter filter, rc_error *error)
{
    struct ifaddrs *list;
    if (getifaddrs(&list))
        return rc_fail(error, "cannot list the network interfaces: %s", strerror(errno));
    size_t most = 0;
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
        most++;
    *found = (struct interfaces){.at = zeroes(most, sizeof *found->at), .filter = filter};
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        struct address address;
        if (read_address(entry, &address))
            insert_ranked(
                found, (struct local_address){address, judge(&address, entry->ifa_flags, filter)});
    }
    freeifaddrs(list);

    for (size_t i = 0; i < found->count; i++)
        if (found->at[i].standing == STANDING_LOOPBACK && found->at[0].standing < STANDING_LOOPBACK)
            found->at[i].standing = STANDING_UNUSED;
    return true;
}

static bool list_them(const struct interfaces *interfaces, rc_error *error)
{
    for (size_t i = 0; error && i < interfaces->count; i++) {
        rc_interface one;
        interfaces_describe(&interfaces->at[i], &one);
        rc_fail(error, "%s%s\n  %s %s/%u (%s)", error->text, i ? "" : ". This host has:", one.name,
                one.address, one.prefix, one.why);
    }
    return false;
}

bool interfaces_offer(const struct interfaces *interfaces, struct contact *contact, rc_error *error)
{
    size_t most = MIN(interfaces->count, CONTACT_MAX_ADDRESSES);
    size_t count = 0;
    for (; count < most && interfaces->at[count].standing < STANDING_UNUSED; count++)
        contact->addresses[count] = interfaces->at[count].address;
    contact->count = count;
    if (count)
        return true;
    if (*interfaces->filter.include)
        rc_fail(error, "--if-include %s matches no usable interface", interfaces->filter.include);
    else
        rc_fail(error, "no network interface can be used");
    return list_them(interfaces, error);
}

bool interfaces_check_exclude(const struct interfaces *interfaces, rc_error *error)
{
    if (!*interfaces->filter.exclude ||
        (interfaces->count && interfaces->at[interfaces->count - 1].standing == STANDING_EXCLUDED))
        return true;
    rc_fail(error, "--if-exclude %s matches no interface on any host", interfaces->filter.exclude);
    return list_them(interfaces, error);
}

void interfaces_describe(const struct local_address *local, rc_interface *description)
{
    *description = (rc_interface){.prefix = local->address.prefix,
                                  .usable = local->standing < STANDING_UNUSED,
                                  .why = reasons[local->standing]};
    memcpy(description->name, local->address.interface, sizeof description->name);
    address_format(&local->address, description->address);
}
