/* The only way in to libpmix. It would believe any local user who claims to be us, so we accept
 * connections ourselves, ask the kernel whose they are, and hand over only our own. */
#ifndef JOB_PMIX_GATE_H
#define JOB_PMIX_GATE_H

#include <netinet/in.h>
#include <rollcall.h>

/* Returns a socket that listens on loopback, or -1 with errno. */
int gate_listen(uint16_t *port);

/* Returns a connection of this user's. Or -1, with an error unless errno is EAGAIN. */
int gate_accept(int listener, rc_error *error);

/* Gives a connection to libpmix, which listens on `port`. It is closed on failure. */
bool gate_hand_over(int connection, uint16_t port, rc_error *error);

#endif
