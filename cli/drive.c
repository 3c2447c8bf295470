#include "drive.h"

#include "../job/loop.h"
#include "live/inquiry.h"
#include "mpir.h"
#include "report/logbook.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define SHARED_LOG_PATIENCE_MS 50

static void say(struct drive *drive)
{
    if (!ftell(drive->words))
        return;
    fputc('\0', drive->words);
    fflush(drive->words);
    console_say(drive->console, drive->text);
    rewind(drive->words);
}

/* ---- What happens meanwhile ------------------------------------------------------------------ */

void drive_fail(struct drive *drive, enum failure_kind kind, int code, const char *text)
{
    const struct failure failure = {.kind = kind, .rank = NO_RANK, .code = code, .text = text};
    if (drive->job)
        job_fail(drive->job, &failure);
    else
        outcome_add(&drive->outcome, &failure);
}

void drive_take_down(struct drive *drive)
{
    drive_fail(drive, FAILURE_SYSTEM, 0, "the overlay was taken down");
}

/* On a kept overlay, a job's user hears only of the daemons that the job waits for. */
static bool is_of_concern(const struct drive *drive, const rc_event *event)
{
    if (!drive->missed)
        return true;
    return drive->job && event->kind != RC_EVENT_WRITABLE &&
           job_depends_on(drive->job, event->daemon);
}

void drive_event(struct drive *drive, const rc_event *event)
{
    if (is_of_concern(drive, event)) {
        progress_event(&drive->progress, drive->setup.root->overlay, event);
        if (drive->missed && event->kind == RC_EVENT_LOST)
            drive->missed[event->daemon] = true;
    }
    if (event->kind == RC_EVENT_ENDED)
        drive_fail(drive, FAILURE_SYSTEM, 0,
                   event->reason ? event->reason : "the overlay has ended");
    if (drive->job)
        job_event(drive->job, event);
}

static void check_console(void *arg)
{
    struct drive *drive = arg;
    for (enum lane lane = 0; lane < OUTPUT_LANES; lane++) {
        int error = console_error(drive->console, lane);
        if (!error || drive->write_failed[lane])
            continue;
        drive->write_failed[lane] = true;
        char *text = rc_format("cannot write to %s: %s", lane == LANE_STDOUT ? "stdout" : "stderr",
                               strerror(error));
        drive_fail(drive, error == EPIPE ? FAILURE_READER_GONE : FAILURE_SYSTEM, 0, text);
        free(text);
    }
    if (drive->job)
        job_console_moved(drive->job);
}

void drive_forward(int signal, void *drive)
{
    struct job *job = ((struct drive *)drive)->job;
    if (job)
        job_signal(job, NULL, 0, signal);
}

void drive_hurry(struct drive *drive, bool without_grace)
{
    if (drive->job && !drive->hurried)
        job_abandon(drive->job, without_grace);
    drive->hurried = true;
}

void drive_interrupt(int signal, bool at_once, void *drive)
{
    if (at_once)
        drive_hurry(drive, true);
    else
        drive_fail(drive, FAILURE_INTERRUPTED, signal, NULL);
}

static void on_timeout(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct drive *drive = arg;
    const struct request *request = drive->setup.request;
    char *seconds = rc_format("%.10g", request->timeout_ms / 1000.0);
    outcome_add(&drive->outcome,
                &(struct failure){.kind = FAILURE_TIMEOUT, .rank = NO_RANK, .text = seconds});
    free(seconds);
    if (drive->job && request->stacks_on_timeout)
        drive->stacks = inquiry_start(
            drive->setup.root, &(struct question){ASK_STACKS, .job = drive->number, .ranks = ""});
    else if (drive->job)
        job_end(drive->job);
}

/* ---- The stages, in order -------------------------------------------------------------------- */

