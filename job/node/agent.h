/* What every daemon runs, the root too: it takes orders, and has a crew for each world that has
 * ranks here. The process must ignore SIGPIPE, and must not ignore SIGCHLD. */
#ifndef JOB_NODE_AGENT_H
#define JOB_NODE_AGENT_H

#include "../keeper/keeper.h"
#include "../post.h"

#include <sys/queue.h>
#include <sys/resource.h>

struct agent {
    struct event_base *base;
    rc_overlay *overlay;
    struct post *post;
    struct rlimit files; /* the descriptor limit that this process was started with */
    LIST_HEAD(, crew) crews;
    LIST_HEAD(, tracing) tracings;
    LIST_HEAD(, stage) stages;
    struct keepers keepers;   /* porters and other helpers are among their pids */
    struct pmix_server *pmix; /* NULL until a rank asks for it */
    uint32_t last_id;         /* root: of a world or a group */
    bool retiring;
};

struct agent *agent_new(struct event_base *base, rc_overlay *overlay, struct rlimit files);
void agent_event(struct agent *agent, const rc_event *event); /* pass on all of the overlay's */

/* Ends all ranks, with or without their grace, and takes no more orders. The root hears nothing of
 * it. Run the loop until the agent is idle, then call rc_close(), and free it when that is done. */
void agent_retire(struct agent *agent, bool at_once);
bool agent_is_idle(const struct agent *agent);
void agent_free(struct agent *agent);

/* These return NULL if there is none. */
struct crew *agent_find(const struct agent *agent, uint32_t world);
struct crew *agent_find_job(const struct agent *agent, uint64_t nonce); /* any crew of that job */

#endif
