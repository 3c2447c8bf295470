#include "tour.h"

#include "../job/io/console.h"
#include "commands.h"
#include "report/logbook.h"
#include "signals.h"

#include <stdlib.h>
#include <unistd.h>

static void on_event(const rc_event *event, void *arg)
{
    struct tour *tour = arg;
    progress_event(&tour->progress, tour->root.overlay, event);
}

static void on_end(int signal, bool at_once, void *arg)
{
    (void)at_once;
    ((struct tour *)arg)->signal = signal;
}

static bool goes_on(const struct tour *tour)
{
    return !tour->root.reason && !tour->signal;
}

/* The rest of a tour's words go through stdio, and must not overtake these. */
static void drain_progress(struct tour *tour)
{
    while (!console_is_drained(tour->progress.console))
        root_turn(&tour->root);
}

bool tour_turn(struct tour *tour)
{
    root_turn(&tour->root);
    drain_progress(tour);
    return goes_on(tour);
}

static int conclude(struct tour *tour, bool works)
{
    const struct root *root = &tour->root;
    console_progress_end(tour->progress.console);
    drain_progress(tour);
    json_t *report = report_json(root->overlay, NULL);
    bool all_up = goes_on(tour) && !json_array_size(json_object_get(report, "failures"));
    works = flush_stdout() && works && all_up;
    if (!all_up)
        report_launch(stderr, root->overlay, root->reason, "");

    logbook_daemons(root->logbook, root->overlay);
    json_object_update(report, tour->findings);
    rc_error error;
    const char *path = root->options->report_path;
    if (path && !report_save(path, report, &error)) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        works = false;
    }
    json_decref(report);
    if (tour->signal)
        return 128 + tour->signal;
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int go_round(struct tour *tour, const struct tour_plan *plan)
{
    rc_error error;
    if (!root_launch(&tour->root, &error)) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        return EXIT_FAILURE;
    }
    while (!root_has_called_roll(&tour->root) && goes_on(tour))
        tour_turn(tour);
    int status = conclude(tour, goes_on(tour) && plan->visit(tour));
    root_close(&tour->root, false);
    if (plan->clear)
        plan->clear(tour);
    return status;
}

int tour_main(const struct tour_plan *plan, int argc, char **argv)
{
    int status;
    struct options *options = options_parse(plan->command, argc, argv, &status);
    if (!options)
        return status;
    status = EXIT_FAILURE;
    struct tour tour = {.findings = json_object()};
    if (root_init(&tour.root, options)) {
        tour.root.on_event = on_event;
        tour.root.arg = &tour;
        tour.progress.console =
            console_new(tour.root.base, STDOUT_FILENO, STDERR_FILENO, NULL, NULL);
        struct signals *signals =
            signals_new(tour.root.base, &(struct signal_hooks){signals_ignore, on_end, &tour});
        status = go_round(&tour, plan);
        signals_free(signals);
        console_free(tour.progress.console);
        root_clear(&tour.root);
    }
    json_decref(tour.findings);
    options_free(options);
    return status;
}
