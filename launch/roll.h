/* The roll call, which the root holds. It follows each daemon from login to link, tries one remedy
 * after another for a daemon that cannot link, and keeps the evidence of every failure. */
#ifndef LAUNCH_ROLL_H
#define LAUNCH_ROLL_H

#include "launch/cause.h"
#include "launch/overlay.h"

struct roll *roll_new(rc_overlay *overlay);
void roll_free(struct roll *roll);

/* These three do nothing with NULL, which is what other daemons have. */
bool roll_is_open(const struct roll *roll);
bool roll_is_busy(const struct roll *roll);                /* it wants ticks */
void roll_step(struct roll *roll, rc_id id, rc_step step); /* of a login that the root makes */

void roll_login_failed(struct roll *roll, rc_id id, const struct login_failure *failure,
                       bool is_final);
void roll_hear(struct roll *roll, const struct frame *frame);
void roll_found(struct roll *roll, rc_id id, enum finding finding, uint32_t quiet_ms);
void roll_tick(struct roll *roll, uint32_t interval_ms);

#endif
