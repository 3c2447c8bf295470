/* Which of this host's addresses have an active RDMA port, and which of those are near. */
#include <dlfcn.h>
#include <hwloc.h>
#include <hwloc/linux.h>
#include <sched.h>

#include "oob/rdma/state.h"

#define HWLOC_LIBRARY "libhwloc.so.15"
#define HWLOC(library, name) ((__typeof__(&hwloc_##name))dlsym(library, "hwloc_" #name))

/* Adds a line to the error for each port that is not. */
static bool has_active_port(const struct verbs *verbs, struct ibv_context *device, rc_error *error)
{
    unsigned ports = verbs_describe_device(verbs, device).phys_port_cnt;
    for (unsigned port = 1; port <= ports; port++) {
        enum ibv_port_state state = verbs_describe_port(verbs, device, (uint8_t)port).state;
        if (state == IBV_PORT_ACTIVE)
            return true;
        rc_fail(error, "%s\n  %s port %u %s", error->text, device->device->name, port,
                state == IBV_PORT_INIT ? "waits for a subnet manager" : "is down");
    }
    return false;
}

bool devices_check(struct rdma *rdma, rc_error *error)
{
    struct ibv_context **devices = rdma->verbs.rdma_get_devices(NULL);
    if (!devices)
        return rc_fail(error, "there is no RDMA device that this user can open");
    rc_error ports = {"no RDMA port is active:"};
    bool active = false;
    for (size_t i = 0; devices[i] && !active; i++)
        active = has_active_port(&rdma->verbs, devices[i], &ports);
    rdma->verbs.rdma_free_devices(devices);
    return active || rc_fail(error, "%s", ports.text);
}

/* Binding to an address makes the connection manager say which port has it. NULL if none does, or
 * if it is not active. */
static struct ibv_device *device_at(struct rdma *rdma, const struct address *address)
{
    struct endpoint endpoint = {.address = *address};
    if (address_is_link_local(address))
        endpoint.scope = if_nametoindex(address->interface);
    union socket_address at = endpoint_to_socket(&endpoint);
    struct rdma_cm_id *id = id_new(rdma, NULL, NULL);
    bool active =
        id && !rdma->verbs.rdma_bind_addr(id, &at.any) && id->verbs &&
        verbs_describe_port(&rdma->verbs, id->verbs, id->port_num).state == IBV_PORT_ACTIVE;
    struct ibv_device *device = active ? id->verbs->device : NULL;
    id_free(rdma, id);
    return device;
}

/* Whether none of the CPUs that this process may use is local to the device. This asks what
 * hwloc_ibv_get_device_cpuset() does, without the milliseconds that loading a topology takes. */
static bool is_far(void *hwloc, const struct ibv_device *device)
{
    cpu_set_t allowed;
    char *path = rc_format("/sys/class/infiniband/%s/device/local_cpus", device->name);
    hwloc_bitmap_t local = rc_must(HWLOC(hwloc, bitmap_alloc)());
    bool far = !sched_getaffinity(0, sizeof allowed, &allowed) &&
               !HWLOC(hwloc, linux_read_path_as_cpumask)(path, local);
    for (unsigned cpu = 0; far && cpu < CPU_SETSIZE; cpu++)
        far = !CPU_ISSET(cpu, &allowed) || !HWLOC(hwloc, bitmap_isset)(local, cpu);
    HWLOC(hwloc, bitmap_free)(local);
    free(path);
    return far;
}

static void demote_far(struct interfaces *interfaces, struct ibv_device *const *devices)
{
    void *hwloc = dlopen(HWLOC_LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    if (!hwloc)
        return; /* any device works, if not as fast */
    for (size_t i = 0; i < interfaces->count; i++)
        if (interfaces->at[i].standing == STANDING_ORDINARY && is_far(hwloc, devices[i]))
            interfaces->at[i].standing = STANDING_FAR;
    dlclose(hwloc);
}

void devices_vet(const struct transport *transport, struct interfaces *interfaces)
{
    struct ibv_device **devices = zeroes(interfaces->count, sizeof(struct ibv_device *));
    const struct ibv_device *first = NULL;
    bool has_choice = false;
    for (size_t i = 0; i < interfaces->count && interfaces->at[i].standing < STANDING_UNUSED; i++) {
        devices[i] = device_at((struct rdma *)transport, &interfaces->at[i].address);
        if (!devices[i])
            interfaces->at[i].standing = STANDING_NO_RDMA;
        else if (!first)
            first = devices[i];
        else if (devices[i] != first)
            has_choice = true;
    }
    if (has_choice)
        demote_far(interfaces, devices);
    free(devices);
    interfaces_rerank(interfaces);
}
