/* What `rollcall check` found, as a table, as sentences and as JSON. */
#ifndef CLI_CHECK_REPORT_H
#define CLI_CHECK_REPORT_H

#include "../report/logbook.h"
#include "../report/report.h"
#include "reach.h"

struct findings {
    rc_overlay *overlay;
    const struct reach *reach; /* by daemon */
    bool root_is_node;         /* this machine is among the hosts, and so in the pairs */
};

void check_print_table(FILE *to, const struct findings *findings);
json_t *check_hosts_json(const struct findings *findings);

/* [{"from": hosts, "to": hosts, "example": attempt}], with hosts that fail alike folded. */
json_t *check_failed_pairs(const struct findings *findings);
void check_print_pairs(FILE *to, const json_t *failed_pairs);
void check_log_pairs(struct logbook *book, const struct findings *findings);

#endif
