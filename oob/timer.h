/* A timer, or work put off until the loop runs again. */
#ifndef OOB_TIMER_H
#define OOB_TIMER_H

#include <rollcall.h>

struct timer;

struct timer *timer_new(struct event_base *base, void (*fire)(void *arg), void *arg);
void timer_after(struct timer *timer, uint32_t milliseconds); /* replaces an earlier time */
void timer_soon(struct timer *timer);                         /* before the loop next waits */
void timer_free(struct timer *timer);                         /* allowed within `fire` */

uint32_t clock_ms(void); /* monotonic; for differences only */

#endif
