#include "ranks.h"

#include "../../job/loop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_rank(char *text, uint64_t *rank)
{
    text += strspn(text, " ");
    for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
        *--end = '\0';
    return rc_parse_number(text, 0, UINT32_MAX, rank);
}

static bool parse_range(char *range, uint32_t size, bool *chosen, rc_error *error)
{
    char *first = strsep(&range, "-");
    uint64_t low, high;
    if (!parse_rank(first, &low) || !parse_rank(range ? range : first, &high) || high < low)
        return rc_fail(error, "it is not a list such as 0,3-5");
    if (high >= size)
        return rc_fail(error, "the job's ranks are 0 to %u", size - 1);
    memset(chosen + low, true, high - low + 1);
    return true;
}

bool ranks_parse(const char *list, uint32_t size, bool *chosen, rc_error *error)
{
    if (!*list || !strcasecmp(list, "all")) {
        memset(chosen, true, size);
        return true;
    }
    char *copy = rc_format("%s", list);
    bool ok = true;
    rc_error why;
    for (char *rest = copy; ok && rest;)
        ok = parse_range(strsep(&rest, ","), size, chosen, &why);
    free(copy);
    return ok || rc_fail(error, "--rank %.200s: %s", list, why.text);
}

char *ranks_fold(uint32_t *ranks, size_t count)
{
    qsort(ranks, count, sizeof *ranks, compare_u32);
    char *text;
    size_t size;
    FILE *to = rc_must(open_memstream(&text, &size));
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        fprintf(to, "%s%u", first ? "," : "", ranks[first]);
        if (last > first)
            fprintf(to, "-%u", ranks[last]);
    }
    fclose(to);
    return text;
}
