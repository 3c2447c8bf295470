/* `rollcall check`: starts the daemons, probes the ways between them, and runs nothing. */
#include <stdlib.h>

#include "check_report.h"
#include "commands.h"
#include "options.h"
#include "process.h"
#include "signals.h"

struct check {
    const struct options *options;
    struct event_base *base;
    rc_overlay *overlay;
    struct progress progress;
    bool roll_is_over, closed;
    char *fault; /* that is no host's */
    int signal;
};

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    struct check *check = arg;
    progress_event(&check->progress, stderr, overlay, event);
    if (event->kind == RC_EVENT_READY || event->kind == RC_EVENT_FAILED)
        check->roll_is_over = true;
    if (event->reason && !check->fault)
        check->fault = rc_format("%s", event->reason);
}

static void on_forward(int signal, void *arg)
{
    (void)signal, (void)arg;
}

static void on_end(int signal, bool at_once, void *arg)
{
    (void)at_once;
    ((struct check *)arg)->signal = signal;
}

static void on_closed(void *arg)
{
    ((struct check *)arg)->closed = true;
}

/* Returns false if there is no point in going on. */
static bool turn(struct check *check)
{
    event_base_loop(check->base, EVLOOP_ONCE);
    return !check->fault && !check->signal;
}

static const struct reach *examine(struct check *check, struct prober *prober)
{
    while (!check->roll_is_over)
        if (!turn(check))
            return NULL;
    prober_start(prober, check->options->all_pairs);
    while (!prober_results(prober))
        if (!turn(check))
            return NULL;
    return prober_results(prober);
}

/* Returns whether all pairs that were tried work. */
static bool show_findings(const struct check *check, const struct reach *reach, json_t *report)
{
    const struct options *options = check->options;
    struct findings findings = {check->overlay, reach,
                                .root_is_node = options->request.node_count > options->host_count};
    if (options->host_count)
        check_print_table(stdout, &findings);
    else
        puts("This machine is the only host, and it needs no daemon.");
    json_object_set_new(report, "hosts", check_hosts_json(&findings));
    if (!options->all_pairs)
        return true;
    json_t *pairs = check_failed_pairs(&findings);
    check_print_pairs(stdout, pairs);
    json_object_set_new(report, "failed_pairs", pairs);
    return !json_array_size(pairs);
}

static int conclude(struct check *check, const struct reach *reach)
{
    progress_end(&check->progress, stderr);
    json_t *report = report_json(check->overlay);
    bool all_up = reach && !json_array_size(json_object_get(report, "failures"));
    bool works = reach && show_findings(check, reach, report) && all_up;
    works = !fflush(stdout) && works;
    if (!all_up)
        report_launch(stderr, check->overlay, check->fault, "");

    rc_error error;
    const char *path = check->options->report_path;
    if (path && !report_save(path, report, &error)) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        works = false;
    }
    json_decref(report);
    if (check->signal)
        return 128 + check->signal;
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check_hosts(struct check *check)
{
    const struct options *options = check->options;
    rc_error error;
    check->overlay = rc_launch(check->base, options->config, options->hosts, options->host_count,
                               options->daemon_command, on_event, check, &error);
    if (!check->overlay) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        return EXIT_FAILURE;
    }
    struct prober *prober = prober_new(check->overlay);
    int status = conclude(check, examine(check, prober));
    rc_close(check->overlay, on_closed, check);
    while (!check->closed)
        turn(check);
    prober_free(prober);
    return status;
}

int check_main(int argc, char **argv)
{
    int status = EXIT_FAILURE;
    struct options *options = options_parse(COMMAND_CHECK, argc, argv, &status);
    struct check check = {.options = options};
    if (options && (check.base = process_prepare(&(struct rlimit){0}))) {
        struct signals *signals =
            signals_new(check.base, &(struct signal_hooks){on_forward, on_end, &check});
        status = check_hosts(&check);
        signals_free(signals);
        event_base_free(check.base);
    }
    free(check.fault);
    options_free(options);
    return status;
}
