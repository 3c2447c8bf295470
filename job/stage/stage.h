/* A job's preloaded files on one node. The daemon only passes the pieces on to a porter process,
 * and removes the files itself if that is killed. A stage frees itself once they are gone. */
#ifndef JOB_STAGE_STAGE_H
#define JOB_STAGE_STAGE_H

#include "../node/agent.h"
#include "../protocol.h"
#include "results.h"

struct stage {
    LIST_ENTRY(stage) link;
    struct agent *agent;
    uint32_t id;
    uint64_t nonce; /* of its job */
    struct results files;
    bool has_programs; /* --preload-binary */
    bool is_workplace; /* --preload-files: ranks start in the directory */

    pid_t porter;
    struct event *readable, *writable, *deadline;
    struct evbuffer *backlog;
    rc_buf last_words;
    bool dropped;
};

/* Takes ORDER_STAGE, ORDER_PIECE and ORDER_UNSTAGE. */
void stage_order(struct agent *agent, enum order kind, uint32_t id, rc_reader *order);
void stage_drop_all(struct agent *agent);

const struct stage *stage_of_job(const struct agent *agent, uint64_t nonce); /* or NULL */

#endif
