/* The root puts one question to every daemon, and makes do with the answers that come in time. A
 * collective would wait for a frozen daemon until it is lost. */
#ifndef JOB_INSPECT_CANVASS_H
#define JOB_INSPECT_CANVASS_H

#include "../node/agent.h"
#include "../protocol.h"

struct canvass;

/* `done` runs once, from the loop, unless the canvass is freed first. It may free it. */
struct canvass *canvass_start(struct agent *agent, enum order kind, rc_bytes question,
                              uint32_t patience_ms, void (*done)(void *arg), void *arg);
rc_bytes canvass_answer(const struct canvass *canvass, rc_id daemon); /* empty if there is none */
void canvass_free(struct canvass *canvass);                           /* before rc_close() */

/* On a daemon. Takes the answer, which must not be empty. `id` came with the order. */
void canvass_reply(struct agent *agent, uint32_t id, rc_buf *answer);

/* Root: whether each daemon is lost or silent, or behind one that is. The caller frees it. */
bool *daemons_out_of_reach(rc_overlay *overlay);

#endif
