/* Asks the nodes about their hardware, where placement depends on it. */
#ifndef JOB_ROOT_SURVEY_H
#define JOB_ROOT_SURVEY_H

#include "world.h"

/* `done` gets an answer for each node, valid until the survey is freed, which it may do. */
struct survey *survey_start(struct job *job,
                            void (*done)(struct job *job, const rc_bytes *answers));
void survey_free(struct survey *survey);

#endif
