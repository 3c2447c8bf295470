/* How PMIx clients get each other's data: all together at a fence, or one by one (direct modex).
 *
 * A fence of one whole world is an allgather of its group. Any other, and a connect, meets at the
 * root, since no group exists for it. */
#include "server.h"

#include "../node/news.h"

/* ---- Learning of other worlds ---------------------------------------------------------------- */

/* An upcall that needs a world which libpmix does not know yet runs again once it does. */
static void on_described(bool ok, rc_bytes plan, void *arg)
{
    struct upcall *call = arg;
    if (ok && !space_find(call->server, call->number))
        ok = space_add(call->server, plan, NULL);
    call->flag = !ok;
    call->run(call);
}

static void learn_of(struct upcall *call, struct crew *crew, uint32_t world)
{
    call->number = world;
    ask_describe(crew, world, on_described, call);
}

static void release(void *arg)
{
    upcall_free(arg);
}

/* The data lies in the body until libpmix has taken it. */
static void finish_with_data(struct upcall *call, pmix_status_t status)
{
    call->done.modex(status, call->body.size ? (const char *)call->body.data : NULL,
                     call->body.size, call->done_arg, release, call);
}

/* ---- Fences and connects --------------------------------------------------------------------- */

static void run_fence(struct upcall *call);

/* libpmix wants the nodes' parts one after the other. */
static void on_met(bool ok, rc_bytes gathered, void *arg)
{
    struct upcall *call = arg;
    pmix_status_t status = ok ? PMIX_SUCCESS : PMIX_ERR_UNREACH;
    if (call->run != run_fence) {
        upcall_finish(call, status);
        return;
    }
    call->body.size = 0;
    for (rc_reader parts = rc_read(gathered); ok && parts.left;) {
        rc_get_u32(&parts);
        rc_bytes part = rc_get_bytes(&parts);
        rc_put_raw(&call->body, part.data, part.size);
    }
    finish_with_data(call, status);
}

/* The head lists who takes part: a world and a rank, or ALL_RANKS, for each. */
static void meet_at_root(struct upcall *call)
{
    struct crew *ours = NULL;
    uint32_t unknown = 0;
    for (rc_reader reader = rc_read(rc_buf_bytes(&call->head)); reader.left;) {
        uint32_t world = rc_get_u32(&reader), rank = rc_get_u32(&reader);
        struct crew *crew = agent_find(call->server->agent, world);
        if (crew && (rank == ALL_RANKS || crew_find(crew, rank)))
            ours = crew;
        if (!space_find(call->server, world))
            unknown = world;
    }
    if (!ours || call->flag)
        on_met(false, (rc_bytes){0}, call);
    else if (unknown)
        learn_of(call, ours, unknown);
    else
        ask_meeting(ours, rc_buf_bytes(&call->head), rc_buf_bytes(&call->body), on_met, call);
}

static void run_fence(struct upcall *call)
{
    struct crew *crew = agent_find(call->server->agent, call->world);
    if (!crew) {
        meet_at_root(call);
        return;
    }
    for (struct rank *rank = crew->ranks; rank < crew->ranks + crew->count; rank++)
        if (!rank->ended)
            rank_came_to_meeting(rank);
    post_allgather(crew->agent->post, crew->group, rc_buf_bytes(&call->body), crew, on_met, call);
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, 2 * sizeof(uint32_t));
}

/* The list is sorted, so that it names the meeting in the same way on every node. */
static struct upcall *meeting_of(void (*run)(struct upcall *call), const pmix_proc_t *procs,
                                 size_t count, void *arg)
{
    bool whole_world = count == 1 && procs->rank == PMIX_RANK_WILDCARD;
    struct upcall *call = upcall_new(run, whole_world ? procs : NULL, arg);
    for (size_t i = 0; i < count; i++) {
        uint32_t world = world_from_name(procs[i].nspace, &call->nonce);
        call->flag |= !world;
        rc_put_u32(&call->head, world);
        rc_put_u32(&call->head, procs[i].rank == PMIX_RANK_WILDCARD ? ALL_RANKS : procs[i].rank);
    }
    if (count && !call->head.failed)
        qsort(call->head.data, count, 2 * sizeof(uint32_t), by_bytes);
    return call;
}

