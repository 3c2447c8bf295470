/* The root's side of `status`, `signal` and `stacks`. Each begins with a census. */
#ifndef CLI_LIVE_INQUIRY_H
#define CLI_LIVE_INQUIRY_H

#include "../root.h"
#include "talk.h"

struct question {
    enum talk kind;
    uint32_t job;      /* or 0 for the only one */
    const char *ranks; /* see ranks.h */
    int signal;
};

struct reply {
    int status;
    char *out, *err;
};

struct inquiry *inquiry_start(struct root *root, const struct question *question);
const struct reply *inquiry_reply(const struct inquiry *inquiry); /* NULL until there is one */
void inquiry_free(struct inquiry *inquiry);                       /* before rc_close() */

#endif
