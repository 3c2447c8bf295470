/* `rollcall daemon`: what the launcher starts on each host. */
#include "../job/node/agent.h"
#include "check/reach.h"
#include "commands.h"
#include "process.h"

#include <signal.h>
#include <stdio.h>

struct daemon {
    struct agent *agent;
    bool closed;
    int status;
};

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    (void)overlay;
    struct daemon *daemon = arg;
    agent_event(daemon->agent, event);
    if (event->kind != RC_EVENT_ENDED)
        return;
    /* A root that closes while ranks run was told to hurry. */
    agent_retire(daemon->agent, !event->reason);
    if (event->reason)
        daemon->status = EXIT_ROLLCALL;
}

static void on_signal(int signal, short what, void *arg)
{
    (void)what;
    struct daemon *daemon = arg;
    daemon->status = 128 + signal;
    agent_retire(daemon->agent, false);
}

static void on_closed(void *arg)
{
    ((struct daemon *)arg)->closed = true;
}

static int serve(struct event_base *base, struct rlimit files)
{
    struct daemon daemon = {0};
    rc_error error;
    rc_overlay *overlay = rc_join(base, on_event, &daemon, &error);
    if (!overlay) {
        fprintf(stderr, "rollcall daemon: %s\n", error.text);
        return EXIT_ROLLCALL;
    }
    daemon.agent = agent_new(base, overlay, files);
    struct prober *prober = prober_new(overlay);
    signal(SIGHUP, SIG_IGN); /* the end of the login is not the end of the daemon */
    struct event *term = process_catch(base, SIGTERM, on_signal, &daemon);
    struct event *interrupt = process_catch(base, SIGINT, on_signal, &daemon);

    while (!daemon.agent->retiring || !agent_is_idle(daemon.agent))
        event_base_loop(base, EVLOOP_ONCE);
    rc_close(overlay, on_closed, &daemon);
    while (!daemon.closed)
        event_base_loop(base, EVLOOP_ONCE);

    event_free(term);
    event_free(interrupt);
    prober_free(prober);
    agent_free(daemon.agent);
    return daemon.status;
}

int daemon_main(int argc, char **argv)
{
    if (argc > 1) {
        fprintf(stderr, "rollcall daemon: unexpected argument '%s'. Rollcall starts this itself.\n",
                argv[1]);
        return EXIT_ROLLCALL;
    }
    struct rlimit files;
    struct event_base *base = process_prepare(&files);
    if (!base)
        return EXIT_ROLLCALL;
    int status = serve(base, files);
    event_base_free(base);
    return status;
}
