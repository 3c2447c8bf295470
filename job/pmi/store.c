#include "store.h"

#include <rollcall.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* An entry is its key and its value, one after the other. So a key will do to search for it. */
static int by_key(const void *a, const void *b)
{
    return strcmp(a, b);
}

void store_put(struct store *store, const char *key, const char *value)
{
    char *entry = rc_format("%s%c%s", key, '\0', value);
    char **slot = rc_must(tsearch(entry, &store->tree, by_key));
    if (*slot != entry)
        free(*slot);
    *slot = entry;
}

const char *store_get(const struct store *store, const char *key)
{
    char **slot = tfind(key, &store->tree, by_key);
    return slot ? *slot + strlen(key) + 1 : NULL;
}

void store_free(struct store *store)
{
    tdestroy(store->tree, free);
    store->tree = NULL;
}