void drive_launch(struct drive *drive)
{
    const struct request *request = drive->setup.request;
    rc_error error;
    bool ok = true, wanted = true;
    if (request->app_count && !place_needs_survey(request)) {
        struct map *map = place_map(request, NULL, &error);
        wanted = !request->dry_run;
        drive->outcome.size = map && !wanted ? map->size : 0;
        ok = map && (wanted || job_print_map(drive->console, request, map, NULL, &error));
        place_free(map);
    }
    if (!ok || (wanted && !root_launch(drive->setup.root, &error)))
        drive_fail(drive, FAILURE_SYSTEM, 0, error.text);
}

static void on_roster(rc_bytes roster, void *arg)
{
    struct drive *drive = arg;
    if (drive->setup.send_roster) {
        drive->setup.send_roster(roster, drive->setup.arg);
        return;
    }
    mpir_show(roster);
    if (drive->setup.origin.debugged)
        drive_forward(SIGCONT, drive);
}

static void start_job(struct drive *drive)
{
    struct root *root = drive->setup.root;
    drive->number = ++root->last_job;
    if (!drive->setup.send_roster) /* a debugger may have come during the launch */
        drive->setup.origin.debugged = mpir_is_debugged();
    drive->job = job_start(&(struct job_setup){
        .agent = root->agent,
        .request = drive->setup.request,
        .origin = drive->setup.origin,
        .input = drive->setup.stdio[STDIN_FILENO],
        .console = drive->console,
        .outcome = &drive->outcome,
        .shares_overlay = root_is_kept(root),
        .on_roster = on_roster,
        .roster_arg = drive,
    });
    if (!root_is_kept(root))
        return;
    drive->missed = rc_must(calloc(rc_size(root->overlay), sizeof *drive->missed));
    for (rc_id id = 1; id < rc_size(root->overlay); id++)
        if (rc_describe(root->overlay, id)->silent && !rc_is_lost(root->overlay, id))
            drive_event(drive, &(rc_event){.kind = RC_EVENT_SILENT, .daemon = id});
}

static void await_roll_call(struct drive *drive)
{
    const struct root *root = drive->setup.root;
    if (root->failed)
        drive_fail(drive, FAILURE_LAUNCH, 0, root->reason);
    else if (root->going_down && !drive->outcome.failure_count)
        drive_take_down(drive);
    if (drive->outcome.failure_count || drive->hurried || !root->overlay ||
        (root->ready && !drive->setup.request->app_count)) {
        drive->stage = DRIVE_DRAINING;
    } else if (root->ready) {
        start_job(drive);
        drive->stage = DRIVE_RUNNING;
    }
}

/* With --keep-going the end of the job may be hours away. */
static void report_survived_failures(struct drive *drive)
{
    const struct outcome *outcome = &drive->outcome;
    while (drive->telling.next < outcome->failure_count &&
           job_can_report(drive->job, &outcome->failures[drive->telling.next]))
        outcome_print_next(drive->words, outcome, &drive->telling);
}

static void drop_stacks(struct drive *drive)
{
    inquiry_free(drive->stacks);
    drive->stacks = NULL;
}

static bool is_silent(const rc_daemon *daemon, const void *arg)
{
    (void)arg;
    return daemon->silent && !daemon->cause;
}

static void leave_silent_daemons(struct drive *drive)
{
    if (!job_leave_silent_daemons(drive->job))
        return;
    char *hosts = names_of(drive->setup.root->overlay, is_silent, NULL);
    fprintf(
        drive->words,
        "rollcall: not waiting for %s; ranks behind a silent daemon end when it is back or lost\n",
        hosts);
    free(hosts);
}

static void follow_job(struct drive *drive)
{
    report_survived_failures(drive);
    const struct reply *stacks = drive->stacks ? inquiry_reply(drive->stacks) : NULL;
    if (stacks) {
        fprintf(drive->words, "%s%s", stacks->out, stacks->err);
        drop_stacks(drive);
        job_end(drive->job);
    }
    leave_silent_daemons(drive);
    say(drive);
    if (!job_is_done(drive->job) && !drive->hurried && !drive->setup.root->ended)
        return;
    drop_stacks(drive);
    job_free(drive->job);
    drive->job = NULL;
    drive->stage = DRIVE_DRAINING;
}

