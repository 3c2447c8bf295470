/* A hash table from numbers to pointers that are not NULL. Start with {0}. */
#ifndef WIRE_TABLE_H
#define WIRE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table {
    struct table_slot *slots;
    size_t count, used, capacity;
};

void *table_get(const struct table *table, uint64_t key);
void table_put(struct table *table, uint64_t key, void *value); /* the key must be new */
void *table_take(struct table *table, uint64_t key);            /* removes it; NULL if absent */

/* Empties it and frees its memory. `release`, unless NULL, gets each value. */
void table_clear(struct table *table, void (*release)(void *value));

void *table_next(const struct table *table, size_t *cursor);

/* Sets `value`, a declared pointer, to each value. The body may take entries, but not put any. */
#define TABLE_FOREACH(value, table)                                                                \
    for (size_t value##_cursor = 0; ((value) = table_next(table, &value##_cursor));)

#endif
