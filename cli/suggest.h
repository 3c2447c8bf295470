/* Finds the name that was meant by a mistyped one. Start with {.typed = ...}. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* or NULL while nothing is near */
    size_t distance;
};

void suggest_consider(struct suggestion *suggestion, const char *name);

#endif
