#include "survey.h"

#include "hardware.h"
#include "policy.h"

enum detail {
    DETAIL_CORES,   /* how many there are, which needs no hwloc */
    DETAIL_OBJECTS, /* how many of each level */
    DETAIL_CPUS,    /* the whole topology, to show bindings in a dry run */
};

static bool counts_objects(const struct placement *placement)
{
    return placement->rule.per_object || placement->mapping == SPREAD_SPAN ||
           placement->ranking == SPREAD_SPAN;
}

static bool counts_cores(const struct request *request, const struct app *app)
{
    const struct placement *placement = policy_of(request);
    uint32_t count = app_share_count(request, app);
    bool needs_slots = !app_per_node(request, app) && !placement->slots_per_node &&
                       !placement->rank_nodes && !(count == 1 && app->ranks);
    if (needs_slots && placement->rule.width > 1)
        return true;
    for (uint32_t i = 0; (needs_slots || placement->no_oversubscribe) && i < count; i++)
        if (!app_share(request, app, i).slots)
            return true;
    return false;
}

/* A dry run logs in to show bindings only if some were asked for. */
static bool shows_bindings(const struct request *request)
{
    enum bind_when when = policy_of(request)->rule.when;
    bool alone = request->node_count == 1 && request->nodes[0].daemon == RC_ROOT;
    return request->dry_run && when != BIND_NEVER && (when != BIND_IF_FULL || alone);
}

bool place_needs_survey(const struct request *request)
{
    bool needed = counts_objects(policy_of(request)) || shows_bindings(request);
    for (uint32_t i = 0; !needed && i < request->app_count; i++)
        needed = counts_cores(request, &request->apps[i]);
    return needed;
}

void place_ask(const struct request *request, rc_buf *question)
{
    enum detail detail = counts_objects(policy_of(request)) ? DETAIL_OBJECTS : DETAIL_CORES;
    rc_put_u8(question, (uint8_t)(request->dry_run ? DETAIL_CPUS : detail));
}

void place_answer(rc_bytes question, rc_buf *answer)
{
    rc_reader reader = rc_read(question);
    enum detail detail = rc_get_u8(&reader);
    struct topology topology = {0};
    rc_error error;
    bool ok = detail == DETAIL_CORES ? hardware_count(&topology, &error)
                                     : hardware_load(&topology, &error);
    rc_put_string(answer, ok ? "" : error.text);
    if (ok)
        topology_pack(&topology, detail == DETAIL_CPUS, answer);
    topology_clear(&topology);
}

bool survey_read(const struct request *request, const rc_bytes *answers, uint32_t node,
                 struct topology *topology, rc_error *error)
{
    const char *host = request->nodes[node].host.name;
    rc_reader reader = rc_read(answers[node]);
    const char *failure = rc_get_string(&reader);
    if (*failure)
        return rc_fail(error, "%s: %s", host, failure);
    return topology_unpack(topology, &reader) ||
           rc_fail(error, "%s did not say what hardware it has", host);
}
