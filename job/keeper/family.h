/* Finding and signalling descendants, whatever session or group they have moved to. */
#ifndef JOB_KEEPER_FAMILY_H
#define JOB_KEEPER_FAMILY_H

#include <rollcall.h>

struct pids {
    pid_t *list; /* the caller frees it */
    size_t count, capacity;
};

void pids_add(struct pids *pids, pid_t pid);
void pids_remove(struct pids *pids, pid_t pid);
bool pids_have(const struct pids *pids, pid_t pid);

/* fork(), with all signals blocked in the child, so that no handler of the daemon runs there. */
pid_t family_fork(void);

/* For such a child: a link, a login's stdout or another job's pipe must not stay open because of
 * it. Its stdio becomes /dev/null. This sorts `kept`, which may hold -1. */
void family_close_the_rest(int *kept, size_t count);

/* Adds the children of all of a process's threads. */
void family_children(pid_t parent, struct pids *children);
void family_own_children(struct pids *children); /* which costs little if there are none */

/* Signals these processes and all their descendants, and adds those to the list. */
void family_signal(struct pids *family, int signal);

#endif
