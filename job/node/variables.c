#include "variables.h"

#include "../keeper/litter.h"
#include "../loop.h"
#include "../pmix/host.h"
#include "steering.h"

#include <string.h>

#define FIRST_TORCH_PORT 20000 /* below the ports that the kernel hands out */
#define TORCH_PORTS 10000

static const char *first_host(const struct brief *brief)
{
    const struct plan *plan = brief->plan;
    const char *launcher = rc_config_get(brief->config, "launcher");
    if (brief->count == plan->map->size || (launcher && !strcmp(launcher, "local")))
        return "localhost";
    return plan_host(plan, plan->map->ranks[0].node);
}

static bool is_oversubscribed(const struct brief *brief)
{
    cpu_set_t cpus;
    return !sched_getaffinity(0, sizeof cpus, &cpus) && brief->count > (uint32_t)CPU_COUNT(&cpus);
}

/* What the user's own settings override. */
static void add_defaults(const struct brief *brief, char *const *user, struct env *env)
{
    env_add(env, "MPIR_CVAR_PMI_VERSION=1"); /* MPICH 5 will not choose between PMI-1 and PMIx */
    env_add(env, "OMPI_MCA_schizo=ompi"); /* or Open MPI 4 takes each rank for a job of its own */
    /* It sends its help messages to PMIx only if it has a daemon's address, which it never dials.
     */
    env_add(env, "OMPI_MCA_orte_local_daemon_uri=0.0;tcp://127.0.0.1:0");
    if (is_oversubscribed(brief)) /* waiting ranks then yield their CPU */
        env_add(env, "OMPI_MCA_mpi_oversubscribe=1");
    steering_add(brief, user, env);
    if (brief->plan->request.torch_env) {
        env_add(env, "MASTER_ADDR=%s", first_host(brief));
        env_add(env, "MASTER_PORT=%u",
                FIRST_TORCH_PORT + (unsigned)(brief->plan->nonce % TORCH_PORTS));
    }
}

static void add_identity(const struct brief *brief, uint32_t local, struct env *env)
{
    const struct plan *plan = brief->plan;
    const struct {
        uint32_t value;
        const char *torch, *others[3];
    } facts[] = {
        {brief->ranks[local], "RANK", {"ROLLCALL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}},
        {plan->map->size, "WORLD_SIZE", {"ROLLCALL_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}},
        {local,
         "LOCAL_RANK",
         {"ROLLCALL_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}},
        {brief->count,
         "LOCAL_WORLD_SIZE",
         {"ROLLCALL_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}},
    };
    for (size_t i = 0; i < COUNT(facts); i++) {
        for (size_t j = 0; j < COUNT(facts[i].others); j++)
            env_add(env, "%s=%u", facts[i].others[j], facts[i].value);
        if (plan->request.torch_env)
            env_add(env, "%s=%u", facts[i].torch, facts[i].value);
    }
    env_add(env, "OMPI_COMM_WORLD_NODE_RANK=%u", local);
    env_add(env, "OMPI_UNIVERSE_SIZE=%u", plan->map->universe);
    env_add(env, "PMI_FD=%d", PMI_DESCRIPTOR);
    if (plan->parent)
        env_add(env, "PMI_SPAWNED=1");
}

char **variables_for(struct brief *brief, uint32_t local, const char *directory, struct env *own)
{
    const struct plan *plan = brief->plan;
    const struct app *app = &plan->request.apps[plan->map->ranks[brief->ranks[local]].app];
    if (plan->request.nodes[brief->node].host.user && getenv("HOME") && !env_get(app->env, "HOME"))
        env_add(own, "HOME=%s", getenv("HOME")); /* the launcher's is another user's */
    env_add(own, "PWD=%s", directory);
    if (brief->stage)
        env_add(own, "ROLLCALL_PRELOAD_DIR=%s", brief->stage);
    env_add(own, LITTER_VARIABLE "=%s", basename(brief->directory));
    add_identity(brief, local, own);
    pmix_add_variables(brief, local, own);

    char **daemons = env_inheritable(environ);
    char *const *layers[] = {daemons, plan->origin.env, app->env, own->list};
    char **user = env_merge(layers, COUNT(layers));
    if (brief->defaults_of != app) {
        env_free(&brief->defaults);
        add_defaults(brief, user, &brief->defaults);
        brief->defaults_of = app;
    }
    char **all = env_merge((char *const *const[]){brief->defaults.list, user}, 2);
    free(user);
    free(daemons);
    return all;
}
