#include "cpulist.h"

#include <stdlib.h>
#include <string.h>

struct chooser {
    const struct topology *topology; /* or NULL to check the form */
    enum level unit;
    bool *chosen;
    rc_error *error;
};

/* Reads "3", "0-3" or "*" as objects of a level among the CPUs `within`, and narrows those to the
 * objects' own. */
static bool narrow(const struct chooser *chooser, char *range, enum level level,
                   struct stretch *within)
{
    if (strcmp(range, "*") == 0)
        return true;
    uint64_t low, high;
    const char *first = strsep(&range, "-");
    if (!rc_parse_number(first, 0, MAX_CPUS, &low) ||
        !rc_parse_number(range ? range : first, low, MAX_CPUS, &high))
        return rc_fail(chooser->error, "write cores as 0-3, or as 1:0,2 for those of package 1");
    if (!chooser->topology)
        return true;

    struct stretch all = topology_objects(chooser->topology, level, *within);
    if (high >= all.end - all.first)
        return rc_fail(chooser->error, "there is no %s %u; the last that may be used is %u",
                       level_name(level), (unsigned)high, all.end - all.first - 1);
    struct stretch objects = {all.first + (uint32_t)low, all.first + (uint32_t)high + 1};
    *within = topology_cpus(chooser->topology, level, objects);
    return true;
}

static bool choose_part(const struct chooser *chooser, char *part)
{
    struct stretch scope = {0, chooser->topology ? chooser->topology->counts[LEVEL_THREAD] : 0};
    if (strchr(part, ':')) {
        char *package = strsep(&part, ":");
        if (strpbrk(package, "-*") && strcmp(part, "*") != 0)
            return rc_fail(chooser->error, "name each package apart, as in 0:1;1:1");
        if (!narrow(chooser, package, LEVEL_PACKAGE, &scope))
            return false;
    }
    while (part) {
        struct stretch cpus = scope;
        if (!narrow(chooser, strsep(&part, ","), chooser->unit, &cpus))
            return false;
        for (uint32_t i = cpus.first; chooser->chosen && i < cpus.end; i++)
            chooser->chosen[i] = true;
    }
    return true;
}

bool cpulist_choose(const char *list, const struct topology *topology, enum level unit,
                    bool *chosen, rc_error *error)
{
    struct chooser chooser = {.topology = topology, .unit = unit, .error = error};
    chooser.chosen = chosen;
    char *copy = rc_must(strdup(list));
    bool ok = true;
    for (char *rest = copy; ok && rest;)
        ok = choose_part(&chooser, strsep(&rest, ";"));
    free(copy);
    return ok || rc_fail(error, "'slot=%.200s': %s", list, error->text);
}

bool cpulist_check(const char *list, rc_error *error)
{
    return cpulist_choose(list, NULL, LEVEL_CORE, NULL, error);
}
