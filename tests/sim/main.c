#include <inttypes.h>

#include "tests/sim/scale.h"
#include "tests/sim/schedule.h"

#define USAGE                                                                                      \
    "usage: simulate run COUNT [FIRST-SEED]   runs schedules, and names those that fail\n"         \
    "       simulate trace SEED               replays one, and prints all that happens\n"          \
    "       simulate scale DAEMONS            prints what each tree costs, up to that size\n"

static int run(uint64_t first, uint64_t count, FILE *trace)
{
    static const char *const names[TALLIES] = {
        "messages delivered",    "chunks delivered",   "broadcasts delivered",
        "collectives completed", "collectives failed", "full queues",
        "daemons lost",          "orphans timed",      "daemons that ended alone"};
    uint64_t tallies[TALLIES] = {0};
    uint64_t failures = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct outcome outcome = schedule_run(seed, SABOTAGE_NONE, trace);
        for (enum tally tally = 0; tally < TALLIES; tally++)
            tallies[tally] += outcome.tallies[tally];
        if (*outcome.failure.text) {
            printf("seed %" PRIu64 ": %s\n", seed, outcome.failure.text);
            fflush(stdout);
            failures++;
        }
    }
    for (enum tally tally = 0; tally < TALLIES; tally++)
        printf("%12" PRIu64 " %s\n", tallies[tally], names[tally]);
    printf("%" PRIu64 " of %" PRIu64 " schedules failed\n", failures, count);
    return failures > 0;
}

int main(int argc, char **argv)
{
    uint64_t number;
    uint64_t first = 0;
    if (argc >= 3 && rc_parse_number(argv[2], 0, UINT32_MAX, &number)) {
        if (!strcmp(argv[1], "run") &&
            (argc == 3 || (argc == 4 && rc_parse_number(argv[3], 0, UINT32_MAX, &first))))
            return run(first, number, NULL);
        if (!strcmp(argv[1], "trace") && argc == 3)
            return run(number, 1, stdout);
        if (!strcmp(argv[1], "scale") && argc == 3 && number <= RC_MAX_DAEMONS) {
            scale_print((uint32_t)number);
            return 0;
        }
    }
    fputs(USAGE, stderr);
    return 2;
}
