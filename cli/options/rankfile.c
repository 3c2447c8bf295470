#include "rankfile.h"

#include "../../job/place/cpulist.h"
#include "../../job/request.h"

#include <stdlib.h>
#include <string.h>

struct reading {
    struct pool **pool;
    struct rank_line *lines;
    uint32_t count;
};

static bool on_line(char *line, size_t number, void *arg, rc_error *error)
{
    struct reading *reading = arg;
    char *words[6] = {0}, *rest = NULL;
    for (size_t i = 0; i < 6; i++)
        words[i] = strtok_r(i ? NULL : pool_copy(reading->pool, line), " \t=", &rest);

    uint64_t rank;
    bool has_cpus = words[3] && words[4] &&
                    (strcasecmp(words[3], "slot") == 0 || strcasecmp(words[3], "slots") == 0);
    if (!words[2] || strcasecmp(words[0], "rank") != 0 || (words[3] && !has_cpus) || words[5])
        return rc_fail(error, "'%.200s' is not of the form 'rank 0=HOST slot=0-3'", line);
    if (!rc_parse_number(words[1], 0, JOB_MAX_RANKS - 1, &rank))
        return rc_fail(error, "'%.200s' is not a rank", words[1]);
    if (!rc_host_check(&(rc_host){.name = words[2]}, error) ||
        (has_cpus && !cpulist_check(words[4], error)))
        return false;

    reading->lines =
        pool_grow(reading->pool, reading->lines, reading->count, sizeof *reading->lines);
    reading->lines[reading->count++] =
        (struct rank_line){number, (uint32_t)rank, words[2], has_cpus ? words[4] : ""};
    return true;
}

static int by_rank(const void *left, const void *right)
{
    const struct rank_line *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static bool check_ranks(const char *path, const struct rank_line *lines, uint32_t count,
                        rc_error *error)
{
    for (uint32_t rank = 0; rank < count; rank++) {
        if (lines[rank].rank < rank)
            return rc_fail(error, "%s:%zu: 'rank %u' is on line %zu too", path, lines[rank].number,
                           lines[rank].rank, lines[rank - 1].number);
        if (lines[rank].rank > rank)
            return rc_fail(error, "%s has no line for rank %u", path, rank);
    }
    return true;
}

struct rank_line *rankfile_read(const char *path, struct pool **pool, uint32_t *count,
                                rc_error *error)
{
    struct reading reading = {.pool = pool};
    if (!rc_read_lines(path, on_line, &reading, error))
        return NULL;
    if (!reading.count) {
        rc_fail(error, "%s names no rank", path);
        return NULL;
    }
    qsort(reading.lines, reading.count, sizeof *reading.lines, by_rank);
    *count = reading.count;
    return check_ranks(path, reading.lines, reading.count, error) ? reading.lines : NULL;
}
