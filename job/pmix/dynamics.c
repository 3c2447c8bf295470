/* MPI's dynamic processes through PMIx: publishing and looking up names, and spawning. */
#include "server.h"

#include "../loop.h"
#include "../node/news.h"

#include <sys/param.h>

/* ---- Names ----------------------------------------------------------------------------------- */

/* Each call is about one name, as all of MPI's are. The name is in the head. */
static const char *name_of(const struct upcall *call)
{
    rc_reader reader = rc_read(rc_buf_bytes(&call->head));
    return rc_get_string(&reader);
}

static void on_published(bool ok, rc_bytes answer, void *call)
{
    (void)answer;
    upcall_finish(call, ok ? PMIX_SUCCESS : PMIX_ERR_DUPLICATE_KEY);
}

static void run_publish(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank)
        ask_publish(rank->crew, name_of(call), rc_buf_bytes(&call->body), call->flag, on_published,
                    call);
    else
        upcall_finish(call, PMIX_ERR_UNREACH);
}

/* The one entry that is not a directive, or NULL. */
static const pmix_info_t *find_published(const pmix_info_t *info, size_t count)
{
    const pmix_info_t *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!strncmp(info[i].key, "pmix.", strlen("pmix.")))
            continue;
        if (found)
            return NULL;
        found = &info[i];
    }
    return found;
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t *info, size_t count,
                                pmix_op_cbfunc_t done, void *arg)
{
    const pmix_info_t *item = find_published(info, count);
    if (!item || (item->value.type != PMIX_STRING && item->value.type != PMIX_BYTE_OBJECT))
        return PMIX_ERR_NOT_SUPPORTED;
    const pmix_value_t *value = &item->value, *life = info_find(info, count, PMIX_PERSISTENCE);
    struct upcall *call = upcall_new(run_publish, proc, arg);
    call->done.op = done;
    call->flag = life && life->data.persist == PMIX_PERSIST_FIRST_READ;
    rc_put_string(&call->head, item->key);
    rc_put_u32(&call->body, call->world);
    rc_put_u32(&call->body, call->rank);
    rc_put_u8(&call->body, value->type == PMIX_STRING);
    if (value->type == PMIX_STRING)
        rc_put_string(&call->body, value->data.string);
    else
        rc_put_bytes(&call->body, (rc_bytes){(uint8_t *)value->data.bo.bytes, value->data.bo.size});
    return upcall_post(call);
}

static void on_looked_up(bool ok, rc_bytes answer, void *arg)
{
    struct upcall *call = arg;
    rc_reader reader = rc_read(answer);
    uint32_t world = rc_get_u32(&reader);
    pmix_pdata_t found = {.proc = space_proc(call->nonce, world, rc_get_u32(&reader))};
    snprintf(found.key, sizeof found.key, "%s", name_of(call));
    if (rc_get_u8(&reader)) {
        found.value = (pmix_value_t){PMIX_STRING, {.string = (char *)rc_get_string(&reader)}};
    } else {
        rc_bytes bytes = rc_get_bytes(&reader);
        found.value = (pmix_value_t){PMIX_BYTE_OBJECT, {.bo = {(char *)bytes.data, bytes.size}}};
    }
    if (ok && !reader.failed)
        call->done.lookup(PMIX_SUCCESS, &found, 1, call->done_arg);
    else
        call->done.lookup(PMIX_ERR_NOT_FOUND, NULL, 0, call->done_arg);
    upcall_free(call);
}

static void run_lookup(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank)
        ask_lookup(rank->crew, name_of(call), call->number, on_looked_up, call);
    else
        on_looked_up(false, (rc_bytes){0}, call);
}

