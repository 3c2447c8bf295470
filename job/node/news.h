/* What a crew tells the root, and asks of it. */
#ifndef JOB_NODE_NEWS_H
#define JOB_NODE_NEWS_H

#include "crew.h"

void tell(struct crew *crew, enum news kind);
void tell_done(struct crew *crew, uint8_t lanes);
void tell_notice(struct crew *crew, const char *topic, const char *text);
void tell_attendance(int fd, short what, void *crew); /* the attendance timer's callback */

/* A rank's failure is not told once the job is ending: it did not fail by itself. */
void tell_failure(struct rank *rank, enum failure_kind kind, int code, const char *text);
void tell_trouble(struct crew *crew, const char *format, ...) RC_PRINTF(2); /* Rollcall's own */
void tell_keeper_died(struct crew *crew);

/* A rank's way through MPI, whichever protocol it speaks. */
void rank_joined(struct rank *rank);
void rank_came_to_meeting(struct rank *rank);
void rank_finalized(struct rank *rank);
void rank_aborted(struct rank *rank, int code, const char *why);
void rank_ended(struct rank *rank);

/* `fn` runs exactly once, at the latest when the crew is freed. */
struct spawn;
void ask_publish(struct crew *crew, const char *name, rc_bytes value, bool once, post_answer_fn *fn,
                 void *arg);
void ask_lookup(struct crew *crew, const char *name, uint32_t wait_ms, post_answer_fn *fn,
                void *arg);
void ask_unpublish(struct crew *crew, const char *name, post_answer_fn *fn, void *arg);
void ask_meeting(struct crew *crew, rc_bytes members, rc_bytes data, post_answer_fn *fn, void *arg);
void ask_describe(struct crew *crew, uint32_t world, post_answer_fn *fn, void *arg);
void ask_spawn(struct rank *rank, const struct spawn *spawn, post_answer_fn *fn, void *arg);

#endif
