/* Open addressing. A taken entry keeps its slot until the next rebuild, which is what lets a walk
 * take entries as it goes. */
#include "wire/table.h"

#include "wire/basics.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct table_slot {
    uint64_t key;
    void *value;
    bool used;
};

static struct table_slot *find(const struct table *table, uint64_t key)
{
    size_t mask = table->capacity - 1;
    size_t index = (size_t)(((key ^ key >> 32) * GOLDEN_RATIO) >> 32) & mask;
    while (table->slots[index].used && table->slots[index].key != key)
        index = (index + 1) & mask;
    return &table->slots[index];
}

static void insert(struct table *table, uint64_t key, void *value)
{
    struct table_slot *slot = find(table, key);
    table->used += !slot->used;
    table->count++;
    *slot = (struct table_slot){key, value, true};
}

static void rebuild(struct table *table)
{
    struct table old = *table;
    size_t capacity = 4;
    while (capacity < 2 * (old.count + 1))
        capacity *= 2;
    *table = (struct table){.slots = zeroes(capacity, sizeof *old.slots), .capacity = capacity};
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            insert(table, old.slots[i].key, old.slots[i].value);
    free(old.slots);
}

void *table_get(const struct table *table, uint64_t key)
{
    return table->count ? find(table, key)->value : NULL;
}

void table_put(struct table *table, uint64_t key, void *value)
{
    if (4 * (table->used + 1) > 3 * table->capacity)
        rebuild(table);
    insert(table, key, value);
}

void *table_take(struct table *table, uint64_t key)
{
    void *value = table_get(table, key);
    if (value) {
        find(table, key)->value = NULL;
        table->count--;
    }
    return value;
}

void *table_next(const struct table *table, size_t *cursor)
{
    while (*cursor < table->capacity) {
        void *value = table->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void table_clear(struct table *table, void (*release)(void *value))
{
    struct table old = *table;
    *table = (struct table){0};
    void *value;
    TABLE_FOREACH (value, &old)
        if (release)
            release(value);
    free(old.slots);
}
