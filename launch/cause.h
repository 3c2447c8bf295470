/* From what was seen to the name of the cause. */
#ifndef LAUNCH_CAUSE_H
#define LAUNCH_CAUSE_H

#include "launch/config.h"

struct login_failure {
    rc_cause cause;
    int wait_status; /* or -1 */
    const char *words, *version;
};

/* A login that ended before its daemon, `program`, had greeted. */
rc_cause cause_of_ended_login(const rc_config *config, const char *program, int wait_status,
                              const char *words);

/* sshd does this when too many logins are pending, so it is worth another try. */
bool was_dropped_before_banner(const char *words);

/* The root could not even dial it, so nothing can be said against the daemon. */
bool is_fault_of_root(const rc_daemon *daemon);

/* A daemon that answers on its channel and has no link. */
rc_cause cause_of_no_link(const rc_daemon *daemon);

/* A daemon that has stopped answering on its channel. */
rc_cause cause_of_silence(const rc_daemon *daemon);

#endif
