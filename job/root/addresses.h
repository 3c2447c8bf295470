#ifndef JOB_ROOT_ADDRESSES_H
#define JOB_ROOT_ADDRESSES_H

#include "../environment.h"
#include "../request.h"

/* Adds each address that several of the nodes have, as docker0's often is. */
void addresses_find_shared(rc_overlay *overlay, const struct request *request, struct env *shared);

#endif
