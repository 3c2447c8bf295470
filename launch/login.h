/* A launcher's process (ssh, srun, or a local daemon), its channel, and what it printed. */
#ifndef LAUNCH_LOGIN_H
#define LAUNCH_LOGIN_H

#include "launch/channel.h"

struct login;

/* Only `ended` may free the login. It comes last, after all that the process wrote. */
struct login_events {
    void (*greeting)(void *arg, const struct greeting *greeting);
    void (*frame)(void *arg, struct frame *frame);
    void (*ended)(void *arg, int wait_status);
};

/* argv[0] is looked for in PATH. NULL with errno on failure. */
struct login *login_start(struct event_base *base, char *const *argv, char *const *envp,
                          int orphan_signal, const struct login_events *events, void *arg);
void login_free(struct login *login); /* leaves the process alone */

void login_send(struct login *login, uint32_t label, const struct frame *frame);
void login_kill(struct login *login);         /* with its process group; `ended` follows */
const char *login_words(struct login *login); /* the end of its stderr and of stray stdout */

#endif
