/* What `up` and `run --on` have in common with a plain `run`. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "drive.h"

/* This process as a job's origin. The caller frees its directory. */
struct origin run_origin(const char *host, struct rlimit files);

/* Launches the overlay, and drives the options' request on it with this process's stdio and
 * signals. Unless it is a kept one that is ready, closes it again. Returns the exit status. */
int run_here(struct root *root);

#endif
