/* Rank files: a line "rank 0=HOST slot=CORES" for each rank. */
#ifndef CLI_OPTIONS_RANKFILE_H
#define CLI_OPTIONS_RANKFILE_H

#include "pool.h"

struct rank_line {
    size_t number; /* of the line */
    uint32_t rank;
    const char *host;
    char *cpu_list; /* or "" */
};

/* Returns the lines of ranks 0 to count - 1 in that order, in the pool, or NULL. */
struct rank_line *rankfile_read(const char *path, struct pool **pool, uint32_t *count,
                                rc_error *error);

#endif
