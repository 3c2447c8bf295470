/* Pipes over InfiniBand, RoCE or iWARP. docs/rdma.md says how they work. */
#ifndef OOB_RDMA_RDMA_H
#define OOB_RDMA_RDMA_H

#include "oob/pipe.h"

bool rdma_is_built(rc_error *error);

/* Loads the libraries. NULL if that fails, or if this host has no active port. */
const struct transport *rdma_transport_open(rc_error *error);

#endif
