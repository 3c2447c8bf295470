/* Sending for callers that cannot wait: what the overlay has no room for is kept, in order, and a
 * question gets exactly one answer, also when the daemon that was asked is lost. */
#ifndef JOB_POST_H
#define JOB_POST_H

#include <rollcall.h>

struct post;

/* `answer` lasts until the call returns. When not `ok`, it is empty or holds a packed reason. */
typedef void post_answer_fn(bool ok, rc_bytes answer, void *arg);

struct post *post_new(rc_overlay *overlay);
void post_event(struct post *post, const rc_event *event);
void post_free(struct post *post); /* after rc_close() is done */

/* These take the message, and leave it empty. A broadcast fails if it is too big. */
void post_send(struct post *post, rc_id to, rc_tag tag, rc_buf *message);
bool post_broadcast(struct post *post, const rc_group *group, rc_tag tag, rc_buf *message);

/* Returns a ticket to put in a question for `from`, which must not be lost yet. */
uint32_t post_expect(struct post *post, rc_id from, const void *owner, post_answer_fn *fn,
                     void *arg);
void post_answer(struct post *post, rc_id to, uint32_t ticket, bool ok, rc_bytes answer);

/* rc_allgather(), answered like a question. If it cannot begin, `fn` runs before this returns. */
void post_allgather(struct post *post, rc_group *group, rc_bytes part, const void *owner,
                    post_answer_fn *fn, void *arg);

/* Fails an owner's open questions now. Given a group, drops the broadcasts that wait for it. */
void post_abandon(struct post *post, const void *owner);

#endif
