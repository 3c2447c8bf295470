#include "addresses.h"

#include "../loop.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define POINT_TO_POINT 30 /* a subnet this small leads to a router, and may be the fast network */

struct seen {
    uint32_t address, subnet, prefix;
    uint32_t node;
    const char *machine; /* its whole list: one machine under two names has two equal ones */
    bool shared, lonely;
};

struct census {
    struct seen *all;
    size_t count;
};

/* A contact is a port, and then words such as "10.0.0.1/16/eth0". */
static void read_contact(struct census *census, const char *contact, uint32_t node)
{
    const char *machine = strchr(contact, ' ');
    for (const char *space = machine; space; space = strchr(space + 1, ' ')) {
        size_t length = strcspn(space + 1, "/ ");
        char *text = rc_must(strndup(space + 1, length));
        struct in_addr address;
        if (space[1 + length] == '/' && inet_pton(AF_INET, text, &address) == 1) {
            struct seen *seen = &census->all[census->count++];
            *seen =
                (struct seen){.address = ntohl(address.s_addr), .node = node, .machine = machine};
            seen->prefix = (uint32_t)strtoul(space + 2 + length, NULL, 10);
            uint32_t host_bits = seen->prefix < 32 ? UINT32_MAX >> seen->prefix : 0;
            seen->subnet = seen->address & ~host_bits;
        }
        free(text);
    }
}

static int by_address(const void *a, const void *b)
{
    return compare_u32(&((const struct seen *)a)->address, &((const struct seen *)b)->address);
}

static int by_subnet_and_node(const void *first, const void *second)
{
    const struct seen *a = first, *b = second;
    int order = compare_u32(&a->subnet, &b->subnet);
    return order ? order : compare_u32(&a->node, &b->node);
}

static void add_address(struct env *avoided, uint32_t address)
{
    char text[INET_ADDRSTRLEN];
    env_add(avoided, "%s",
            inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, text, sizeof text));
}

static void find_shared(struct census *census, struct env *avoided)
{
    struct seen *all = census->all;
    qsort(all, census->count, sizeof *all, by_address);
    for (size_t first = 0, end = 0; first < census->count; first = end) {
        bool shared = false;
        for (; end < census->count && all[end].address == all[first].address; end++)
            shared |= strcmp(all[end].machine, all[first].machine) != 0;
        for (size_t i = first; i < end; i++)
            all[i].shared = shared;
        if (shared)
            add_address(avoided, all[first].address);
    }
}

static void find_lonely(struct census *census, uint32_t node_count, struct env *avoided)
{
    struct seen *all = census->all;
    qsort(all, census->count, sizeof *all, by_subnet_and_node);
    bool have_common = false;
    for (size_t first = 0, end = 0; first < census->count; first = end) {
        uint32_t nodes = 0, last = UINT32_MAX;
        for (; end < census->count && all[end].subnet == all[first].subnet; end++) {
            if (all[end].shared)
                continue;
            nodes += all[end].node != last;
            last = all[end].node;
        }
        have_common |= nodes == node_count;
        for (size_t i = first; i < end; i++)
            all[i].lonely = nodes == 1 && !all[i].shared && all[i].prefix < POINT_TO_POINT;
    }
    for (size_t i = 0; have_common && i < census->count; i++)
        if (all[i].lonely)
            add_address(avoided, all[i].address);
}

void addresses_to_avoid(const char *const *contacts, uint32_t count, struct env *avoided)
{
    if (count < 2)
        return;
    size_t words = 1;
    for (uint32_t node = 0; node < count; node++)
        for (const char *at = contacts[node]; *at; at++)
            words += *at == ' ';
    struct census census = {.all = rc_must(calloc(words, sizeof *census.all))};
    for (uint32_t node = 0; node < count; node++)
        read_contact(&census, contacts[node], node);
    find_shared(&census, avoided);
    find_lonely(&census, count, avoided);
    free(census.all);
}
