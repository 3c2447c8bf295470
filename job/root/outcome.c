#include "outcome.h"

#include <stdlib.h>
#include <string.h>

void outcome_add(struct outcome *outcome, const struct failure *failure)
{
    if (outcome->failure_count == outcome->capacity) {
        outcome->capacity = 2 * outcome->capacity + 1;
        outcome->failures =
            rc_must(reallocarray(outcome->failures, outcome->capacity, sizeof *failure));
    }
    struct failure *copy = &outcome->failures[outcome->failure_count++];
    *copy = *failure;
    copy->text = rc_must(strdup(failure->text ? failure->text : ""));
}

bool outcome_is_new_notice(struct outcome *outcome, const char *topic)
{
    for (size_t i = 0; i < outcome->notice_count; i++) {
        if (!strcmp(outcome->notices[i].topic, topic)) {
            outcome->notices[i].repeats++;
            return false;
        }
    }
    if (outcome->notice_count < MAX_NOTICES) {
        outcome->notices = rc_must(
            reallocarray(outcome->notices, outcome->notice_count + 1, sizeof *outcome->notices));
        outcome->notices[outcome->notice_count++] = (struct notice){rc_must(strdup(topic)), 0};
    }
    return true;
}

/* The first failure decides. But MPI_Abort with code 0 must not hide that output was lost. */
int outcome_status(const struct outcome *outcome)
{
    int status = 0;
    for (size_t i = 0; !status && i < outcome->failure_count; i++)
        status = failure_status(&outcome->failures[i]);
    return status;
}

void outcome_free(struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->failure_count; i++)
        free((char *)outcome->failures[i].text);
    for (size_t i = 0; i < outcome->notice_count; i++)
        free(outcome->notices[i].topic);
    free(outcome->failures);
    free(outcome->notices);
    *outcome = (struct outcome){0};
}
