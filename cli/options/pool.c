#include "pool.h"

#include <stdlib.h>
#include <string.h>

struct pool {
    struct pool *next;
    void *memory;
    rc_hosts *hosts;
};

void *pool_keep(struct pool **pool, void *allocated)
{
    struct pool *item = rc_must(malloc(sizeof *item));
    *item = (struct pool){.next = *pool, .memory = allocated};
    *pool = item;
    return allocated;
}

void *pool_zeroes(struct pool **pool, size_t count, size_t size)
{
    return pool_keep(pool, rc_must(calloc(count ? count : 1, size)));
}

char *pool_copy(struct pool **pool, const char *text)
{
    return pool_keep(pool, rc_must(strdup(text)));
}

rc_hosts *pool_hosts(struct pool **pool)
{
    pool_keep(pool, NULL);
    return (*pool)->hosts = rc_hosts_new();
}

void *pool_grow(struct pool **pool, void *array, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* it doubles at each power of two */
    if (!full)
        return array;
    void *grown = pool_zeroes(pool, 2 * count + 2, size);
    return count ? memcpy(grown, array, count * size) : grown;
}

void pool_free(struct pool *pool)
{
    for (struct pool *next; pool; pool = next) {
        next = pool->next;
        free(pool->memory);
        rc_hosts_free(pool->hosts);
        free(pool);
    }
}
