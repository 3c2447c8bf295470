/* How a job went: its failures in the order of their arrival, and how often each notice came. */
#ifndef JOB_ROOT_OUTCOME_H
#define JOB_ROOT_OUTCOME_H

#include "../failure.h"

#define MAX_NOTICES 1000 /* topics. Further ones are shown each time */

struct notice {
    char *topic;
    uint64_t repeats;
};

/* Start with {0}. It owns the failures' texts; their hosts belong to the request. */
struct outcome {
    struct failure *failures;
    size_t failure_count, capacity;
    struct notice *notices;
    size_t notice_count;
    uint32_t size; /* the ranks of the command line, once they are placed */
};

void outcome_add(struct outcome *outcome, const struct failure *failure);
bool outcome_is_new_notice(struct outcome *outcome, const char *topic); /* counts it, if not */
int outcome_status(const struct outcome *outcome);
void outcome_free(struct outcome *outcome);

#endif
