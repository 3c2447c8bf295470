/* The porter is a child of the daemon that writes a job's preloaded files, and removes them when
 * the daemon hangs up or dies. It may block on a slow disk, and the daemon will still be heard.
 *
 * It reads pieces from its socket, each behind its size as a size_t. It answers with a zero byte
 * for each RECORD_RECEIPT, and if it fails, with a sentence before it ends. */
#ifndef JOB_STAGE_PORTER_H
#define JOB_STAGE_PORTER_H

#include "results.h"

/* To be called with all signals blocked. It makes the directory. */
_Noreturn void porter_process(int daemon, const struct results *results);

#endif
