/* The names that a job's ranks publish and look up, as with MPI_Publish_name. */
#ifndef JOB_ROOT_NAMES_H
#define JOB_ROOT_NAMES_H

#include "../post.h"
#include "../protocol.h"

#define MAX_NAMES 65536

struct names;

struct names *names_new(struct event_base *base, struct post *post);
void names_free(struct names *names);

/* Answers a NEWS_PUBLISH, NEWS_LOOKUP or NEWS_UNPUBLISH, now or when the name appears. */
void names_serve(struct names *names, rc_id from, enum news kind, rc_reader *question);

#endif
