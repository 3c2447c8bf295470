#include "environment.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These lists hold beginnings of entries, so a whole name ends with '='. docs/jobs.md has them. */

/* clang-format off */
static const char *const of_a_launcher[] = {
    "PMI_", "PMIX_", "OMPI_COMM_WORLD_", "OMPI_APP_CTX_NUM_PROCS=", "OMPI_MCA_ess=",
    "OMPI_MCA_ess_base_", "OMPI_MCA_orte_hnp_uri=", "OMPI_MCA_orte_local_daemon_uri=", NULL};

static const char *const of_a_login[] = {
    "HOSTNAME=", "HOST=", "USER=", "LOGNAME=", "MAIL=", "SSH_", "TMPDIR=", "TMP=", "TEMP=",
    "DISPLAY=", "XAUTHORITY=", "XDG_RUNTIME_DIR=", "XDG_SESSION_", "DBUS_SESSION_BUS_ADDRESS=",
    "KRB5CCNAME=", "OLDPWD=", "SHLVL=", "_=",
    "SLURMD_", "SLURM_NODEID=", "SLURM_PROCID=", "SLURM_LOCALID=", "SLURM_GTIDS=",
    "SLURM_TASK_PID=", "SLURM_CPUS_ON_NODE=", "SLURM_GPUS_ON_NODE=", "SLURM_JOB_GPUS=",
    "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_TOPOLOGY_ADDR", "SLURM_STEP",
    "PBS_NODENUM=", "PBS_TASKNUM=", "PBS_VNODENUM=", NULL};

static const char *const of_a_batch_job[] = {
    "SLURM_JOB_ID=", "PBS_JOBID=", "LSB_JOBID=", "PE_HOSTFILE=", NULL};

static const char *const of_gpus[] = {
    "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=",
    "ZE_AFFINITY_MASK=", NULL};

static const char *const user_settings[] = {"PMIX_MCA_", "PMIX_INSTALL_PREFIX=", NULL};
/* clang-format on */

static bool is_listed(const char *entry, const char *const *beginnings)
{
    for (; *beginnings; beginnings++)
        if (!strncmp(entry, *beginnings, strlen(*beginnings)))
            return true;
    return false;
}

static size_t length(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

void env_add(struct env *env, const char *format, ...)
{
    char *entry;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&entry, format, args);
    va_end(args);
    env->list = rc_must(reallocarray(env->list, env->count + 2, sizeof *env->list));
    env->list[env->count++] = rc_must(size < 0 ? NULL : entry);
    env->list[env->count] = NULL;
}

void env_free(struct env *env)
{
    for (size_t i = 0; i < env->count; i++)
        free(env->list[i]);
    free(env->list);
    *env = (struct env){0};
}

const char *env_get(char *const *list, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = length(list); i--;)
        if (!strncmp(list[i], name, size) && list[i][size] == '=')
            return list[i] + size + 1;
    return NULL;
}

char **env_inheritable(char *const *list)
{
    char **kept = rc_must(calloc(length(list) + 1, sizeof *kept));
    for (size_t count = 0; list && *list; list++)
        if (!is_listed(*list, of_a_launcher) || is_listed(*list, user_settings))
            kept[count++] = *list;
    return kept;
}

char **env_portable(char *const *list)
{
    char **kept = env_inheritable(list);
    /* Outside a batch job it was the user who chose the GPUs, and for every node. */
    bool batch = false;
    for (char **entry = kept; *entry; entry++)
        batch |= is_listed(*entry, of_a_batch_job);
    size_t count = 0;
    for (char **entry = kept; *entry; entry++)
        if (!is_listed(*entry, of_a_login) && !(batch && is_listed(*entry, of_gpus)))
            kept[count++] = *entry;
    kept[count] = NULL;
    return kept;
}

struct candidate {
    char *entry;
    size_t name_size;
    size_t order;
};

static int by_name(const struct candidate *a, const struct candidate *b)
{
    if (a->name_size != b->name_size)
        return a->name_size < b->name_size ? -1 : 1;
    return memcmp(a->entry, b->entry, a->name_size);
}

static int by_name_and_order(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    int names = by_name(a, b);
    return names ? names : (a->order > b->order) - (a->order < b->order);
}

char **env_merge(char *const *const *layers, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += length(layers[i]);
    struct candidate *all = rc_must(calloc(total + 1, sizeof *all));
    for (size_t i = 0, order = 0; i < count; i++)
        for (char *const *entry = layers[i]; entry && *entry; entry++, order++)
            all[order] = (struct candidate){*entry, strcspn(*entry, "="), order};
    qsort(all, total, sizeof *all, by_name_and_order);

    char **merged = rc_must(calloc(total + 1, sizeof *merged));
    for (size_t i = 0, kept = 0; i < total; i++)
        if (i + 1 == total || by_name(&all[i], &all[i + 1]))
            merged[kept++] = all[i].entry;
    free(all);
    return merged;
}
