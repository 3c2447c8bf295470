/* Where an overlay's root listens for commands, and how they find it.
 *
 * It is an abstract Unix socket, so no file is left however the root ends, and every login sees it
 * in /proc/net/unix. Anyone can connect to such a socket or make one, so a name proves nothing:
 * both ends go by the kernel's word on the other's user. A random part keeps the name from being
 * taken first. */
#ifndef CLI_LIVE_ADDRESS_H
#define CLI_LIVE_ADDRESS_H

#include <rollcall.h>

#define MAX_NAME 48

/* One of this user's overlays. */
struct sighting {
    int fd; /* connected to it, non-blocking */
    pid_t pid;
    char name[MAX_NAME + 1]; /* "" unless it is kept */
};

bool address_check_name(const char *name, rc_error *error);

/* Returns a non-blocking listener, or -1. `name` is NULL for an overlay that is not kept, and must
 * not be that of another of this user's. */
int address_listen(const char *name, rc_error *error);

/* Whether this user is at the other end, and then which process. */
bool address_is_own(int fd, pid_t *pid);

/* Connects to the overlay with this name or launcher's PID, or for NULL to the only one. */
bool address_find(const char *on, struct sighting *found, rc_error *error);

#endif
