/* `rollcall run --on`: hands a job and this process's stdio to a kept overlay's root, which drives
 * it, and stays to pass on signals and to exit as a launcher would. */
#ifndef CLI_LIVE_GUEST_H
#define CLI_LIVE_GUEST_H

#include "../options.h"
#include "client.h"

/* `arg` is a struct client **, which gets a connection for the caller to free. */
options_nodes_fn guest_find_nodes;

int guest_run(struct client *client, const struct options *options); /* the exit status */

#endif
