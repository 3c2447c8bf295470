#include "outcome.h"

#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LINES 20

static const char *const causes[FAILURE_KINDS] = {
    [FAILURE_EXITED] = "exited",
    [FAILURE_SIGNALLED] = "signalled",
    [FAILURE_ABORTED] = "aborted",
    [FAILURE_UNFINALIZED] = "not-finalized",
    [FAILURE_ABSENT] = "absent",
    [FAILURE_NOT_FOUND] = "not-found",
    [FAILURE_NOT_RUNNABLE] = "not-runnable",
    [FAILURE_SYSTEM] = "system",
    [FAILURE_LAUNCH] = "launch-failed",
    [FAILURE_LOST] = "daemon-lost",
    [FAILURE_KEEPER_DIED] = "keeper-died",
    [FAILURE_TIMEOUT] = "timeout",
    [FAILURE_INTERRUPTED] = "interrupted",
    [FAILURE_READER_GONE] = "output-closed",
};

static void print_signal(FILE *to, int signal)
{
    const char *name = sigabbrev_np(signal);
    fprintf(to, "signal %d", signal);
    if (name)
        fprintf(to, " (SIG%s)", name);
}

static void print_subject(FILE *to, const struct failure *failure)
{
    if (failure->rank == NO_RANK) {
        if (failure->host)
            fprintf(to, "%s - ", failure->host);
        return;
    }
    fprintf(to, "rank %u ", failure->rank);
    if (failure->spawn)
        fprintf(to, "of spawn %u ", failure->spawn);
    if (failure->pid)
        fprintf(to, "with PID %d ", failure->pid);
    fprintf(to, "on %s ", failure->host);
}

static void print_failure(FILE *to, const struct failure *failure)
{
    print_subject(to, failure);
    switch (failure->kind) {
    case FAILURE_EXITED:
        fprintf(to, "exited with status %d", failure->code);
        break;
    case FAILURE_SIGNALLED:
        fputs("exited on ", to);
        print_signal(to, failure->code);
        break;
    case FAILURE_ABORTED:
        fprintf(to, "called MPI_Abort with code %d%s%s", failure->code, *failure->text ? ": " : "",
                failure->text);
        break;
    case FAILURE_UNFINALIZED:
        fputs("exited without calling MPI_Finalize", to);
        break;
    case FAILURE_ABSENT:
        fprintf(to, "%s, and other ranks are waiting for it",
                failure->code ? "has exited" : "exited without calling MPI_Init");
        break;
    case FAILURE_LAUNCH:
        fputs(*failure->text ? failure->text : "not every daemon reported back", to);
        break;
    case FAILURE_LOST:
        fputs("its ranks were lost with its daemon", to);
        break;
    case FAILURE_KEEPER_DIED:
        fputs("the ranks' keeper process was killed, and the ranks with it", to);
        break;
    case FAILURE_TIMEOUT:
        fprintf(to, "the job reached its timeout (--timeout %s)", failure->text);
        break;
    case FAILURE_INTERRUPTED:
        fputs("the job was ended by ", to);
        print_signal(to, failure->code);
        break;
    case FAILURE_READER_GONE:
        fputs("the reader of the job's output is gone", to);
        break;
    default:
        fprintf(to, "%s%s", failure->rank == NO_RANK ? "" : "did not start: ", failure->text);
    }
}

/* A closed pipe ends any command in silence. */
static bool is_worth_a_line(const struct failure *failure)
{
    return failure->kind != FAILURE_LAUNCH && failure->kind != FAILURE_LOST &&
           failure->kind != FAILURE_READER_GONE;
}

void outcome_print_next(FILE *to, const struct outcome *outcome, struct telling *telling)
{
    const struct failure *failure = &outcome->failures[telling->next++];
    if (!is_worth_a_line(failure) || (failure->rank != NO_RANK && ++telling->lines > MAX_LINES))
        return;
    fputs("rollcall: ", to);
    print_failure(to, failure);
    fputc('\n', to);
}

void outcome_print_rest(FILE *to, const struct outcome *outcome, struct telling *telling)
{
    for (size_t i = 0; i < outcome->notice_count; i++) {
        const struct notice *notice = &outcome->notices[i];
        if (notice->repeats)
            fprintf(to,
                    "rollcall: the message \"%.*s\" came %" PRIu64 " times, and was shown once\n",
                    (int)strcspn(notice->topic, "\n"), notice->topic, notice->repeats + 1);
    }
    while (telling->next < outcome->failure_count)
        outcome_print_next(to, outcome, telling);
    if (telling->lines > MAX_LINES)
        fprintf(to, "rollcall: %zu more ranks failed; --report FILE lists all\n",
                telling->lines - MAX_LINES);
}

static json_t *message_of(const struct failure *failure)
{
    char *text;
    size_t size;
    FILE *to = rc_must(open_memstream(&text, &size));
    print_failure(to, failure);
    fclose(to);
    json_t *message = report_text_json(text);
    free(text);
    return message;
}

static json_t *failure_to_json(const struct failure *failure)
{
    json_t *entry =
        json_pack("{s:s, s:s?, s:i, s:o}", "cause", causes[failure->kind], "host", failure->host,
                  "status", failure_status(failure), "message", message_of(failure));
    if (failure->rank != NO_RANK)
        json_object_set_new(entry, "rank", json_integer(failure->rank));
    if (failure->spawn)
        json_object_set_new(entry, "spawn", json_integer(failure->spawn));
    if (failure->pid)
        json_object_set_new(entry, "pid", json_integer(failure->pid));
    if (failure->kind == FAILURE_SIGNALLED || failure->kind == FAILURE_INTERRUPTED)
        json_object_set_new(entry, "signal", json_integer(failure->code));
    return entry;
}

void outcome_to_json(json_t *report, const struct outcome *outcome)
{
    json_t *failures = json_array();
    for (size_t i = 0; i < outcome->failure_count; i++)
        json_array_append_new(failures, failure_to_json(&outcome->failures[i]));
    json_object_set_new(report, "status", json_integer(outcome_status(outcome)));
    json_object_set_new(report, "size", json_integer(outcome->size));
    json_object_set_new(report, "job_failures", failures);
}
