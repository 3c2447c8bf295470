#include "variables.h"

#include "../keeper/litter.h"
#include "../loop.h"
#include "../pmix/host.h"
#include "../stage/stage.h"
#include "steering.h"

#include <string.h>

#define FIRST_TORCH_PORT 20000 /* below the ports that the kernel hands out */
#define TORCH_PORTS 10000

static const char *first_host(const struct crew *crew)
{
    const struct plan *plan = crew->plan;
    const char *launcher = rc_config_get(rc_settings(crew->agent->overlay), "launcher");
    if (crew->count == plan->map->size || (launcher && !strcmp(launcher, "local")))
        return "localhost";
    return plan_host(plan, plan->map->ranks[0].node);
}

static bool is_oversubscribed(const struct crew *crew)
{
    cpu_set_t cpus;
    return !sched_getaffinity(0, sizeof cpus, &cpus) && crew->count > (uint32_t)CPU_COUNT(&cpus);
}

/* What the user's own settings override. */
static void add_defaults(const struct crew *crew, char *const *user, struct env *env)
{
    env_add(env, "MPIR_CVAR_PMI_VERSION=1"); /* MPICH 5 will not choose between PMI-1 and PMIx */
    env_add(env, "OMPI_MCA_schizo=ompi"); /* or Open MPI 4 takes each rank for a job of its own */
    /* It sends its help messages to PMIx only if it has a daemon's address, which it never dials.
     */
    env_add(env, "OMPI_MCA_orte_local_daemon_uri=0.0;tcp://127.0.0.1:0");
    if (is_oversubscribed(crew)) /* waiting ranks then yield their CPU */
        env_add(env, "OMPI_MCA_mpi_oversubscribe=1");
    steering_add(crew, user, env);
    if (crew->plan->request.torch_env) {
        env_add(env, "MASTER_ADDR=%s", first_host(crew));
        env_add(env, "MASTER_PORT=%u",
                FIRST_TORCH_PORT + (unsigned)(crew->plan->nonce % TORCH_PORTS));
    }
}

static void add_identity(const struct rank *rank, struct env *env)
{
    const struct crew *crew = rank->crew;
    const struct plan *plan = crew->plan;
    const struct {
        uint32_t value;
        const char *torch, *others[3];
    } facts[] = {
        {rank->number, "RANK", {"ROLLCALL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}},
        {plan->map->size, "WORLD_SIZE", {"ROLLCALL_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}},
        {rank_local(rank),
         "LOCAL_RANK",
         {"ROLLCALL_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}},
        {crew->count,
         "LOCAL_WORLD_SIZE",
         {"ROLLCALL_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}},
    };
    for (size_t i = 0; i < COUNT(facts); i++) {
        for (size_t j = 0; j < COUNT(facts[i].others); j++)
            env_add(env, "%s=%u", facts[i].others[j], facts[i].value);
        if (plan->request.torch_env)
            env_add(env, "%s=%u", facts[i].torch, facts[i].value);
    }
    env_add(env, "OMPI_COMM_WORLD_NODE_RANK=%u", rank_local(rank));
    env_add(env, "OMPI_UNIVERSE_SIZE=%u", plan->map->universe);
    env_add(env, "PMI_FD=%d", PMI_DESCRIPTOR);
    if (plan->parent)
        env_add(env, "PMI_SPAWNED=1");
}

char **variables_for(const struct rank *rank, const char *directory, struct env *own)
{
    struct crew *crew = rank->crew;
    const struct plan *plan = crew->plan;
    const struct app *app = &plan->request.apps[plan->map->ranks[rank->number].app];
    if (plan->request.nodes[crew->node].host.user && getenv("HOME") && !env_get(app->env, "HOME"))
        env_add(own, "HOME=%s", getenv("HOME")); /* the launcher's is another user's */
    env_add(own, "PWD=%s", directory);
    const struct stage *stage = stage_of_job(crew->agent, plan->nonce);
    if (stage)
        env_add(own, "ROLLCALL_PRELOAD_DIR=%s", stage->files.directory);
    env_add(own, LITTER_VARIABLE "=%s", basename(crew->directory));
    add_identity(rank, own);
    pmix_add_variables(rank, own);

    char **daemons = env_inheritable(environ);
    char *const *layers[] = {daemons, plan->origin.env, app->env, own->list};
    char **user = env_merge(layers, COUNT(layers));
    if (crew->defaults_of != app) {
        env_free(&crew->defaults);
        add_defaults(crew, user, &crew->defaults);
        crew->defaults_of = app;
    }
    char **all = env_merge((char *const *const[]){crew->defaults.list, user}, 2);
    free(user);
    free(daemons);
    return all;
}
