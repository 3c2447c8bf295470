#include "oob/rdma/verbs.h"

#include <dlfcn.h>

#define LIBRARY "librdmacm.so.1" /* which brings libibverbs */

#define FIND_VERB(name) verbs->name = find(library, #name, &complete);

static void *find(void *library, const char *name, bool *complete)
{
    void *function = dlsym(library, name);
    *complete = *complete && function;
    return function;
}

bool verbs_load(struct verbs *verbs, rc_error *error)
{
    /* They keep devices open for the life of the process, so they are never unloaded. */
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return rc_fail(error, "rdma-core is not installed: %s", dlerror());
    bool complete = true;
    FOR_EACH_VERB(FIND_VERB)
    dlclose(library);
    return complete || rc_fail(error, "%s is too old", LIBRARY);
}

struct ibv_device_attr verbs_describe_device(const struct verbs *verbs, struct ibv_context *device)
{
    struct ibv_device_attr attributes = {0};
    verbs->ibv_query_device(device, &attributes);
    return attributes;
}

struct ibv_port_attr verbs_describe_port(const struct verbs *verbs, struct ibv_context *device,
                                         uint8_t port)
{
    struct ibv_port_attr attributes = {0};
    verbs->ibv_query_port(device, port, (struct _compat_ibv_port_attr *)&attributes);
    return attributes;
}
