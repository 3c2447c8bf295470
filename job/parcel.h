/* Bytes and descriptors together, over a Unix socket. */
#ifndef JOB_PARCEL_H
#define JOB_PARCEL_H

#include <rollcall.h>

#define PARCEL_MAX_FDS 253 /* the kernel's limit */

struct parcel_fds {
    size_t count;
    int at[PARCEL_MAX_FDS];
};

/* Never blocks, and returns as send() does. The descriptors stay the caller's. */
ssize_t parcel_send(int socket, rc_bytes bytes, const int *fds, size_t fd_count);

/* Returns as recv() does. The descriptors that came, if any, are the caller's to close. */
ssize_t parcel_receive(int socket, void *room, size_t size, struct parcel_fds *fds);

#endif
