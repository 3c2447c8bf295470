/* Logging in to hosts, and the channels to the daemons that come of it.
 *
 * The launch tree is a radix tree of its own, as wide as the fanout setting. A daemon is handed the
 * hosts of its subtree and starts its children. If one fails or is slow, it leaves that host to the
 * root, which also starts the children of any host that does not greet. So every host is tried, and
 * every failed login is the root's own. */
#ifndef LAUNCH_STARTER_H
#define LAUNCH_STARTER_H

#include "launch/overlay.h"

struct starter *starter_new(rc_overlay *overlay);
void starter_free(struct starter *starter); /* kills the logins that are left */

void starter_add(struct starter *starter, rc_id id, const rc_host *host);
void starter_begin(struct starter *starter, uint32_t own_login_ms);
void starter_tick(struct starter *starter, uint32_t interval_ms);
bool starter_is_busy(const struct starter *starter);
bool starter_login_is_over(const struct starter *starter, rc_id id); /* one of its own */
struct tree starter_tree(const struct starter *starter);

/* Sends a note along the channels to its `to`. */
void starter_pass_down(struct starter *starter, const struct frame *note);

/* At the root. */
void starter_take_over(struct starter *starter, rc_id id, bool with_subtree);
void starter_introduce(struct starter *starter, rc_id to, rc_id other, const char *contact);
const char *starter_host(const struct starter *starter, rc_id id);
const char *starter_words(const struct starter *starter, rc_id id); /* NULL with no login to it */

/* Starts no more. With a reason it tells the daemons to end; without, it only lets go of them. */
void starter_dismiss(struct starter *starter, const char *reason);
void starter_kill(struct starter *starter, bool living_too);
bool starter_has_logins(const struct starter *starter);

#endif