static uint32_t patience_ms(const pmix_info_t *info, size_t count)
{
    const pmix_value_t *wait = info_find(info, count, PMIX_WAIT);
    const pmix_value_t *seconds = info_find(info, count, PMIX_TIMEOUT);
    if (!wait || (wait->type == PMIX_BOOL && !wait->data.flag))
        return 0;
    if (!seconds || seconds->data.integer <= 0)
        return WAIT_FOR_EVER;
    return (uint32_t)MIN((uint64_t)seconds->data.integer * 1000, WAIT_FOR_EVER);
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t *info,
                               size_t count, pmix_lookup_cbfunc_t done, void *arg)
{
    if (!keys || !keys[0] || keys[1])
        return PMIX_ERR_NOT_SUPPORTED;
    struct upcall *call = upcall_new(run_lookup, proc, arg);
    call->done.lookup = done;
    call->number = patience_ms(info, count);
    rc_put_string(&call->head, keys[0]);
    return upcall_post(call);
}

static void on_unpublished(bool ok, rc_bytes answer, void *call)
{
    (void)answer;
    upcall_finish(call, ok ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND);
}

static void run_unpublish(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank)
        ask_unpublish(rank->crew, name_of(call), on_unpublished, call);
    else
        upcall_finish(call, PMIX_ERR_UNREACH);
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t *info,
                                  size_t count, pmix_op_cbfunc_t done, void *arg)
{
    (void)info, (void)count;
    if (!keys || !keys[0] || keys[1])
        return PMIX_ERR_NOT_SUPPORTED;
    struct upcall *call = upcall_new(run_unpublish, proc, arg);
    call->done.op = done;
    rc_put_string(&call->head, keys[0]);
    return upcall_post(call);
}

/* ---- Spawning -------------------------------------------------------------------------------- */

static void on_spawned(bool ok, rc_bytes plan_bytes, void *arg)
{
    struct upcall *call = arg;
    rc_reader reader = rc_read(plan_bytes);
    uint32_t world = rc_get_u32(&reader);
    pmix_proc_t proc = space_proc(call->nonce, world, 0);
    ok = ok && (space_find(call->server, world) || space_add(call->server, plan_bytes, NULL));
    call->done.spawn(ok ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, proc.nspace,
                     call->done_arg);
    upcall_free(call);
}

static void run_spawn(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank)
        ask_spawn(rank, &call->spawn, on_spawned, call);
    else
        on_spawned(false, (rc_bytes){0}, call);
}

static const char *app_string(const pmix_app_t *app, const pmix_info_t *info, size_t count,
                              const char *key)
{
    const char *own = info_string(app->info, app->ninfo, key);
    return own ? own : info_string(info, count, key);
}

static void copy_app(struct spawn_app *copy, const pmix_app_t *app, const pmix_info_t *info,
                     size_t count)
{
    env_add(&copy->argv, "%s", app->cmd ? app->cmd : "");
    for (size_t i = 1; app->argv && app->argv[0] && app->argv[i]; i++)
        env_add(&copy->argv, "%s", app->argv[i]);
    for (size_t i = 0; app->env && app->env[i]; i++)
        env_add(&copy->env, "%s", app->env[i]);
    const char *directory = app_string(app, info, count, PMIX_WDIR);
    spawn_set(&copy->directory, directory ? directory : app->cwd);
    spawn_set(&copy->hosts, app_string(app, info, count, PMIX_HOST));
    copy->ranks = (uint32_t)MAX(app->maxprocs, 0);
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t *info, size_t count,
                              const pmix_app_t *apps, size_t app_count, pmix_spawn_cbfunc_t done,
                              void *arg)
{
    /* The overlay cannot grow, and files are not staged for a spawn. */
    static const char *const refused[] = {PMIX_ADD_HOST, PMIX_ADD_HOSTFILE, PMIX_HOSTFILE,
                                          PMIX_PRELOAD_FILES};
    for (size_t i = 0; i < app_count; i++)
        for (size_t j = 0; j < COUNT(refused); j++)
            if (app_string(&apps[i], info, count, refused[j]))
                return PMIX_ERR_NOT_SUPPORTED;
    struct upcall *call = upcall_new(run_spawn, proc, arg);
    call->done.spawn = done;
    for (size_t i = 0; i < app_count; i++)
        copy_app(spawn_add_app(&call->spawn), &apps[i], info, count);
    return upcall_post(call);
}

void serve_dynamics(pmix_server_module_t *module)
{
    module->publish = on_publish;
    module->lookup = on_lookup;
    module->unpublish = on_unpublish;
    module->spawn = on_spawn;
}