static pmix_status_t on_fence(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                              size_t info_count, char *data, size_t size, pmix_modex_cbfunc_t done,
                              void *arg)
{
    (void)info, (void)info_count;
    struct upcall *call = meeting_of(run_fence, procs, count, arg);
    call->done.modex = done;
    rc_put_raw(&call->body, data, size);
    free(data);
    return upcall_post(call);
}

static pmix_status_t on_connect(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                                size_t info_count, pmix_op_cbfunc_t done, void *arg)
{
    (void)info, (void)info_count;
    struct upcall *call = meeting_of(meet_at_root, procs, count, arg);
    call->done.op = done;
    return upcall_post(call);
}

/* ---- Direct modex: the node that asks -------------------------------------------------------- */

static void on_fetched(bool ok, rc_bytes data, void *arg)
{
    struct upcall *call = arg;
    if (!ok && !agent_find(call->server->agent, call->number)) {
        call->run(call); /* the crew that asked for us has ended, and another may still want it */
        return;
    }
    rc_put_raw(&call->body, data.data, data.size);
    finish_with_data(call, ok ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND);
}

static void fetch(struct upcall *call, struct crew *crew, rc_id from)
{
    struct agent *agent = crew->agent;
    if (rc_is_lost(agent->overlay, from)) {
        finish_with_data(call, PMIX_ERR_UNREACH);
        return;
    }
    call->number = crew->plan->world;
    rc_buf order = order_new(ORDER_FETCH, call->world);
    rc_put_u32(&order, post_expect(agent->post, from, crew, on_fetched, call));
    rc_put_u32(&order, call->rank);
    post_send(agent->post, from, TAG_ORDERS, &order);
}

/* libpmix does not say which client asks, so any crew of that job asks for it. */
static void run_modex(struct upcall *call)
{
    struct crew *crew = agent_find_job(call->server->agent, call->nonce);
    const struct plan *plan = space_find(call->server, call->world);
    if (!crew || !call->world || call->flag)
        finish_with_data(call, PMIX_ERR_NOT_FOUND);
    else if (!plan)
        learn_of(call, crew, call->world);
    else if (call->rank < plan->map->size)
        fetch(call, crew, plan->request.nodes[plan->map->ranks[call->rank].node].daemon);
    else /* about the world as a whole, which libpmix now knows */
        finish_with_data(call,
                         call->rank == PMIX_RANK_WILDCARD ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND);
}

static pmix_status_t on_modex(const pmix_proc_t *proc, const pmix_info_t *info, size_t info_count,
                              pmix_modex_cbfunc_t done, void *arg)
{
    (void)info, (void)info_count;
    struct upcall *call = upcall_new(run_modex, proc, arg);
    call->done.modex = done;
    return upcall_post(call);
}

/* ---- Direct modex: the node that has the rank ------------------------------------------------ */

static void run_answer(struct upcall *call)
{
    rc_reader reader = rc_read(rc_buf_bytes(&call->head));
    rc_id to = rc_get_u32(&reader);
    if (!call->server->agent->retiring)
        post_answer(call->server->agent->post, to, rc_get_u32(&reader), call->flag,
                    rc_buf_bytes(&call->body));
    upcall_free(call);
}

static void on_data(pmix_status_t status, char *data, size_t size, void *arg)
{
    struct upcall *call = arg;
    call->flag = status == PMIX_SUCCESS;
    rc_put_raw(&call->body, data, size);
    upcall_post(call);
}

void pmix_serve_fetch(struct agent *agent, struct crew *crew, rc_id from, rc_reader *order)
{
    uint32_t ticket = rc_get_u32(order), rank = rc_get_u32(order);
    if (crew && crew->keeper && pmix_prepare(crew, NULL)) {
        const pmix_proc_t proc = space_proc(crew->plan->nonce, crew->plan->world, rank);
        struct upcall *call = upcall_new(run_answer, NULL, NULL);
        rc_put_u32(&call->head, from);
        rc_put_u32(&call->head, ticket);
        if (agent->pmix->server_dmodex_request(&proc, on_data, call) == PMIX_SUCCESS)
            return;
        upcall_free(call);
    }
    post_answer(agent->post, from, ticket, false, (rc_bytes){0});
}

void serve_exchange(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
    module->disconnect = on_connect;
    module->direct_modex = on_modex;
}
