/* The root's side of --preload-binary and --preload-files: sends the files to the nodes that have
 * ranks, and then starts the job's first world. */
#ifndef JOB_STAGE_PRELOAD_H
#define JOB_STAGE_PRELOAD_H

#include "../root/world.h"

/* Takes the map. Returns NULL, having failed the job, if it cannot begin. */
struct preload *preload_start(struct job *job, struct map *map);

/* These accept NULL. */
bool preload_is_sending(const struct preload *preload);
bool preload_needs(const struct preload *preload, uint32_t node); /* while it is sending */
void preload_stop(struct preload *preload);                       /* then no world starts */
void preload_free(struct preload *preload);                       /* the nodes remove the copies */

#endif
