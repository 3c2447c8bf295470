/* `rollcall run`: launches an overlay, runs one job on it, and says how that went. */
#include "../job/loop.h"
#include "../job/root/job.h"
#include "commands.h"
#include "options.h"
#include "outcome.h"
#include "process.h"
#include "report.h"
#include "signals.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

struct run {
    const struct options *options;
    struct event_base *base;
    struct rlimit files;
    struct console *console;
    struct outcome outcome;
    struct telling telling;
    rc_overlay *overlay;
    struct agent *agent;
    struct job *job; /* while it runs */

    struct progress progress;
    bool ready, failed, ended, closed;
    char *reason; /* for a failed launch, if it is no host's fault */
    bool hurried; /* by a second Ctrl-C */
    bool write_failed[OUTPUT_LANES];

    FILE *words; /* Rollcall's own, on their way to the console */
    char *text;
    size_t text_size;
};

static void say(struct run *run)
{
    if (!ftell(run->words))
        return;
    fputc('\0', run->words);
    fflush(run->words);
    console_say(run->console, run->text);
    rewind(run->words);
}

static void fail(struct run *run, enum failure_kind kind, int code, const char *text)
{
    const struct failure failure = {.kind = kind, .rank = NO_RANK, .code = code, .text = text};
    if (run->job)
        job_fail(run->job, &failure);
    else
        outcome_add(&run->outcome, &failure);
}

/* ---- What happens meanwhile ------------------------------------------------------------------ */

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    struct run *run = arg;
    progress_event(&run->progress, run->words, overlay, event);
    switch (event->kind) {
    case RC_EVENT_READY:
        run->ready = true;
        break;
    case RC_EVENT_FAILED:
        run->failed = true;
        run->reason = event->reason ? rc_format("%s", event->reason) : NULL;
        break;
    case RC_EVENT_ENDED:
        run->ended = true;
        fail(run, FAILURE_SYSTEM, 0, event->reason ? event->reason : "the overlay has ended");
        break;
    default:
        break;
    }
    say(run);
    agent_event(run->agent, event);
    if (run->job)
        job_event(run->job, event);
}

static void check_console(void *arg)
{
    struct run *run = arg;
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++) {
        int error = console_error(run->console, lane);
        if (!error || run->write_failed[lane])
            continue;
        run->write_failed[lane] = true;
        char *text = rc_format("cannot write to %s: %s", lane == LANE_STDOUT ? "stdout" : "stderr",
                               strerror(error));
        fail(run, error == EPIPE ? FAILURE_READER_GONE : FAILURE_SYSTEM, 0, text);
        free(text);
    }
    if (run->job)
        job_console_moved(run->job);
}

static void on_forward(int signal, void *arg)
{
    struct run *run = arg;
    if (run->job)
        job_signal(run->job, ALL_RANKS, signal);
}

static void on_end(int signal, bool at_once, void *arg)
{
    struct run *run = arg;
    if (at_once)
        run->hurried = true;
    else
        fail(run, FAILURE_INTERRUPTED, signal, NULL);
}

static void on_timeout(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct run *run = arg;
    char *seconds = rc_format("%.10g", run->options->request.timeout_ms / 1000.0);
    fail(run, FAILURE_TIMEOUT, 0, seconds);
    free(seconds);
}

static void on_closed(void *arg)
{
    ((struct run *)arg)->closed = true;
}

/* ---- The steps, in order --------------------------------------------------------------------- */

static void turn(struct run *run)
{
    event_base_loop(run->base, EVLOOP_ONCE);
    check_console(run);
}

static bool launch(struct run *run)
{
    const struct options *options = run->options;
    rc_error error;
    run->overlay = rc_launch(run->base, options->config, options->hosts, options->host_count,
                             options->daemon_command, on_event, run, &error);
    if (!run->overlay) {
        fail(run, FAILURE_SYSTEM, 0, error.text);
        return false;
    }
    run->agent = agent_new(run->base, run->overlay, run->files);
    while (!run->ready && !run->failed && !run->outcome.failure_count)
        turn(run);
    if (run->failed)
        fail(run, FAILURE_LAUNCH, 0, run->reason);
    return !run->outcome.failure_count;
}

