/* The launcher's overlay, from its launch to its close, for every subcommand that has one. */
#ifndef CLI_ROOT_H
#define CLI_ROOT_H

#include "../job/node/agent.h"
#include "options.h"

struct root {
    const struct options *options;
    struct event_base *base;
    struct rlimit files; /* the descriptor limit that this process was started with */
    char host[256];

    rc_overlay *overlay; /* NULL until it is launched, and again after root_close() */
    struct agent *agent;
    struct desk *desk;       /* where other commands reach us, or NULL */
    struct logbook *logbook; /* with --syslog */
    bool ready, failed, ended, closed;
    char *reason; /* why it failed or ended, if that is no host's fault */

    TAILQ_HEAD(, drive) drives; /* each of which gets the overlay's events */
    uint32_t last_job;
    bool going_down; /* a kept overlay has been told to */

    void (*on_event)(const rc_event *event, void *arg); /* or NULL */
    void *arg;
};

/* Prepares the process and makes the loop. Returns false after saying why it cannot. */
bool root_init(struct root *root, const struct options *options);
bool root_launch(struct root *root, rc_error *error);
void root_turn(struct root *root); /* waits for something to happen, and deals with it */

/* Ends the overlay, if there is one, and waits for that. No job may be running. */
void root_close(struct root *root, bool at_once);
void root_clear(struct root *root);

static inline bool root_is_kept(const struct root *root)
{
    return root->options->name;
}

static inline bool root_has_called_roll(const struct root *root)
{
    return root->ready || root->failed;
}

#endif
