/* Finds the IPv4 addresses on which an MPI library would try in vain to reach a rank:
 *  - one that several hosts have, as docker0's often is;
 *  - one on a subnet that no other host is on, such as the head's public side, if there is a subnet
 *    that all hosts are on. */
#ifndef JOB_ROOT_ADDRESSES_H
#define JOB_ROOT_ADDRESSES_H

#include "../environment.h"

/* `contacts` has an rc_daemon.contact for each node. */
void addresses_to_avoid(const char *const *contacts, uint32_t count, struct env *avoided);

#endif
