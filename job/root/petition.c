/* To what a plan carries, this adds what only the root needs. */
#include "petition.h"

#include "../place/pack.h"
#include "../place/policy.h"

#include <stdlib.h>

void node_pack(const struct node *node, rc_buf *buf)
{
    rc_put_u32(buf, node->daemon);
    rc_put_string(buf, node->host.name);
    rc_put_string(buf, node->host.user);
    rc_put_u32(buf, node->host.slots);
    rc_put_u32(buf, node->host.max_slots);
    rc_put_u8(buf, node->host.slots_stated);
}

struct node node_unpack(rc_reader *reader)
{
    struct node node = {.daemon = rc_get_u32(reader)};
    node.host.name = rc_get_string(reader);
    const char *user = rc_get_string(reader);
    node.host.user = *user ? user : NULL;
    node.host.slots = rc_get_u32(reader);
    node.host.max_slots = rc_get_u32(reader);
    node.host.slots_stated = rc_get_u8(reader);
    return node;
}

static uint32_t get_below(rc_reader *reader, uint32_t limit)
{
    uint32_t number = rc_get_u32(reader);
    reader->failed |= number >= limit;
    return number;
}

static void pack_shares(const struct app *app, rc_buf *buf)
{
    rc_put_u32(buf, app->per_node);
    rc_put_u32(buf, app->share_count);
    for (uint32_t i = 0; i < app->share_count; i++) {
        rc_put_u32(buf, app->shares[i].node);
        rc_put_u32(buf, app->shares[i].slots);
    }
}

static void unpack_shares(rc_reader *reader, struct app *app, uint32_t nodes)
{
    app->per_node = rc_get_u32(reader);
    app->share_count = rc_get_count(reader, 2 * sizeof(uint32_t));
    if (app->share_count)
        app->shares = rc_must(calloc(app->share_count, sizeof *app->shares));
    for (uint32_t i = 0; i < app->share_count; i++) {
        app->shares[i].node = get_below(reader, nodes);
        app->shares[i].slots = rc_get_u32(reader);
    }
}

static void pack_placement(const struct placement *placement, rc_buf *buf)
{
    rule_pack(&placement->rule, buf);
    rc_put_u8(buf, (uint8_t)placement->mapping);
    rc_put_u8(buf, (uint8_t)placement->ranking);
    rc_put_u8(buf, placement->oversubscribe);
    rc_put_u8(buf, placement->no_oversubscribe);
    rc_put_u8(buf, placement->wrap);
    rc_put_u32(buf, placement->per_node);
    rc_put_u32(buf, placement->slots_per_node);
    rc_put_string(buf, placement->rank_file);
    rc_put_u32(buf, placement->rank_node_count);
    for (uint32_t rank = 0; rank < placement->rank_node_count; rank++)
        rc_put_u32(buf, placement->rank_nodes[rank]);
}

static struct placement *unpack_placement(rc_reader *reader, uint32_t nodes)
{
    struct placement *placement = rc_must(calloc(1, sizeof *placement));
    rule_unpack(reader, &placement->rule);
    placement->mapping = rc_get_u8(reader);
    placement->ranking = rc_get_u8(reader);
    placement->oversubscribe = rc_get_u8(reader);
    placement->no_oversubscribe = rc_get_u8(reader);
    placement->wrap = rc_get_u8(reader);
    placement->per_node = rc_get_u32(reader);
    placement->slots_per_node = rc_get_u32(reader);
    placement->rank_file = rc_get_optional(reader);
    placement->rank_node_count = rc_get_count(reader, sizeof(uint32_t));
    if (placement->rank_node_count)
        placement->rank_nodes = rc_must(calloc(placement->rank_node_count, sizeof(uint32_t)));
    for (uint32_t rank = 0; rank < placement->rank_node_count; rank++)
        placement->rank_nodes[rank] = get_below(reader, nodes);
    return placement;
}

void petition_pack(const struct request *request, const struct origin *origin, rc_buf *buf)
{
    request_pack(request, buf);
    for (uint32_t i = 0; i < request->node_count; i++)
        node_pack(&request->nodes[i], buf);
    for (uint32_t i = 0; i < request->app_count; i++)
        pack_shares(&request->apps[i], buf);
    pack_placement(policy_of(request), buf);
    rc_put_u8(buf, request->dry_run);
    rc_put_u8(buf, request->syslog);
    rc_put_u8(buf, request->preload_binary);
    rc_put_strings(buf, request->preload_files);
    rc_put_u8(buf, request->copy_env);
    rc_put_u8(buf, request->stacks_on_timeout);
    rc_put_u32(buf, request->timeout_ms);
    origin_pack(origin, origin->env, buf);
}

struct petition *petition_unpack(rc_bytes bytes, uint32_t daemons)
{
    struct petition *petition = rc_must(calloc(1, sizeof *petition));
    struct request *request = &petition->request;
    rc_put_raw(&petition->bytes, bytes.data, bytes.size);
    rc_reader reader = rc_read(rc_buf_bytes(&petition->bytes));
    request_unpack(&reader, request);
    for (uint32_t i = 0; i < request->node_count; i++) {
        request->nodes[i] = node_unpack(&reader);
        reader.failed |= request->nodes[i].daemon >= daemons;
    }
    for (uint32_t i = 0; i < request->app_count; i++)
        unpack_shares(&reader, &request->apps[i], request->node_count);
    request->placement = unpack_placement(&reader, request->node_count);
    request->dry_run = rc_get_u8(&reader);
    request->syslog = rc_get_u8(&reader);
    request->preload_binary = rc_get_u8(&reader);
    petition->preload_files = rc_get_strings(&reader);
    request->preload_files = *petition->preload_files ? petition->preload_files : NULL;
    request->copy_env = rc_get_u8(&reader);
    request->stacks_on_timeout = rc_get_u8(&reader);
    request->timeout_ms = rc_get_u32(&reader);
    origin_unpack(&reader, &petition->origin);
    if (!reader.failed && request->app_count && request->node_count)
        return petition;
    petition_free(petition);
    return NULL;
}

void petition_free(struct petition *petition)
{
    if (!petition)
        return;
    struct request *request = &petition->request;
    free(request->placement->rule.cpu_lists);
    free(request->placement->rank_nodes);
    free(request->placement);
    request_clear(request);
    free(petition->preload_files);
    free(petition->origin.env);
    rc_buf_free(&petition->bytes);
    free(petition);
}
