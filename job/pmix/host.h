/* PMIx, which Open MPI speaks. Each crew listens on loopback, and libpmix is loaded and started
 * only when a rank connects, since that costs ten times what the rest of a launch does. */
#ifndef JOB_PMIX_HOST_H
#define JOB_PMIX_HOST_H

#include "../node/brief.h"
#include "../node/crew.h"

#define PMIX_SERVER_NAME "rollcall"

/* Opens the crew's gate, before its ranks start. */
bool pmix_open(struct crew *crew, rc_error *error);
void pmix_add_variables(const struct brief *brief, uint32_t local, struct env *env);

/* ---- Those of server.c, or of without.c where libpmix was not found -------------------------- */

/* Makes sure that libpmix runs and knows the crew's world. Returns its port, or 0. */
uint16_t pmix_prepare(struct crew *crew, rc_error *error);

/* Takes in what libpmix has heard so far. A rank's exit must not be judged before that. */
void pmix_catch_up(struct agent *agent);

/* Answers an ORDER_FETCH. The crew is NULL if it has ended. */
void pmix_serve_fetch(struct agent *agent, struct crew *crew, rc_id from, rc_reader *order);

void pmix_forget(struct crew *crew); /* once it is off the agent's list */
void pmix_stop(struct agent *agent);

#endif
