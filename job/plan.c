#include "plan.h"

#include "environment.h"
#include "loop.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define WORLD_PREFIX "rollcall-"
#define SMALLEST_APP 17
#define SMALLEST_NODE 14

char *origin_resolve(const struct origin *origin, const char *path)
{
    if (*path == '/' || !*origin->directory)
        return rc_format("%s", path);
    return rc_format("%s/%s", origin->directory, path);
}

void apps_pack(const struct app *apps, uint32_t count, rc_buf *buf)
{
    rc_put_u32(buf, count);
    for (const struct app *app = apps; app < apps + count; app++) {
        rc_put_strings(buf, app->argv);
        rc_put_strings(buf, app->env);
        rc_put_string(buf, app->directory);
        rc_put_u32(buf, app->ranks);
    }
}

struct app *apps_unpack(rc_reader *reader, uint32_t *count)
{
    *count = rc_get_count(reader, SMALLEST_APP);
    struct app *apps = rc_must(calloc(*count + 1, sizeof *apps));
    for (struct app *app = apps; app < apps + *count; app++) {
        app->argv = rc_get_strings(reader);
        app->env = rc_get_strings(reader);
        app->directory = rc_get_optional(reader);
        app->ranks = rc_get_u32(reader);
        reader->failed |= !app->argv[0];
    }
    return apps;
}

void apps_free(struct app *apps, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        free(apps[i].argv);
        free(apps[i].env);
        free(apps[i].shares);
    }
    free(apps);
}

void request_pack(const struct request *request, rc_buf *buf)
{
    apps_pack(request->apps, request->app_count, buf);
    rc_put_u32(buf, request->node_count);
    for (uint32_t i = 0; i < request->node_count; i++) {
        rc_put_u32(buf, request->nodes[i].daemon);
        rc_put_string(buf, request->nodes[i].host.name);
        rc_put_string(buf, request->nodes[i].host.user);
    }
    rc_put_u8(buf, request->report_bindings);
    rc_put_u8(buf, request->keep_going);
    rc_put_u8(buf, request->torch_env);
    rc_put_u8(buf, request->tag_output);
    rc_put_u8(buf, request->timestamp_output);
    rc_put_string(buf, request->output_dir);
    rc_put_u32(buf, request->stdin_rank);
    rc_put_u32(buf, request->kill_grace_ms);
}

void request_unpack(rc_reader *reader, struct request *request)
{
    request->apps = apps_unpack(reader, &request->app_count);
    request->node_count = rc_get_count(reader, SMALLEST_NODE);
    request->nodes = rc_must(calloc(request->node_count + 1, sizeof *request->nodes));
    for (uint32_t i = 0; i < request->node_count; i++) {
        request->nodes[i].daemon = rc_get_u32(reader);
        request->nodes[i].host.name = rc_get_string(reader);
        request->nodes[i].host.user = rc_get_optional(reader);
    }
    request->report_bindings = rc_get_u8(reader);
    request->keep_going = rc_get_u8(reader);
    request->torch_env = rc_get_u8(reader);
    request->tag_output = rc_get_u8(reader);
    request->timestamp_output = rc_get_u8(reader);
    request->output_dir = rc_get_optional(reader);
    request->stdin_rank = rc_get_u32(reader);
    request->kill_grace_ms = rc_get_u32(reader);
}

void request_clear(struct request *request)
{
    apps_free(request->apps, request->app_count);
    free(request->nodes);
}

void origin_pack(const struct origin *origin, char *const *env, rc_buf *buf)
{
    rc_put_strings(buf, env);
    rc_put_string(buf, origin->host);
    rc_put_string(buf, origin->directory);
    rc_put_u8(buf, origin->terminal);
    rc_put_u32(buf, origin->rows);
    rc_put_u32(buf, origin->columns);
    rc_put_u8(buf, origin->debugged);
    rc_put_u64(buf, origin->files.rlim_cur);
    rc_put_u64(buf, origin->files.rlim_max);
}

