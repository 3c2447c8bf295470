#include "host.h"

#include "../loop.h"
#include "../node/news.h"
#include "gate.h"

#include <errno.h>

static void on_connection(int listener, short what, void *arg)
{
    (void)what;
    struct crew *crew = arg;
    rc_error error;
    int connection = gate_accept(listener, &error);
    if (connection < 0 && errno == EAGAIN)
        return;
    if (connection >= 0 && !crew->keeper) { /* too late: nobody would remove its files */
        close(connection);
        return;
    }
    uint16_t port = connection < 0 ? 0 : pmix_prepare(crew, &error);
    if (port && gate_hand_over(connection, port, &error))
        return;
    tell_trouble(crew, "%s", error.text);
    event_del(crew->gate);
    /* Ranks that were turned away might go on as jobs of one rank each. */
    crew_end(crew, 0);
    if (connection >= 0 && !port)
        close(connection);
}

bool pmix_open(struct crew *crew, rc_error *error)
{
    int listener = gate_listen(&crew->gate_port);
    if (listener >= 0)
        crew->gate = watch_new(crew->agent->base, listener, on_connection, crew);
    /* With no loopback other jobs can still run, and Open MPI says that it cannot reach port 0. */
    return listener >= 0 || errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT ||
           rc_fail(error, "cannot listen for PMIx: %s", describe_errno(errno));
}

void pmix_add_variables(const struct brief *brief, uint32_t local, struct env *env)
{
    static const char *const versions[] = {"2", "21", "3", "4", "41"};
    const struct plan *plan = brief->plan;
    char world[WORLD_NAME_SIZE];
    plan_world_name(plan, plan->world, world);
    env_add(env, "PMIX_NAMESPACE=%s", world);
    env_add(env, "PMIX_RANK=%u", brief->ranks[local]);
    env_add(env, "PMIX_HOSTNAME=%s", plan_host(plan, brief->node));
    for (size_t i = 0; i < COUNT(versions); i++)
        env_add(env, "PMIX_SERVER_URI%s=" PMIX_SERVER_NAME ".%u;tcp4://127.0.0.1:%u", versions[i],
                plan->request.nodes[brief->node].daemon, brief->gate_port);
    env_add(env, "PMIX_SECURITY_MODE=native");
    env_add(env, "PMIX_GDS_MODULE=hash");
    env_add(env, "PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC");
}
