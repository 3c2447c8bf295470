/* Puts how a job went into words, and into JSON. */
#ifndef CLI_REPORT_OUTCOME_H
#define CLI_REPORT_OUTCOME_H

#include "../../job/root/outcome.h"

#include <jansson.h>
#include <stdio.h>

/* How far the failures have been printed; start with {0}. */
struct telling {
    size_t next, lines;
};

/* A failed launch and lost daemons are left to report.h. */
void outcome_print_next(FILE *to, const struct outcome *outcome, struct telling *telling);
void outcome_print_rest(FILE *to, const struct outcome *outcome, struct telling *telling);

/* Adds "status", "size" and "job_failures" to a report. */
void outcome_to_json(json_t *report, const struct outcome *outcome);

#endif
