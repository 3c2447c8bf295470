/* Memory that is all freed at once. Start with a NULL pointer to a pool. */
#ifndef CLI_OPTIONS_POOL_H
#define CLI_OPTIONS_POOL_H

#include <rollcall.h>

struct pool;

void *pool_keep(struct pool **pool, void *allocated); /* takes it over, and returns it */
void *pool_zeroes(struct pool **pool, size_t count, size_t size);
char *pool_copy(struct pool **pool, const char *text);
rc_hosts *pool_hosts(struct pool **pool);
void pool_free(struct pool *pool);

/* Returns `array`, which has `count` items, or a copy of it, with room for one more and a zeroed
 * one after that. Start with NULL. */
void *pool_grow(struct pool **pool, void *array, size_t count, size_t size);

#endif
