/* The evidence as --report writes it. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "report.h"

json_t *report_text_json(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = rc_must(strdup(text));
    for (char *at = ascii; *at; at++)
        if (!isascii(*at))
            *at = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *report_attempts_json(rc_overlay *overlay, const rc_attempt *attempts, size_t count)
{
    json_t *list = json_array();
    for (const rc_attempt *attempt = attempts; count; count--, attempt++)
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:s, s:i, s:o, s:s, s:i}", //
                                        "from", report_text_json(name_of(overlay, attempt->from)),
                                        "to", report_text_json(name_of(overlay, attempt->to)), //
                                        "address", attempt->address,                           //
                                        "port", attempt->port,                                 //
                                        "interface", report_text_json(attempt->interface),     //
                                        "outcome", report_outcome(attempt),                    //
                                        "errno", attempt->error));
    return list;
}

const char *report_step(rc_step step)
{
    static const char *const steps[] = {
        [RC_STEP_QUEUED] = "queued",   [RC_STEP_LOGIN] = "login",     [RC_STEP_STARTING] = "start",
        [RC_STEP_WAITING] = "waiting", [RC_STEP_LINKING] = "connect", [RC_STEP_UP] = "running"};
    return steps[step];
}

static json_t *failure_json(rc_overlay *overlay, const rc_daemon *daemon)
{
    json_t *failure = json_object();
    json_object_set_new(failure, "host", report_text_json(daemon->host));
    json_object_set_new(failure, "cause",
                        json_string(daemon->cause ? rc_cause_name(daemon->cause) : "interrupted"));
    json_object_set_new(failure, "step", json_string(report_step(daemon->step)));
    json_object_set_new(failure, "seconds", json_real(daemon->waited_ms / 1000.0));
    json_object_set_new(failure, "output", report_text_json(daemon->words));
    json_object_set_new(failure, "attempts",
                        report_attempts_json(overlay, daemon->attempts, daemon->attempt_count));
    if (daemon->pid)
        json_object_set_new(failure, "pid", json_integer(daemon->pid));
    if (*daemon->version)
        json_object_set_new(failure, "version", report_text_json(daemon->version));
    int status = daemon->wait_status;
    if (status >= 0 && WIFSIGNALED(status))
        json_object_set_new(failure, "login_signal", json_integer(WTERMSIG(status)));
    else if (status >= 0)
        json_object_set_new(failure, "login_status", json_integer(WEXITSTATUS(status)));
    return failure;
}

json_t *report_json(rc_overlay *overlay, const bool *among)
{
    json_t *failures = json_array();
    bool root_failed = rc_describe(overlay, RC_ROOT)->cause;
    for (rc_id id = RC_ROOT; id < rc_size(overlay); id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        if ((!among || among[id]) && (daemon->cause || (report_is_awaited(daemon) && !root_failed)))
            json_array_append_new(failures, failure_json(overlay, daemon));
    }
    return json_pack("{s:o, s:i}", "failures", failures, "daemons", (int)rc_size(overlay) - 1);
}

bool report_save(const char *path, const json_t *report, rc_error *error)
{
    FILE *file = fopen(path, "we");
    bool written = file && !json_dumpf(report, file, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) &&
                   fputc('\n', file) != EOF;
    if (!file || fclose(file) || !written)
        return rc_fail(error, "cannot write the report to %s: %s", path, strerror(errno));
    return true;
}
