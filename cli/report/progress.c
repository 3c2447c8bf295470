/* What is said while things happen: whom a launch waits for, and who has gone silent. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report.h"

#define FIRST_WORD_S 3
#define REPEAT_S 10 /* where the line cannot be redrawn */
#define ERASE_LINE "\r\033[K"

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
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        extend(&line, " for ", names_of(overlay, is_at_step, &steps[i].step), steps[i].doing);
    extend(&line, "; ", names_of(overlay, has_failed, NULL), " failed");
    return line;
}

static void tell_wait(struct progress *progress, FILE *to, rc_overlay *overlay)
{
    unsigned seconds = ++progress->seconds;
    struct winsize window;
    bool on_terminal = !ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (seconds < FIRST_WORD_S || (!on_terminal && seconds % REPEAT_S != FIRST_WORD_S))
        return;
    char *line = describe_wait(overlay, seconds);
    if (on_terminal) /* a line that wraps cannot be redrawn */
        fprintf(to, ERASE_LINE "%.*s", window.ws_col - 1, line);
    else
        fprintf(to, "%s\n", line);
    progress->line_is_open = on_terminal;
    free(line);
}

void progress_end(struct progress *progress, FILE *to)
{
    if (progress->line_is_open)
        fputs(ERASE_LINE, to);
    progress->line_is_open = false;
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

static void tell_detours(FILE *to, rc_overlay *overlay)
{
    char *line = rc_format("%s", "");
    extend(&line, "rollcall: could not connect from ", names_of(overlay, was_dialled, NULL),
           ", so connected the other way (a firewall or NAT?)\n");
    extend(&line, "rollcall: reaching ", names_of(overlay, is_tunnelled, NULL),
           " through a tunnel in the login\n");
    fputs(line, to);
    free(line);
}

void progress_event(struct progress *progress, FILE *to, rc_overlay *overlay, const rc_event *event)
{
    if (event->kind == RC_EVENT_PROGRESS) {
        tell_wait(progress, to, overlay);
        return;
    }
    progress_end(progress, to);
    if (event->kind == RC_EVENT_READY)
        tell_detours(to, overlay);
    else if (event->kind == RC_EVENT_SILENT)
        fprintf(to, "rollcall: %s has gone silent; its daemon counts as lost after %s s\n",
                name_of(overlay, event->daemon),
                rc_config_get(rc_settings(overlay), "heartbeat-timeout"));
    else if (event->kind == RC_EVENT_LOST && progress->tells_losses)
        fprintf(to, "rollcall: %s is lost (%s); the others go on\n",
                name_of(overlay, event->daemon),
                rc_cause_name(rc_describe(overlay, event->daemon)->cause));
    else if (event->kind == RC_EVENT_HEARD)
        fprintf(to, "rollcall: %s answers again\n", name_of(overlay, event->daemon));
}
