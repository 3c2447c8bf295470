/* Stands for the rest of this folder in a build without rdma-core. */
#include "oob/rdma/rdma.h"

bool rdma_is_built(rc_error *error)
{
    return rc_fail(error, "this Rollcall was built without rdma-core");
}

const struct transport *rdma_transport_open(rc_error *error)
{
    rdma_is_built(error);
    return NULL;
}
