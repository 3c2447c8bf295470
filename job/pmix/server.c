/* Loads and starts libpmix. */
#include "server.h"

#include "../loop.h"

#include <config.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

#define LIBRARY "libpmix.so.2"
#define LOAD(name) (server->name = (__typeof__(server->name))dlsym(library, "PMIx_" #name))

/* The one that we were built against comes first, wherever it is. */
static bool load(struct pmix_server *server, rc_error *error)
{
    void *library = dlopen(PMIX_LIBDIR "/" LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (library && LOAD(Error_string) && LOAD(Notify_event) && LOAD(server_deregister_nspace) &&
        LOAD(server_dmodex_request) && LOAD(server_init) && LOAD(server_register_client) &&
        LOAD(server_register_nspace) && LOAD(server_setup_fork))
        return true;
    return rc_fail(error, "a rank speaks PMIx, as Open MPI does, and libpmix cannot be loaded: %s",
                   dlerror());
}

/* libpmix reads its settings from the environment, where another launcher may have left its own. */
static void set_variables(void)
{
    setenv("PMIX_MCA_gds", "hash", 1); /* what the ranks were told; the others make files */
    setenv("PMIX_MCA_psec", "native", 1);
    unsetenv("PMIX_SECURITY_MODE");
    unsetenv("PMIX_BFROP_BUFFER_TYPE");
}

static bool initialize(struct pmix_server *server, const struct crew *crew, rc_error *error)
{
    pmix_server_module_t module = {0};
    serve_life(&module);
    serve_exchange(&module);
    serve_dynamics(&module);

    struct infos infos = {0};
    infos_add_string(&infos, PMIX_SERVER_NSPACE, PMIX_SERVER_NAME);
    infos_add(&infos, PMIX_SERVER_RANK,
              (pmix_value_t){PMIX_PROC_RANK, {.rank = rc_self(crew->agent->overlay)}});
    infos_add_string(&infos, PMIX_HOSTNAME, plan_host(crew->plan, crew->node));
    infos_add_flag(&infos, PMIX_HOSTNAME_KEEP_FQDN);
    infos_add_string(&infos, PMIX_SERVER_TMPDIR, crew->directory);
    infos_add_string(&infos, PMIX_SYSTEM_TMPDIR, crew->directory);
    infos_add_flag(&infos, PMIX_SERVER_SHARE_TOPOLOGY); /* or else each rank discovers it anew */

    sigset_t all, before; /* its threads inherit the mask */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    char **ours = environ, **copy = env_inheritable(environ);
    environ = copy;
    set_variables();
    pmix_status_t status = server->server_init(&module, infos.array.array, infos.array.size);
    environ = ours; /* later ranks inherit from it */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(copy);
    infos_free(&infos);
    return status == PMIX_SUCCESS ||
           rc_fail(error, "libpmix did not start: %s", server->Error_string(status));
}

/* It tells its port only as part of the variables for a client. */
static bool learn_port(struct pmix_server *server, const struct crew *crew, rc_error *error)
{
    const pmix_proc_t proc = space_proc(crew->plan->nonce, crew->plan->world, crew->ranks->number);
    struct env env = {0};
    server->server_setup_fork(&proc, &env.list);
    while (env.list && env.list[env.count])
        env.count++;
    const char *uri = env_get(env.list, "PMIX_SERVER_URI4"), *prefix = "tcp4://127.0.0.1:";
    const char *address = uri ? strstr(uri, prefix) : NULL;
    uint64_t port = 0;
    if (!address || !rc_parse_number(address + strlen(prefix), 1, UINT16_MAX, &port))
        rc_fail(error, "libpmix does not listen on 127.0.0.1, but at \"%s\"", uri ? uri : "");
    env_free(&env);
    server->port = (uint16_t)port;
    return port;
}

static void on_mail(int fd, short what, void *agent)
{
    (void)fd, (void)what;
    pmix_catch_up(agent);
}

void pmix_catch_up(struct agent *agent)
{
    for (struct upcall *call; agent->pmix && (call = mailbox_take());) {
        call->server = agent->pmix;
        call->run(call);
    }
}

static bool start(struct crew *crew, rc_error *error)
{
    struct agent *agent = crew->agent;
    int bell = mailbox_open();
    if (bell < 0) {
        rc_fail(error, "cannot start PMIx: %s", describe_errno(errno));
        return false;
    }
    agent->pmix = rc_must(calloc(1, sizeof *agent->pmix));
    agent->pmix->agent = agent;
    agent->pmix->mail = watch_new(agent->base, bell, on_mail, agent);
    if (load(agent->pmix, error) && initialize(agent->pmix, crew, error))
        return true;
    pmix_stop(agent);
    return false;
}

uint16_t pmix_prepare(struct crew *crew, rc_error *error)
{
    if (!crew_make_directory(crew, error))
        return 0;
    struct agent *agent = crew->agent;
    bool ok = (agent->pmix || start(crew, error)) &&
              (space_find(agent->pmix, crew->plan->world) ||
               space_add(agent->pmix, rc_buf_bytes(&crew->plan->bytes), error)) &&
              (agent->pmix->port || learn_port(agent->pmix, crew, error));
    return ok ? agent->pmix->port : 0;
}

void pmix_forget(struct crew *crew)
{
    struct agent *agent = crew->agent;
    if (agent->pmix && !agent_find_job(agent, crew->plan->nonce))
        spaces_drop(agent->pmix, crew->plan->nonce);
}

void pmix_stop(struct agent *agent)
{
    if (!agent->pmix)
        return;
    mailbox_close();
    watch_close(&agent->pmix->mail);
    free(agent->pmix);
    agent->pmix = NULL;
}
