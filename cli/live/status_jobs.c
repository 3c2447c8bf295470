/* Lists an overlay's jobs and their ranks. */
#include "status.h"

#include "../columns.h"
#include "ranks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FOLD_ABOVE 32
#define LONGEST_COMMAND 60

/* Some neighbours in the list of ranks. */
struct span {
    const json_t *ranks;
    size_t first, end;
};

static struct span span_of_equal(struct span within, const char *key)
{
    struct span span = {within.ranks, within.first, within.first};
    long long value = status_number(json_array_get(span.ranks, span.first), key);
    while (span.end < within.end &&
           status_number(json_array_get(span.ranks, span.end), key) == value)
        span.end++;
    return span;
}

static void add_rank(struct columns *table, const json_t *rank)
{
    long long pid = status_number(rank, "pid");
    columns_add(table, rc_format("%lld", status_number(rank, "rank")));
    columns_add(table, rc_format("%s", status_text(rank, "host")));
    columns_add(table, pid ? rc_format("%lld", pid) : NULL);
    columns_add(table, rc_format("%s", status_text(rank, "state")));
}

static void add_folded(struct columns *table, const json_t *ranks)
{
    size_t count = json_array_size(ranks);
    uint32_t *numbers = rc_must(calloc(count, sizeof *numbers));
    const char **hosts = rc_must(calloc(count, sizeof *hosts));
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)status_number(json_array_get(ranks, i), "rank");
        hosts[i] = status_text(json_array_get(ranks, i), "host");
    }
    columns_add(table, ranks_fold(numbers, count));
    columns_add(table, rc_fold_names(hosts, count));
    columns_add(table, NULL);
    columns_add(table, rc_format("%s", status_text(json_array_get(ranks, 0), "state")));
    free(numbers);
    free(hosts);
}

/* Where many ranks are in one state, they share a row. */
static void print_world(FILE *to, struct span world, bool unfolded)
{
    json_t *by_state = json_object();
    for (size_t i = world.first; i < world.end; i++) {
        json_t *rank = json_array_get(world.ranks, i);
        const char *state = status_text(rank, "state");
        if (!json_object_get(by_state, state))
            json_object_set_new(by_state, state, json_array());
        json_array_append(json_object_get(by_state, state), rank);
    }
    struct columns table = columns_new((const char *[]){"RANK", "HOST", "PID", "STATE", NULL});
    for (size_t i = world.first; i < world.end; i++) {
        const json_t *rank = json_array_get(world.ranks, i);
        const json_t *alike = json_object_get(by_state, status_text(rank, "state"));
        if (unfolded || json_array_size(alike) <= FOLD_ABOVE)
            add_rank(&table, rank);
        else if (rank == json_array_get(alike, 0))
            add_folded(&table, alike);
    }
    columns_print(&table, to);
    json_decref(by_state);
}

static void print_heading(FILE *to, const json_t *job)
{
    long long size = status_number(job, "size");
    fprintf(to, "\njob %lld (pid %lld), %lld rank%s, %lld s:", status_number(job, "id"),
            status_number(job, "pid"), size, size == 1 ? "" : "s", status_number(job, "seconds"));
    const json_t *command = json_object_get(job, "command");
    int room = LONGEST_COMMAND;
    for (size_t i = 0; i < json_array_size(command) && room > 0; i++) {
        fputc(' ', to);
        const char *at = json_string_value(json_array_get(command, i));
        for (; *at && (room-- > 0 || !isascii(*at)); at++)
            fputc(iscntrl((unsigned char)*at) ? ' ' : *at, to);
    }
    fputs(room > 0 ? "\n" : "...\n", to);
}

void status_print_jobs(FILE *to, const json_t *status, bool unfolded)
{
    const json_t *jobs = json_object_get(status, "jobs"), *ranks = json_object_get(status, "ranks");
    struct span rest = {ranks, 0, json_array_size(ranks)};
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        print_heading(to, job);
        if (status_number(json_array_get(ranks, rest.first), "job") != status_number(job, "id"))
            continue;
        struct span own = span_of_equal(rest, "job");
        rest.first = own.end;
        while (own.first < own.end) {
            struct span world = span_of_equal(own, "spawn");
            long long spawn = status_number(json_array_get(ranks, world.first), "spawn");
            if (spawn)
                fprintf(to, "spawn %lld:\n", spawn);
            print_world(to, world, unfolded);
            own.first = world.end;
        }
    }
}
