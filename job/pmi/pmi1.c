#include "pmi1.h"

#include "../loop.h"
#include "mapping.h"
#include "spawn.h"
#include "store.h"

#include <stdarg.h>
#include <string.h>

#define MAX_NAME 256
#define MAX_KEY 64
#define MAX_FIELDS 8
#define CHART_KEY "PMI_hwloc_xmlfile"

struct client {
    uint32_t local, app;
    rc_buf line;
    bool at_barrier, awaits_chart;
    const char *awaited; /* the name of the reply that pmi1_answer() owes, or NULL */
    struct spawn spawn;
    bool in_spawn; /* between "mcmd=spawn" and "endcmd" */
};

struct pmi1 {
    struct pmi1_host host;
    char *world;
    const struct map *map;
    struct client *clients;
    uint32_t count, at_barrier;
    struct store store;
    rc_buf puts; /* since the last barrier */
    bool chart_asked, chart_answered;
};

/* A line such as "cmd=get kvsname=w key=k", cut up in place. */
struct call {
    struct pmi1 *pmi;
    struct client *client;
    char *fields[MAX_FIELDS + 1];
};

RC_PRINTF(3) static void reply(struct pmi1 *pmi, struct client *client, const char *format, ...)
{
    char line[2 * PMI1_MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    pmi->host.reply(client->local, line, pmi->host.arg);
}

static const char *field(const struct call *call, const char *name)
{
    const char *value = env_get(call->fields, name);
    return value ? value : "";
}

static void step(const struct call *call, enum pmi1_step taken)
{
    call->pmi->host.step(call->client->local, taken, call->pmi->host.arg);
}

static void do_init(const struct call *call)
{
    bool known = !strcmp(field(call, "pmi_version"), "1");
    if (known)
        step(call, PMI1_JOINED);
    reply(call->pmi, call->client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d\n",
          known ? 0 : -1);
}

static void do_get_maxes(const struct call *call)
{
    reply(call->pmi, call->client, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0\n",
          MAX_NAME, MAX_KEY, PMI1_MAX_VALUE);
}

static void do_get_appnum(const struct call *call)
{
    reply(call->pmi, call->client, "cmd=appnum appnum=%u rc=0\n", call->client->app);
}

static void do_get_my_kvsname(const struct call *call)
{
    reply(call->pmi, call->client, "cmd=my_kvsname kvsname=%s rc=0\n", call->pmi->world);
}

static void do_get_universe_size(const struct call *call)
{
    reply(call->pmi, call->client, "cmd=universe_size size=%u rc=0\n", call->pmi->map->universe);
}

static void do_put(const struct call *call)
{
    struct pmi1 *pmi = call->pmi;
    const char *key = field(call, "key"), *value = field(call, "value");
    if (!*key || strlen(key) > MAX_KEY || strlen(value) > PMI1_MAX_VALUE ||
        pmi->puts.size > RC_MAX_MESSAGE) {
        reply(pmi, call->client, "cmd=put_result rc=-1 msg=out_of_bounds\n");
        return;
    }
    store_put(&pmi->store, key, value);
    rc_put_string(&pmi->puts, key);
    rc_put_string(&pmi->puts, value);
    reply(pmi, call->client, "cmd=put_result rc=0 msg=success\n");
}

static void reply_with_value(struct pmi1 *pmi, struct client *client, const char *key)
{
    const char *value = store_get(&pmi->store, key);
    if (value)
        reply(pmi, client, "cmd=get_result rc=0 msg=success value=%s\n", value);
    else
        reply(pmi, client, "cmd=get_result rc=-1 msg=key_not_found value=unknown\n");
}

static void await_chart(struct pmi1 *pmi, struct client *client)
{
    client->awaits_chart = true;
    if (pmi->chart_asked)
        return;
    pmi->chart_asked = true;
    pmi->host.chart(pmi->host.arg);
}

void pmi1_chart(struct pmi1 *pmi, const char *path)
{
    pmi->chart_answered = true;
    if (path)
        store_put(&pmi->store, CHART_KEY, path);
    for (struct client *client = pmi->clients; client < pmi->clients + pmi->count; client++)
        if (client->awaits_chart)
            reply_with_value(pmi, client, CHART_KEY);
}

static void do_get(const struct call *call)
{
    struct pmi1 *pmi = call->pmi;
    const char *key = field(call, "key");
    if (!strcmp(key, "PMI_process_mapping") && !store_get(&pmi->store, key)) {
        char *mapping = mapping_describe(pmi->map);
        if (mapping)
            store_put(&pmi->store, key, mapping);
        free(mapping);
    }
    if (!strcmp(key, CHART_KEY) && !pmi->chart_answered)
        await_chart(pmi, call->client);
    else
        reply_with_value(pmi, call->client, key);
}

static void do_barrier_in(const struct call *call)
{
    struct pmi1 *pmi = call->pmi;
    if (call->client->at_barrier || *field(call, "group")) {
        reply(pmi, call->client, "cmd=barrier_out rc=-1 msg=not_supported\n");
        return;
    }
    call->client->at_barrier = true;
    step(call, PMI1_AT_BARRIER);
    if (++pmi->at_barrier < pmi->count)
        return;
    rc_buf puts = pmi->puts;
    pmi->puts = (rc_buf){0};
    pmi->host.exchange(rc_buf_bytes(&puts), pmi->host.arg);
    rc_buf_free(&puts);
}

void pmi1_release(struct pmi1 *pmi, bool ok, rc_bytes gathered)
{
    for (rc_reader parts = rc_read(gathered); parts.left;) {
        rc_get_u32(&parts);
        for (rc_reader puts = rc_read(rc_get_bytes(&parts)); puts.left;) {
            const char *key = rc_get_string(&puts);
            store_put(&pmi->store, key, rc_get_string(&puts));
        }
    }
    pmi->at_barrier = 0;
    for (struct client *client = pmi->clients; client < pmi->clients + pmi->count; client++) {
        client->at_barrier = false;
        reply(pmi, client, "cmd=barrier_out rc=%d\n", ok ? 0 : -1);
    }
}

static void do_finalize(const struct call *call)
{
    step(call, PMI1_FINALIZED);
    reply(call->pmi, call->client, "cmd=finalize_ack rc=0\n");
}

static void do_abort(const struct call *call)
{
    const char *code = field(call, "exitcode");
    const struct pmi1_host *host = &call->pmi->host;
    host->abort(call->client->local, *code ? (int)strtol(code, NULL, 10) : 1, host->arg);
}

static void ask_names(const struct call *call, enum news kind, const char *awaited)
{
    const struct pmi1_host *host = &call->pmi->host;
    call->client->awaited = awaited;
    host->name(call->client->local, kind, field(call, "service"), field(call, "port"), host->arg);
}

static void do_publish_name(const struct call *call)
{
    ask_names(call, NEWS_PUBLISH, "publish_result");
}

static void do_lookup_name(const struct call *call)
{
    ask_names(call, NEWS_LOOKUP, "lookup_result");
}

static void do_unpublish_name(const struct call *call)
{
    ask_names(call, NEWS_UNPUBLISH, "unpublish_result");
}

void pmi1_answer(struct pmi1 *pmi, uint32_t local, bool ok, rc_bytes port)
{
    struct client *client = &pmi->clients[local];
    const char *awaited = client->awaited;
    client->awaited = NULL;
    if (!awaited)
        return;
    if (!ok || port.size > PMI1_MAX_LINE)
        reply(pmi, client, "cmd=%s rc=1 msg=refused\n", awaited);
    else if (!strcmp(awaited, "lookup_result") && port.size)
        reply(pmi, client, "cmd=%s port=%.*s info=ok rc=0\n", awaited, (int)port.size, port.data);
    else
        reply(pmi, client, "cmd=%s info=ok rc=0\n", awaited);
}

static const struct {
    const char *name;
    void (*run)(const struct call *call);
} commands[] = {
    {"init", do_init},
    {"get_maxes", do_get_maxes},
    {"get_appnum", do_get_appnum},
    {"get_my_kvsname", do_get_my_kvsname},
    {"get_universe_size", do_get_universe_size},
    {"put", do_put},
    {"get", do_get},
    {"barrier_in", do_barrier_in},
    {"finalize", do_finalize},
    {"abort", do_abort},
    {"publish_name", do_publish_name},
    {"lookup_name", do_lookup_name},
    {"unpublish_name", do_unpublish_name},
};

/* Spaces part the fields, but a value runs to the end of the line. */
static void split(char *line, char **fields)
{
    for (size_t count = 0; line && count < MAX_FIELDS;) {
        line += strspn(line, " ");
        bool last = !strncmp(line, "value=", strlen("value="));
        fields[count++] = strsep(&line, last ? "" : " ");
    }
}

static bool take_spawn_line(struct pmi1 *pmi, struct client *client, char *line)
{
    const char *name = strsep(&line, "=");
    if (line)
        return spawn_read_line(&client->spawn, name, line);
    client->in_spawn = false;
    if (strcmp(name, "endcmd") != 0 || !client->spawn.total)
        return false;
    if (client->spawn.app_count >= client->spawn.total) {
        client->awaited = "spawn_result";
        pmi->host.spawn(client->local, &client->spawn, pmi->host.arg);
        spawn_free(&client->spawn);
    }
    return true;
}

static bool take_line(struct pmi1 *pmi, struct client *client, char *line)
{
    if (client->in_spawn)
        return take_spawn_line(pmi, client, line);
    struct call call = {.pmi = pmi, .client = client};
    split(line, call.fields);
    if (!strcmp(field(&call, "mcmd"), "spawn") && client->spawn.app_count < SPAWN_MAX_WORDS) {
        spawn_add_app(&client->spawn);
        client->in_spawn = true;
        return true;
    }
    const char *name = field(&call, "cmd");
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (!strcmp(name, commands[i].name)) {
            commands[i].run(&call);
            return true;
        }
    }
    if (*name)
        reply(pmi, client, "cmd=%.64s_result rc=-1 msg=unknown_command\n", name);
    return *name;
}

