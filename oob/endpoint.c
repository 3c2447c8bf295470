#include <string.h>

#include "oob/pipe.h"

#define IPV4_SIZE 4

union socket_address endpoint_to_socket(const struct endpoint *endpoint)
{
    union socket_address to = {
        .v6 = {.sin6_family = endpoint->address.family, .sin6_port = htons(endpoint->port)}};
    if (endpoint->address.family == AF_INET) {
        memcpy(&to.v4.sin_addr, endpoint->address.ip, IPV4_SIZE);
    } else {
        memcpy(&to.v6.sin6_addr, endpoint->address.ip, sizeof to.v6.sin6_addr);
        to.v6.sin6_scope_id = endpoint->scope;
    }
    return to;
}

struct endpoint endpoint_from_socket(const struct sockaddr *socket_address)
{
    struct endpoint endpoint = {.address.family = AF_INET};
    if (socket_address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)socket_address;
        endpoint.port = ntohs(v4->sin_port);
        memcpy(endpoint.address.ip, &v4->sin_addr, IPV4_SIZE);
        return endpoint;
    }
    const struct sockaddr_in6 *v6 = (const void *)socket_address;
    const uint8_t *ip = v6->sin6_addr.s6_addr;
    endpoint.port = ntohs(v6->sin6_port);
    if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr)) {
        memcpy(endpoint.address.ip, ip + sizeof v6->sin6_addr - IPV4_SIZE, IPV4_SIZE);
    } else {
        endpoint.address.family = AF_INET6;
        memcpy(endpoint.address.ip, ip, sizeof v6->sin6_addr);
    }
    return endpoint;
}
