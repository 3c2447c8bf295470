/* Puts how a job went into words, and into JSON. */
#ifndef CLI_OUTCOME_H
#define CLI_OUTCOME_H

#include "../job/root/outcome.h"

#include <jansson.h>
#include <stdio.h>

/* A failed launch and lost daemons are left to report.h. */
void outcome_print(FILE *to, const struct outcome *outcome);

/* Adds "status", "size" and "job_failures" to a report. */
void outcome_to_json(json_t *report, const struct outcome *outcome);

#endif
