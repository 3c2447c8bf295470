/* Text in columns. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include <rollcall.h>
#include <stdio.h>

struct columns {
    size_t count;
    rc_buf cells; /* pointers, row by row */
};

struct columns columns_new(const char *const *headings); /* up to a NULL */
void columns_add(struct columns *table, char *cell);     /* takes it; NULL shows as "-" */
void columns_print(struct columns *table, FILE *to);     /* and frees it */

#endif
