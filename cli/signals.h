/* What the launcher makes of the signals that it gets. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <event2/event.h>
#include <stdbool.h>

struct signal_hooks {
    void (*forward)(int signal, void *arg); /* to all ranks */
    void (*end)(int signal, bool at_once, void *arg);
    void *arg;
};

struct signals *signals_new(struct event_base *base, const struct signal_hooks *hooks);
void signals_free(struct signals *signals);

void signals_ignore(int signal, void *arg); /* as `forward`, where there are no ranks */

#endif
