#include "suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define MAX_LENGTH 40

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, removed, changed or swapped with the next. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b), cost[MAX_LENGTH + 1][MAX_LENGTH + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i && j)
                least = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                            cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[rows][columns];
}

void suggest_consider(struct suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->typed);
    if (length > MAX_LENGTH || strlen(name) > MAX_LENGTH)
        return;
    size_t found = distance(suggestion->typed, name);
    bool cut_short = length >= 3 && strncmp(suggestion->typed, name, length) == 0;
    bool near = cut_short || found <= (length + 1) / 4 + (length == 2);
    if (near && (!suggestion->best || found < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = found;
    }
}
