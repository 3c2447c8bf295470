/* What is said while things happen: whom a launch waits for, and who has gone silent. */
#include <stdlib.h>

#include "../../job/io/console.h"
#include "../../job/loop.h"
#include "report.h"

#define FIRST_WORD_S 3

static bool is_at_step(const rc_daemon *daemon, const void *step)
{
    return report_is_awaited(daemon) && daemon->step == *(const rc_step *)step;
}

static bool has_failed(const rc_daemon *daemon, const void *arg)
{
    (void)arg;
    return daemon->cause;
}

static void extend(char **line, const char *before, char *names, const char *after)
{
    if (*names) {
        char *longer = rc_format("%s%s%s%s", *line, before, names, after);
        free(*line);
        *line = longer;
    }
    free(names);
}

static char *describe_wait(rc_overlay *overlay, unsigned seconds)
{
    static const struct {
        rc_step step;
        const char *doing;
    } steps[] = {{RC_STEP_LOGIN, " (logging in)"},
                 {RC_STEP_STARTING, " (starting)"},
                 {RC_STEP_LINKING, " (connecting)"}};
    char *line = rc_format("rollcall: %u s, waiting", seconds);
    for (size_t i = 0; i < COUNT(steps); i++)
        extend(&line, " for ", names_of(overlay, is_at_step, &steps[i].step), steps[i].doing);
    extend(&line, "; ", names_of(overlay, has_failed, NULL), " failed");
    return line;
}

static void tell_wait(struct progress *progress, rc_overlay *overlay)
{
    if (++progress->seconds < FIRST_WORD_S)
        return;
    char *line = describe_wait(overlay, progress->seconds);
    console_progress(progress->console, line, progress->seconds * UINT64_C(1000));
    free(line);
}

static bool was_dialled(const rc_daemon *daemon, const void *arg)
{
    (void)arg;
    return daemon->reversed;
}

static bool is_tunnelled(const rc_daemon *daemon, const void *arg)
{
    (void)arg;
    return daemon->tunnelled;
}

static char *describe_detours(rc_overlay *overlay)
{
    char *line = rc_format("%s", "");
    extend(&line, "rollcall: could not connect from ", names_of(overlay, was_dialled, NULL),
           ", so connected the other way (a firewall or NAT?)\n");
    extend(&line, "rollcall: reaching ", names_of(overlay, is_tunnelled, NULL),
           " through a tunnel in the login\n");
    return line;
}

/* NULL if there is nothing to say. */
static char *describe_event(const struct progress *progress, rc_overlay *overlay,
                            const rc_event *event)
{
    if (event->kind == RC_EVENT_READY)
        return describe_detours(overlay);
    if (event->kind == RC_EVENT_SILENT)
        return rc_format("rollcall: %s has gone silent; its daemon counts as lost after %s s\n",
                         name_of(overlay, event->daemon),
                         rc_config_get(rc_settings(overlay), "heartbeat-timeout"));
    if (event->kind == RC_EVENT_LOST && progress->tells_losses)
        return rc_format("rollcall: %s is lost (%s); the others go on\n",
                         name_of(overlay, event->daemon),
                         rc_cause_name(rc_describe(overlay, event->daemon)->cause));
    if (event->kind == RC_EVENT_HEARD)
        return rc_format("rollcall: %s answers again\n", name_of(overlay, event->daemon));
    return NULL;
}

void progress_event(struct progress *progress, rc_overlay *overlay, const rc_event *event)
{
    if (event->kind == RC_EVENT_PROGRESS)
        tell_wait(progress, overlay);
    if (event->kind == RC_EVENT_READY || event->kind == RC_EVENT_FAILED)
        console_progress_end(progress->console);
    char *text = describe_event(progress, overlay, event);
    if (text)
        console_say(progress->console, text);
    free(text);
}
