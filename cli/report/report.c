/* The words of a failure: which hosts, what was seen, and then advice.c's one thing to try. */
#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define QUOTED_LINES 8
#define SHOWN_ATTEMPTS 12

const char *report_outcome(const rc_attempt *attempt)
{
    static const char *const words[] = {
        [RC_DIAL_NO_ANSWER] = "no answer",
        [RC_DIAL_NO_ROUTE] = "no route",
        [RC_DIAL_REFUSED] = "refused",
        [RC_DIAL_PROHIBITED] = "prohibited",
        [RC_DIAL_STRANGER] = "something else answered",
        [RC_DIAL_CONNECTED] = "connected, then silence",
        [RC_DIAL_SECURED] = "only small packets passed",
        [RC_DIAL_LINKED] = "works",
    };
    if (attempt->outcome == RC_DIAL_REFUSED && attempt->error == ECONNABORTED)
        return "rejected by what listens there";
    return attempt->outcome == RC_DIAL_ERROR ? strerror(attempt->error) : words[attempt->outcome];
}

bool report_is_awaited(const rc_daemon *daemon)
{
    return !daemon->cause && (daemon->step == RC_STEP_LOGIN || daemon->step == RC_STEP_STARTING ||
                              daemon->step == RC_STEP_LINKING);
}

/* ---- Evidence ---- */

