/* Strings by name. */
#ifndef JOB_PMI_STORE_H
#define JOB_PMI_STORE_H

#include <stdbool.h>

/* Start with {0}. */
struct store {
    void *tree;
};

void store_put(struct store *store, const char *key, const char *value); /* copies, and replaces */
const char *store_get(const struct store *store, const char *key);       /* or NULL */
void store_free(struct store *store);

#endif