static void save_report(struct drive *drive, rc_overlay *overlay)
{
    json_t *report =
        overlay ? report_json(overlay, drive->missed) : json_pack("{s:[]}", "failures");
    outcome_to_json(report, &drive->outcome);
    rc_error error;
    if (!drive->setup.save_report(report, drive->setup.arg, &error))
        drive_fail(drive, FAILURE_SYSTEM, 0, error.text);
    json_decref(report);
}

/* The other jobs of a kept overlay must not be held up by a log that is stalled. */
static void log_failures(struct drive *drive)
{
    const struct root *root = drive->setup.root;
    struct logbook *book = root->logbook ? root->logbook : logbook_new();
    if (!drive->missed)
        logbook_daemons(book, root->overlay);
    logbook_outcome(book, &drive->outcome);
    logbook_flush(book, drive->missed ? SHARED_LOG_PATIENCE_MS : LOGBOOK_PATIENCE_MS, drive->words);
    if (book != root->logbook)
        logbook_free(book);
}

static void report(struct drive *drive)
{
    const struct root *root = drive->setup.root;
    console_progress_end(drive->console);
    if (drive->setup.save_report)
        save_report(drive, root->overlay);
    if (root->overlay && root->ready)
        report_failures(drive->words, root->overlay, drive->missed);
    else if (root->overlay)
        report_launch(drive->words, root->overlay, root->failed ? root->reason : NULL,
                      drive->setup.request->app_count ? " No rank was started." : "");
    outcome_print_rest(drive->words, &drive->outcome, &drive->telling);
    if (drive->setup.request->syslog)
        log_failures(drive);
    say(drive);
    drive->status = outcome_status(&drive->outcome);
    drive->stage = DRIVE_REPORTED;
}

static bool has_output_to_wait_for(const struct drive *drive)
{
    return !console_is_drained(drive->console) && !drive->hurried;
}

bool drive_step(struct drive *drive)
{
    check_console(drive);
    if (drive->stage == DRIVE_LAUNCHING)
        await_roll_call(drive);
    if (drive->stage == DRIVE_RUNNING)
        follow_job(drive);
    if (drive->stage == DRIVE_DRAINING) {
        event_del(drive->timeout);
        check_console(drive);
        if (!has_output_to_wait_for(drive))
            report(drive);
    }
    return drive->stage != DRIVE_REPORTED || has_output_to_wait_for(drive);
}

/* ---- Life ------------------------------------------------------------------------------------ */

struct drive *drive_new(const struct drive_setup *setup)
{
    struct root *root = setup->root;
    struct drive *drive = rc_must(malloc(sizeof *drive));
    *drive = (struct drive){
        .setup = *setup,
        .began_ms = clock_ms(),
        .console = console_new(root->base, setup->stdio[STDOUT_FILENO], setup->stdio[STDERR_FILENO],
                               check_console, drive),
        .timeout = timer_new(root->base, on_timeout, drive),
    };
    drive->progress = (struct progress){drive->console, .tells_losses = setup->request->keep_going};
    drive->words = rc_must(open_memstream(&drive->text, &drive->text_size));
    if (setup->request->timeout_ms && setup->request->app_count)
        timer_set(drive->timeout, setup->request->timeout_ms);
    TAILQ_INSERT_TAIL(&root->drives, drive, link);
    return drive;
}

void drive_free(struct drive *drive)
{
    if (!drive)
        return;
    TAILQ_REMOVE(&drive->setup.root->drives, drive, link);
    event_free(drive->timeout);
    console_free(drive->console);
    fclose(drive->words);
    free(drive->text);
    free(drive->missed);
    outcome_free(&drive->outcome);
    free(drive);
}
