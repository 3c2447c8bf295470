/* The hosts and slots that a batch system granted. */
#include "entry.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool grant(rc_hosts *hosts, const char *name, uint32_t slots, rc_error *error)
{
    return rc_hosts_add(hosts, &(rc_host){.name = name, .slots = slots, .slots_stated = true},
                        error);
}

/* Expands "2,1(x2)" to 2, 1, 1. Fails unless that makes exactly `count` numbers. */
static bool expand_counts(const char *text, uint32_t *slots, size_t count)
{
    size_t filled = 0;
    while (text && *text) {
        char *end;
        unsigned long each = strtoul(text, &end, 10), times = 1;
        if (strncmp(end, "(x", 2) == 0) {
            times = strtoul(end + 2, &end, 10);
            if (*end++ != ')')
                return false;
        }
        if (!each || each > RC_MAX_SLOTS || times > count - filled || (*end && *end != ','))
            return false;
        while (times--)
            slots[filled++] = (uint32_t)each;
        text = *end ? end + 1 : end;
    }
    return filled == count;
}

static bool grant_slurm_nodes(rc_hosts *hosts, const rc_host *nodes, size_t count, rc_error *error)
{
    /* In a step on fewer nodes than the job has, the tasks are the step's. The CPUs stay the
     * job's. */
    const char *tasks = variable("SLURM_TASKS_PER_NODE");
    uint32_t *slots = rc_must(calloc(count, sizeof *slots));
    bool ok = expand_counts(tasks, slots, count) ||
              expand_counts(variable("SLURM_JOB_CPUS_PER_NODE"), slots, count) ||
              rc_fail(error, "SLURM_TASKS_PER_NODE is '%.200s', which does not fit its %zu hosts",
                      tasks ? tasks : "", count);
    for (size_t i = 0; ok && i < count; i++)
        ok = grant(hosts, nodes[i].name, slots[i], error);
    free(slots);
    return ok;
}

static bool read_slurm(rc_hosts *hosts, const char *list, rc_error *error)
{
    rc_hosts *named = rc_hosts_new();
    bool ok = rc_hosts_parse(named, list, error);
    size_t count;
    const rc_host *nodes = rc_hosts_all(named, &count);
    ok = ok && grant_slurm_nodes(hosts, nodes, count, error);
    rc_hosts_free(named);
    return ok;
}

/* Takes "HOST SLOTS" off the front of `*words`. */
static bool grant_pair(rc_hosts *hosts, char **words, rc_error *error)
{
    const char *name = entry_next(words);
    const char *count = entry_next(words);
    uint32_t slots;
    if (!count)
        return rc_fail(error, "'%.200s' has no number of slots after it", name ? name : "");
    return entry_parse_slots(count, &slots, error) && grant(hosts, name, slots, error);
}

static bool read_pairs(rc_hosts *hosts, const char *pairs, rc_error *error)
{
    char *copy = rc_must(strdup(pairs));
    bool ok = true;
    for (char *rest = copy; ok && rest[strspn(rest, BLANKS)];)
        ok = grant_pair(hosts, &rest, error);
    free(copy);
    return ok;
}

static bool on_slot_line(char *line, size_t number, void *hosts, rc_error *error)
{
    (void)number;
    return grant(hosts, line, 1, error);
}

static bool read_line_a_slot(rc_hosts *hosts, const char *path, rc_error *error)
{
    return rc_read_lines(path, on_slot_line, hosts, error);
}

/* "HOST SLOTS QUEUE PROCESSORS" */
static bool on_queue_line(char *line, size_t number, void *hosts, rc_error *error)
{
    (void)number;
    return grant_pair(hosts, &line, error);
}

static bool read_line_a_queue(rc_hosts *hosts, const char *path, rc_error *error)
{
    return rc_read_lines(path, on_queue_line, hosts, error);
}

/* Slurm is first because its wrappers for other systems set their variables too. */
static const struct source {
    const char *system, *variable;
    bool (*read)(rc_hosts *hosts, const char *value, rc_error *error);
} sources[] = {
    {"Slurm", "SLURM_JOB_NODELIST", read_slurm}, {"PBS", "PBS_NODEFILE", read_line_a_slot},
    {"LSF", "LSB_MCPU_HOSTS", read_pairs},       {"LSF", "LSB_DJOB_HOSTFILE", read_line_a_slot},
    {"SGE", "PE_HOSTFILE", read_line_a_queue},   {NULL, NULL, NULL},
};

bool rc_hosts_read_allocation(rc_hosts *hosts, const char **system, rc_error *error)
{
    const struct source *source = sources;
    while (source->system && !variable(source->variable))
        source++;
    *system = source->system;
    if (!source->system)
        return true;

    rc_error why;
    size_t count;
    if (!source->read(hosts, variable(source->variable), &why))
        return rc_fail(error, "%s: %s", source->variable, why.text);
    rc_hosts_all(hosts, &count);
    return count || rc_fail(error, "%s names no host", source->variable);
}
