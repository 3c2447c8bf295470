#include "steering.h"

#include "../loop.h"
#include "mpi_settings.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define OPEN_MPI_INTERFACES "btl_tcp_if_include"
#define OPEN_MPI_SEGMENTS "btl_vader_backing_directory"

struct steering {
    const rc_config *config;
    char *const *user;
    struct env *env;
};

static const char *setting(const struct steering *steering, const char *name)
{
    const char *value = rc_config_get(steering->config, name);
    return value ? value : "";
}

/* ---- Interfaces ------------------------------------------------------------------------------ */

/* The libraries choose by name, and go by the IPv4 addresses. */
struct choice {
    char names[1024]; /* between commas, the best first */
    bool differs;     /* from what a library would do by itself */
};

static bool is_avoided(const struct plan *plan, const char *address)
{
    for (char **avoided = plan->avoided_addresses; *avoided; avoided++)
        if (!strcmp(*avoided, address))
            return true;
    return false;
}

static void add_name(struct choice *choice, const char *name)
{
    size_t length = strlen(name), used = strlen(choice->names);
    for (const char *at = choice->names; *at; at += strcspn(at, ",")) {
        at += *at == ',';
        if (!strncmp(at, name, length) && strchr(",", at[length]))
            return;
    }
    if (used + length + 1 < sizeof choice->names)
        snprintf(choice->names + used, length + 2, "%s%s", used ? "," : "", name);
}

static struct choice choose_interfaces(const struct steering *steering, const struct plan *plan)
{
    bool named = *setting(steering, "if-include");
    struct choice choice = {.differs = named};
    size_t count = 0;
    rc_interface *all = rc_interfaces(steering->config, &count, NULL);
    for (size_t i = 0; all && i < count; i++) {
        struct in_addr address;
        if (inet_pton(AF_INET, all[i].address, &address) != 1)
            continue;
        bool wanted = all[i].usable && (named || !is_avoided(plan, all[i].address));
        bool loopback = ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        if (wanted)
            add_name(&choice, all[i].name);
        choice.differs |= wanted == loopback;
    }
    free(all);
    return choice;
}

static void steer_interfaces(const struct steering *steering, const struct plan *plan)
{
    struct choice choice = choose_interfaces(steering, plan);
    if (!choice.differs || !*choice.names)
        return;
    if (!open_mpi_has_setting(steering->user, "btl_tcp_if_"))
        env_add(steering->env, "OMPI_MCA_" OPEN_MPI_INTERFACES "=%s", choice.names);
    /* UCX has one list for all kinds of device, so ours would turn InfiniBand off. */
    if (!has_infiniband() && !ucx_has_setting(steering->user, "UCX_NET_DEVICES")) {
        env_add(steering->env, "UCX_NET_DEVICES=%s", choice.names);
        env_add(steering->env, "UCX_WARN_INVALID_CONFIG=n"); /* of a name that it cannot use */
    }
    int best = (int)strcspn(choice.names, ",");
    env_add(steering->env, "FI_TCP_IFACE=%.*s", best, choice.names);
    env_add(steering->env, "FI_SOCKETS_IFACE=%.*s", best, choice.names);
}

/* ---- Ports ----------------------------------------------------------------------------------- */

static void steer_ports(const struct steering *steering)
{
    const char *ports = setting(steering, "ports");
    if (!*ports)
        return;
    char *end;
    unsigned long low = strtoul(ports, &end, 10), high = *end ? strtoul(end + 1, NULL, 10) : low;
    if (!open_mpi_has_setting(steering->user, "btl_tcp_port_")) {
        for (int version = 4; version <= 6; version += 2) {
            env_add(steering->env, "OMPI_MCA_btl_tcp_port_min_v%d=%lu", version, low);
            env_add(steering->env, "OMPI_MCA_btl_tcp_port_range_v%d=%lu", version, high - low + 1);
        }
    }
    if (!ucx_has_setting(steering->user, "UCX_TCP_PORT_RANGE"))
        env_add(steering->env, "UCX_TCP_PORT_RANGE=%lu-%lu", low, high);
    if (!env_get(steering->user, "FI_TCP_PORT_LOW_RANGE") &&
        !env_get(steering->user, "FI_TCP_PORT_HIGH_RANGE")) {
        env_add(steering->env, "FI_TCP_PORT_LOW_RANGE=%lu", low);
        env_add(steering->env, "FI_TCP_PORT_HIGH_RANGE=%lu", high);
    }
    if (!env_get(steering->user, "MPICH_PORT_RANGE") &&
        !env_get(steering->user, "MPIR_CVAR_PORT_RANGE"))
        env_add(steering->env, "MPIR_CVAR_CH3_PORT_RANGE=%lu:%lu", low, high);
}

void steering_add(const struct brief *brief, char *const *user, struct env *env)
{
    const struct steering steering = {brief->config, user, env};
    if (brief->plan->request.node_count == 1)
        return;
    steer_interfaces(&steering, brief->plan);
    steer_ports(&steering);
    /* Open MPI 4 names a segment by host and local rank, and these nodes are all one host. */
    if (!strcmp(setting(&steering, "launcher"), "local"))
        env_add(env, "OMPI_MCA_" OPEN_MPI_SEGMENTS "=%s", brief->directory);
}

void steering_drop(char **list)
{
    char **kept = list;
    for (; *list; list++) {
        char *const one[] = {*list, NULL};
        if (!env_get(one, "OMPI_MCA_" OPEN_MPI_INTERFACES) &&
            !env_get(one, "OMPI_MCA_" OPEN_MPI_SEGMENTS))
            *kept++ = *list;
    }
    *kept = NULL;
}
