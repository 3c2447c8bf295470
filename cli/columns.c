#include "columns.h"

#include <stdlib.h>
#include <string.h>

struct columns columns_new(const char *const *headings)
{
    struct columns table = {0};
    for (; headings[table.count]; table.count++)
        columns_add(&table, rc_format("%s", headings[table.count]));
    return table;
}

void columns_add(struct columns *table, char *cell)
{
    cell = cell ? cell : rc_format("-");
    rc_put_raw(&table->cells, &cell, sizeof cell);
}

void columns_print(struct columns *table, FILE *to)
{
    char **cells = (void *)table->cells.data;
    size_t count = table->cells.size / sizeof *cells;
    size_t *widths = rc_must(calloc(table->count, sizeof *widths));
    for (size_t i = 0; i < count; i++)
        if (strlen(cells[i]) > widths[i % table->count])
            widths[i % table->count] = strlen(cells[i]);
    for (size_t i = 0; i < count; i++) {
        if ((i + 1) % table->count)
            fprintf(to, "%-*s  ", (int)widths[i % table->count], cells[i]);
        else
            fprintf(to, "%s\n", cells[i]);
        free(cells[i]);
    }
    free(widths);
    rc_buf_free(&table->cells);
}
