#include "root.h"

#include "drive.h"
#include "live/desk.h"
#include "process.h"
#include "report/logbook.h"

#include <stdlib.h>
#include <unistd.h>

bool root_init(struct root *root, const struct options *options)
{
    *root = (struct root){.options = options};
    TAILQ_INIT(&root->drives);
    gethostname(root->host, sizeof root->host - 1);
    root->base = process_prepare(&root->files);
    if (root->base && options->request.syslog)
        root->logbook = logbook_new();
    return root->base;
}

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    struct root *root = arg;
    root->ready |= event->kind == RC_EVENT_READY;
    root->failed |= event->kind == RC_EVENT_FAILED;
    root->ended |= event->kind == RC_EVENT_ENDED;
    if (event->reason && !root->reason)
        root->reason = rc_format("%s", event->reason);
    logbook_event(root->logbook, overlay, event);
    if (root->on_event)
        root->on_event(event, root->arg);
    agent_event(root->agent, event);
    struct drive *drive;
    TAILQ_FOREACH (drive, &root->drives, link)
        drive_event(drive, event);
}

bool root_launch(struct root *root, rc_error *error)
{
    const struct options *options = root->options;
    if (root_is_kept(root) && !(root->desk = desk_open(root, error)))
        return false;
    root->overlay = rc_launch(root->base, options->config, options->hosts, options->host_count,
                              options->daemon_command, on_event, root, error);
    if (!root->overlay)
        return false;
    root->agent = agent_new(root->base, root->overlay, root->files);
    if (!root->desk) /* a job can run without being watched */
        root->desk = desk_open(root, NULL);
    return true;
}

void root_turn(struct root *root)
{
    event_base_loop(root->base, EVLOOP_ONCE);
    if (root->desk)
        desk_step(root->desk);
}

static void on_closed(void *arg)
{
    ((struct root *)arg)->closed = true;
}

void root_close(struct root *root, bool at_once)
{
    if (root->desk)
        desk_close(root->desk);
    if (!root->overlay)
        return;
    agent_retire(root->agent, at_once);
    while (!agent_is_idle(root->agent))
        root_turn(root);
    rc_close(root->overlay, on_closed, root);
    while (!root->closed)
        root_turn(root);
    agent_free(root->agent);
    root->overlay = NULL;
}

void root_clear(struct root *root)
{
    logbook_flush(root->logbook, LOGBOOK_PATIENCE_MS, stderr);
    logbook_free(root->logbook);
    desk_free(root->desk);
    free(root->reason);
    event_base_free(root->base);
}
