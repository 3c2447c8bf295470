/* `rollcall check`: starts the daemons, probes the ways between them, and runs nothing. */
#include "../commands.h"
#include "../tour.h"
#include "check_report.h"

/* Returns whether all pairs that were tried work. */
static bool show_findings(struct tour *tour, const struct reach *reach)
{
    const struct options *options = tour->root.options;
    struct findings findings = {tour->root.overlay, reach,
                                .root_is_node = tour_includes_root(tour)};
    if (options->host_count)
        check_print_table(stdout, &findings);
    else
        puts("This machine is the only host, and it needs no daemon.");
    json_object_set_new(tour->findings, "hosts", check_hosts_json(&findings));
    if (!options->all_pairs)
        return true;
    json_t *pairs = check_failed_pairs(&findings);
    check_print_pairs(stdout, pairs);
    check_log_pairs(tour->root.logbook, &findings);
    json_object_set_new(tour->findings, "failed_pairs", pairs);
    return !json_array_size(pairs);
}

static bool examine(struct tour *tour)
{
    struct prober *prober = tour->arg = prober_new(tour->root.overlay);
    prober_start(prober, tour->root.options->all_pairs);
    while (!prober_results(prober))
        if (!tour_turn(tour))
            return false;
    return show_findings(tour, prober_results(prober));
}

static void clear(struct tour *tour)
{
    if (tour->arg)
        prober_free(tour->arg);
}

int check_main(int argc, char **argv)
{
    return tour_main(&(struct tour_plan){COMMAND_CHECK, examine, clear}, argc, argv);
}
