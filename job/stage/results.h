/* What ranks wrote among the preloaded files. The copies go with the job, and results must not. */
#ifndef JOB_STAGE_RESULTS_H
#define JOB_STAGE_RESULTS_H

#include <stdbool.h>
#include <time.h>

struct results {
    char *directory; /* of the copies */
    char *refuge;    /* the name that it takes if it holds results */
    time_t stamp;    /* each copy's modification time: in the past, so that any write changes it */
};

bool results_exist(const struct results *results);

/* If there are any, removes the untouched copies and moves the directory to the refuge. */
void results_keep(const struct results *results);

#endif