void origin_unpack(rc_reader *reader, struct origin *origin)
{
    origin->env = rc_get_strings(reader);
    origin->host = rc_get_string(reader);
    origin->directory = rc_get_string(reader);
    origin->terminal = rc_get_u8(reader);
    origin->rows = (uint16_t)rc_get_u32(reader);
    origin->columns = (uint16_t)rc_get_u32(reader);
    origin->debugged = rc_get_u8(reader);
    origin->files.rlim_cur = rc_get_u64(reader);
    origin->files.rlim_max = rc_get_u64(reader);
}

void plan_pack(const struct plan *plan, rc_buf *buf)
{
    rc_put_u32(buf, plan->world);
    rc_put_u64(buf, plan->nonce);
    rc_put_u32(buf, plan->parent);
    rc_put_u32(buf, plan->parent_rank);
    rc_put_strings(buf, plan->inheritance);
    request_pack(&plan->request, buf);
    place_pack(plan->map, buf);
    rc_put_strings(buf, plan->avoided_addresses);

    char **copied = plan->request.copy_env ? env_portable(plan->origin.env) : NULL;
    origin_pack(&plan->origin, copied, buf);
    free(copied);
}

static bool is_consistent(const struct plan *plan)
{
    if (!plan->map || plan->map->node_count != plan->request.node_count)
        return false;
    for (uint32_t rank = 0; rank < plan->map->size; rank++)
        if (plan->map->ranks[rank].app >= plan->request.app_count)
            return false;
    return true;
}

struct plan *plan_unpack(rc_bytes bytes)
{
    struct plan *plan = rc_must(calloc(1, sizeof *plan));
    rc_put_raw(&plan->bytes, bytes.data, bytes.size);
    rc_reader reader = rc_read(rc_buf_bytes(&plan->bytes));
    plan->world = rc_get_u32(&reader);
    plan->nonce = rc_get_u64(&reader);
    plan->parent = rc_get_u32(&reader);
    plan->parent_rank = rc_get_u32(&reader);
    plan->inheritance = rc_get_strings(&reader);
    request_unpack(&reader, &plan->request);
    plan->map = place_unpack(&reader);
    plan->avoided_addresses = rc_get_strings(&reader);
    origin_unpack(&reader, &plan->origin);
    if (!reader.failed && is_consistent(plan))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    request_clear(&plan->request);
    place_free(plan->map);
    free(plan->origin.env);
    free(plan->inheritance);
    free(plan->avoided_addresses);
    rc_buf_free(&plan->bytes);
    free(plan);
}

rc_group *nodes_group(rc_overlay *overlay, uint64_t name, const struct request *request,
                      const uint32_t *wanted)
{
    rc_id *members = rc_must(calloc(request->node_count + 1, sizeof *members));
    size_t count = 0;
    for (uint32_t node = 0; node < request->node_count; node++)
        if (!wanted || wanted[node])
            members[count++] = request->nodes[node].daemon;
    qsort(members, count, sizeof *members, compare_u32);
    rc_group *group = rc_group_new(overlay, name, members, count);
    free(members);
    return group;
}

void plan_world_name(const struct plan *plan, uint32_t world, char name[WORLD_NAME_SIZE])
{
    snprintf(name, WORLD_NAME_SIZE, WORLD_PREFIX "%016" PRIx64 "-%" PRIu32, plan->nonce, world);
}

uint32_t world_from_name(const char *name, uint64_t *nonce)
{
    if (strncmp(name, WORLD_PREFIX, strlen(WORLD_PREFIX)) != 0)
        return 0;
    char *end;
    uint64_t world = 0;
    *nonce = strtoull(name + strlen(WORLD_PREFIX), &end, 16);
    return *end == '-' && rc_parse_number(end + 1, 1, UINT32_MAX, &world) ? (uint32_t)world : 0;
}

const char *plan_host(const struct plan *plan, uint32_t node)
{
    const struct node *at = &plan->request.nodes[node];
    return at->daemon == RC_ROOT ? plan->origin.host : at->host.name;
}
