/* A program that only counts what it is given, for tests of one rule at a time. */
#ifndef SIM_INBOX_H
#define SIM_INBOX_H

#include "tests/sim/world.h"

struct inbox {
    size_t count, bytes, writables;
    size_t bytes_from[SMALL_WORLD];
    uint64_t digest; /* of the sender, tag and size of each, in order */
    rc_buf last;
};

/* A world whose daemons are all linked. Free it with inboxes_free(). */
struct world *inboxes_new(struct setup setup);
void inboxes_free(struct world *world);
struct inbox *inbox_of(const struct world *world, rc_id id);

rc_bytes zero_bytes(size_t size); /* up to RC_MAX_MESSAGE + 1 */

#endif
