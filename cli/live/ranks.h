/* Lists of ranks as people write them: "0,3-5". */
#ifndef CLI_LIVE_RANKS_H
#define CLI_LIVE_RANKS_H

#include <rollcall.h>

/* Sets `chosen[rank]` for each rank in the list. "" and "all" mean all `size` of them. */
bool ranks_parse(const char *list, uint32_t size, bool *chosen, rc_error *error);

/* Sorts the ranks, and returns such a list, which the caller frees. */
char *ranks_fold(uint32_t *ranks, size_t count);

#endif