bool pmi1_feed(struct pmi1 *pmi, uint32_t local, rc_bytes bytes)
{
    struct client *client = &pmi->clients[local];
    for (rc_reader reader = rc_read(bytes); reader.left;) {
        const uint8_t *newline = memchr(reader.at, '\n', reader.left);
        size_t size = newline ? (size_t)(newline + 1 - reader.at) : reader.left;
        if (client->line.size + size > PMI1_MAX_LINE)
            return false;
        rc_put_raw(&client->line, rc_get_raw(&reader, size).data, size);
        if (!newline)
            break;
        client->line.data[client->line.size - 1] = '\0';
        client->line.size = 0;
        if (!take_line(pmi, client, (char *)client->line.data))
            return false;
    }
    return true;
}

struct pmi1 *pmi1_new(const struct pmi1_host *host, const char *world, const struct map *map,
                      uint32_t node, char *const *inheritance)
{
    struct pmi1 *pmi = rc_must(malloc(sizeof *pmi));
    *pmi = (struct pmi1){.host = *host, .map = map, .count = map->local_sizes[node]};
    pmi->world = rc_must(strdup(world));
    pmi->clients = rc_must(calloc(pmi->count, sizeof *pmi->clients));
    for (const struct place *place = map->ranks; place < map->ranks + map->size; place++)
        if (place->node == node)
            pmi->clients[place->local_rank] =
                (struct client){.local = place->local_rank, .app = place->app};
    for (; inheritance && *inheritance; inheritance++) {
        char *value = rc_must(strdup(*inheritance)), *key = strsep(&value, "=");
        store_put(&pmi->store, key, value ? value : "");
        free(key);
    }
    return pmi;
}

void pmi1_free(struct pmi1 *pmi)
{
    if (!pmi)
        return;
    for (uint32_t i = 0; i < pmi->count; i++) {
        rc_buf_free(&pmi->clients[i].line);
        spawn_free(&pmi->clients[i].spawn);
    }
    store_free(&pmi->store);
    rc_buf_free(&pmi->puts);
    free(pmi->clients);
    free(pmi->world);
    free(pmi);
}