static char *describe_target(const rc_attempt *attempt)
{
    return rc_format(strchr(attempt->address, ':') ? "[%s]:%u (%s)" : "%s:%u (%s)",
                     attempt->address, attempt->port, attempt->interface);
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_attempts(FILE *to, rc_overlay *overlay, const rc_daemon *daemon)
{
    size_t count = daemon->attempt_count < SHOWN_ATTEMPTS ? daemon->attempt_count : SHOWN_ATTEMPTS;
    char *targets[SHOWN_ATTEMPTS];
    int name_width = 0;
    int target_width = 0;
    for (size_t i = 0; i < count; i++) {
        const rc_attempt *attempt = &daemon->attempts[i];
        targets[i] = describe_target(attempt);
        target_width = wider(target_width, targets[i]);
        name_width = wider(name_width, name_of(overlay, attempt->from));
        name_width = wider(name_width, name_of(overlay, attempt->to));
    }
    for (size_t i = 0; i < count; i++) {
        const rc_attempt *attempt = &daemon->attempts[i];
        fprintf(to, "    %-*s -> %-*s   %-*s   %s\n", name_width, name_of(overlay, attempt->from),
                name_width, name_of(overlay, attempt->to), target_width, targets[i],
                report_outcome(attempt));
        free(targets[i]);
    }
    if (count < daemon->attempt_count)
        fprintf(to, "    and %zu more, which --report lists\n", daemon->attempt_count - count);
}

static void print_lines(FILE *to, const char *indent, const char *text)
{
    while (*(text += strspn(text, "\n"))) {
        int length = (int)strcspn(text, "\n");
        fprintf(to, "%s%.*s\n", indent, length, text);
        text += length;
    }
}

static void print_words(FILE *to, const char *words)
{
    const char *start = words + strlen(words);
    for (int newlines = 0; start > words; start--)
        if (start[-1] == '\n' && ++newlines > QUOTED_LINES)
            break;
    print_lines(to, "    | ", start);
}

static char *describe_end(int wait_status)
{
    if (wait_status < 0)
        return rc_format("%s", "");
    if (WIFSIGNALED(wait_status))
        return rc_format(" on signal %d", WTERMSIG(wait_status));
    return rc_format(" with status %d", WEXITSTATUS(wait_status));
}

static unsigned seconds_waited(const rc_daemon *daemon)
{
    return (daemon->waited_ms + 499) / 1000;
}

static void print_exit(FILE *to, const rc_daemon *daemon, const char *end)
{
    if (!daemon->pid)
        fprintf(to, "The login ended%s and started no daemon", end);
    else if (*end)
        fprintf(to, "The daemon (pid %d) is gone, and its login ended%s", daemon->pid, end);
    else
        fprintf(to, "The daemon (pid %d) is gone", daemon->pid);
}

static void print_no_link(FILE *to, const rc_daemon *daemon)
{
    fprintf(to, "The login worked and the daemon is running (pid %d), but ", daemon->pid);
    if (daemon->cause == RC_CAUSE_FIREWALL_REJECT)
        fputs("connections were turned away", to);
    else if (daemon->cause == RC_CAUSE_NO_ROUTE)
        fputs("no address leads to the other side", to);
    else if (daemon->cause == RC_CAUSE_OUT_OF_RESOURCES)
        fputs("it cannot open a connection", to);
    else
        fprintf(to, "no connection got through in %u s", seconds_waited(daemon));
}

static void print_what_was_seen(FILE *to, rc_overlay *overlay, const rc_daemon *daemon)
{
    char *end = describe_end(daemon->wait_status);
    if (daemon->cause == RC_CAUSE_UNKNOWN_HOST)
        fputs("The name does not resolve", to);
    else if (daemon->cause == RC_CAUSE_LOGIN_FAILED)
        fprintf(to, "The login failed%s", end);
    else if (daemon->cause == RC_CAUSE_LOGIN_TIMEOUT)
        fprintf(to, "The login started no daemon in %s s",
                rc_config_get(rc_settings(overlay), "launch-timeout"));
    else if (daemon->cause == RC_CAUSE_NOT_INSTALLED)
        fputs("The login worked, but the daemon cannot be run there", to);
    else if (daemon->cause == RC_CAUSE_VERSION_MISMATCH)
        fprintf(to, "It has Rollcall %s, and this is %s", daemon->version, rc_version());
    else if (daemon->cause == RC_CAUSE_DAEMON_EXITED)
        print_exit(to, daemon, end);
    else if (daemon->cause == RC_CAUSE_HUNG)
        fprintf(to, "The host answers, but its daemon (pid %d) does not", daemon->pid);
    else if (daemon->cause == RC_CAUSE_UNREACHABLE)
        fputs("The host has stopped answering altogether", to);
    else if (daemon->cause == RC_CAUSE_NO_RDMA)
        fputs("The login worked, but the daemon cannot use RDMA", to);
    else if (!daemon->pid)
        fprintf(to, "The login has started no daemon in %u s", seconds_waited(daemon));
    else if (!*daemon->contact)
        fprintf(to, "The login worked, but the daemon (pid %d) is not listening", daemon->pid);
    else
        print_no_link(to, daemon);
    free(end);
}

/* Once a daemon listens, what its login scripts printed has no bearing, unless it then ended. */
static const char *relevant_words(const rc_daemon *daemon)
{
    return *daemon->contact && daemon->cause != RC_CAUSE_DAEMON_EXITED ? "" : daemon->words;
}

char *report_sentence(rc_overlay *overlay, const rc_daemon *daemon)
{
    const char *words = relevant_words(daemon), *end = words + strlen(words);
    while (end > words && isspace((unsigned char)end[-1]))
        end--;
    const char *last_line = end;
    while (last_line > words && last_line[-1] != '\n')
        last_line--;
    char *text;
    size_t size;
    FILE *to = rc_must(open_memstream(&text, &size));
    print_what_was_seen(to, overlay, daemon);
    if (last_line < end)
        fprintf(to, ": %.*s", (int)(end - last_line), last_line);
    fclose(to);
    return text;
}

static void print_evidence(FILE *to, rc_overlay *overlay, const rc_daemon *daemon)
{
    const char *words = relevant_words(daemon);
    bool has_attempts = daemon->attempt_count && daemon->step != RC_STEP_UP &&
                        daemon->cause != RC_CAUSE_DAEMON_EXITED;
    fputs("  ", to);
    print_what_was_seen(to, overlay, daemon);
    fputs(has_attempts || words[strspn(words, "\n")] ? ":\n" : ".\n", to);
    if (has_attempts)
        print_attempts(to, overlay, daemon);
    print_words(to, words);
}

/* ---- Paragraphs ---- */

/* Hosts share a paragraph if it would tell the same story and give the same advice. */
static char *story_of(rc_overlay *overlay, const rc_daemon *daemon)
{
    rc_step step = daemon->cause && daemon->step != RC_STEP_UP ? RC_STEP_QUEUED : daemon->step;
    return rc_format("%d %d %s", daemon->cause, step, advice_of_its_own(overlay, daemon));
}

struct paragraph {
    char **stories; /* by daemon; NULL for those that are not reported */
    const char *story;
};

static bool belongs(const rc_daemon *daemon, const void *arg)
{
    const struct paragraph *paragraph = arg;
    const char *story = paragraph->stories[daemon->id];
    return story && !strcmp(story, paragraph->story);
}

static void print_paragraph(FILE *to, rc_overlay *overlay, const rc_daemon *first,
                            const struct paragraph *paragraph)
{
    char *hosts = names_of(overlay, belongs, paragraph);
    fprintf(to, "rollcall: %s - daemon ", hosts);
    if (!first->cause)
        fputs("has not reported back yet\n", to);
    else if (first->step != RC_STEP_UP)
        fputs("did not report back when launched\n", to);
    else if (first->cause == RC_CAUSE_DAEMON_EXITED)
        fputs("did not report back: it has exited\n", to);
    else
        fprintf(to, "did not report back for %u s\n", seconds_waited(first));
    if (strcmp(hosts, first->host) != 0)
        fprintf(to, "  On %s, for example:\n", first->host);
    print_evidence(to, overlay, first);

    char *advice = advice_for(overlay, first, hosts);
    print_lines(to, "  ", advice);
    free(advice);
    free(hosts);
}

static void print_paragraphs(FILE *to, rc_overlay *overlay, const bool *among, bool awaited_too)
{
    uint32_t size = rc_size(overlay);
    char **stories = rc_must(calloc(size, sizeof *stories));
    json_t *told = rc_must(json_object());
    for (rc_id id = 1; id < size; id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        if ((!among || among[id]) && (daemon->cause || (awaited_too && report_is_awaited(daemon))))
            stories[id] = story_of(overlay, daemon);
    }
    for (rc_id id = 1; id < size; id++) {
        if (stories[id] && !json_object_get(told, stories[id])) {
            json_object_set_new_nocheck(told, stories[id], json_true());
            print_paragraph(to, overlay, rc_describe(overlay, id),
                            &(struct paragraph){stories, stories[id]});
        }
    }
    for (rc_id id = 1; id < size; id++)
        free(stories[id]);
    free(stories);
    json_decref(told);
}

void report_failures(FILE *to, rc_overlay *overlay, const bool *among)
{
    print_paragraphs(to, overlay, among, false);
}

static void print_fault_of_root(FILE *to, rc_overlay *overlay, const char *reason)
{
    const rc_daemon *root = rc_describe(overlay, RC_ROOT);
    char *advice = advice_for(overlay, root, root->host);
    fprintf(to, "rollcall: %s - %s\n", root->host, reason);
    print_attempts(to, overlay, root);
    print_lines(to, "  ", advice);
    free(advice);
}

void report_launch(FILE *to, rc_overlay *overlay, const char *reason, const char *ending)
{
    print_paragraphs(to, overlay, NULL, !reason);
    if (reason && rc_describe(overlay, RC_ROOT)->cause)
        print_fault_of_root(to, overlay, reason);
    else if (reason)
        fprintf(to, "rollcall: %s\n", reason);
    uint32_t up = 0;
    for (rc_id id = 1; id < rc_size(overlay); id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        up += daemon->step == RC_STEP_UP && !daemon->cause;
    }
    fprintf(to, "%u of %u daemons reported back.%s\n", up, rc_size(overlay) - 1, ending);
}