/* With --keep-going the end of the job may be hours away. */
static void report_survived_failures(struct run *run)
{
    const struct outcome *outcome = &run->outcome;
    while (run->telling.next < outcome->failure_count &&
           job_can_report(run->job, &outcome->failures[run->telling.next]))
        outcome_print_next(run->words, outcome, &run->telling);
    say(run);
}

static void run_job(struct run *run)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    char *directory = get_current_dir_name();
    run->job = job_start(&(struct job_setup){
        .agent = run->agent,
        .request = &run->options->request,
        .origin = {.env = environ,
                   .host = host,
                   .directory = directory ? directory : "",
                   .terminal = isatty(STDOUT_FILENO),
                   .files = run->files},
        .input = STDIN_FILENO,
        .console = run->console,
        .outcome = &run->outcome,
    });
    while (!job_is_done(run->job) && !run->hurried && !run->ended) {
        turn(run);
        report_survived_failures(run);
    }
    job_free(run->job);
    run->job = NULL;
    free(directory);
}

static void drain(struct run *run)
{
    while (!console_is_drained(run->console) && !run->hurried)
        turn(run);
    check_console(run);
}

static void save_report(struct run *run)
{
    json_t *report = run->overlay ? report_json(run->overlay) : json_pack("{s:[]}", "failures");
    outcome_to_json(report, &run->outcome);
    rc_error error;
    if (!report_save(run->options->report_path, report, &error))
        fail(run, FAILURE_SYSTEM, 0, error.text);
    json_decref(report);
}

static void report(struct run *run)
{
    progress_end(&run->progress, run->words);
    if (run->options->report_path)
        save_report(run);
    if (run->overlay && run->ready)
        report_failures(run->words, run->overlay);
    else if (run->overlay)
        report_launch(run->words, run->overlay, run->reason, " No rank was started.");
    outcome_print_rest(run->words, &run->outcome, &run->telling);
    say(run);
}

static void close_overlay(struct run *run)
{
    if (!run->overlay)
        return;
    agent_retire(run->agent, run->hurried);
    while (!agent_is_idle(run->agent))
        turn(run);
    rc_close(run->overlay, on_closed, run);
    while (!run->closed)
        turn(run);
    agent_free(run->agent);
}

/* Where the map needs no word from the nodes, a bad one is refused and a dry run is printed before
 * any daemon is started. Returns whether there is more to do. */
static bool try_placement(struct run *run)
{
    const struct request *request = &run->options->request;
    if (place_needs_survey(request))
        return true;
    rc_error error;
    struct map *map = place_map(request, NULL, &error);
    if (!map || (request->dry_run && !job_print_map(run->console, request, map, NULL, &error)))
        fail(run, FAILURE_SYSTEM, 0, error.text);
    place_free(map);
    return !request->dry_run && !run->outcome.failure_count;
}

static int run_all(struct run *run)
{
    struct signals *signals =
        signals_new(run->base, &(struct signal_hooks){on_forward, on_end, run});
    struct event *timeout = timer_new(run->base, on_timeout, run);
    if (run->options->request.timeout_ms)
        timer_set(timeout, run->options->request.timeout_ms);

    if (try_placement(run) && launch(run))
        run_job(run);
    event_free(timeout);
    drain(run);
    report(run);
    int status = outcome_status(&run->outcome); /* as reported, whatever happens next */
    close_overlay(run);
    drain(run);
    signals_free(signals);
    return status;
}

int run_main(int argc, char **argv)
{
    int status = EXIT_ROLLCALL;
    struct options *options = options_parse(COMMAND_RUN, argc, argv, &status);
    if (!options)
        return status;
    struct run run = {.options = options, .progress.tells_losses = options->request.keep_going};
    run.base = process_prepare(&run.files);
    if (!run.base) {
        options_free(options);
        return EXIT_ROLLCALL;
    }
    run.console = console_new(run.base, STDOUT_FILENO, STDERR_FILENO, check_console, &run);
    run.words = rc_must(open_memstream(&run.text, &run.text_size));

    status = run_all(&run);

    fclose(run.words);
    free(run.text);
    free(run.reason);
    console_free(run.console);
    outcome_free(&run.outcome);
    event_base_free(run.base);
    options_free(options);
    return status;
}
