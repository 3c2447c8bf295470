#include "spawn.h"

#include "../plan.h"

#include <stdlib.h>
#include <string.h>

struct spawn_app *spawn_add_app(struct spawn *spawn)
{
    spawn->apps = rc_must(reallocarray(spawn->apps, spawn->app_count + 1, sizeof *spawn->apps));
    spawn->apps[spawn->app_count] = (struct spawn_app){0};
    return &spawn->apps[spawn->app_count++];
}

void spawn_set(char **field, const char *value)
{
    free(*field);
    *field = value && *value ? rc_must(strdup(value)) : NULL;
}

void spawn_free(struct spawn *spawn)
{
    for (uint32_t i = 0; i < spawn->app_count; i++) {
        env_free(&spawn->apps[i].argv);
        env_free(&spawn->apps[i].env);
        free(spawn->apps[i].directory);
        free(spawn->apps[i].hosts);
    }
    free(spawn->apps);
    env_free(&spawn->inheritance);
    free(spawn->key);
    *spawn = (struct spawn){0};
}

static bool begins(const char *name, const char *beginning)
{
    return !strncmp(name, beginning, strlen(beginning));
}

static bool read_count(const char *value, uint32_t *count)
{
    uint64_t number = 0;
    bool ok = rc_parse_number(value, 1, JOB_MAX_RANKS, &number);
    *count = (uint32_t)number;
    return ok;
}

bool spawn_read_line(struct spawn *spawn, const char *name, const char *value)
{
    struct spawn_app *app = &spawn->apps[spawn->app_count - 1];
    const char *key = spawn->key ? spawn->key : "";
    if (++spawn->words > SPAWN_MAX_WORDS)
        return false;
    if (!strcmp(name, "nprocs"))
        return read_count(value, &app->ranks);
    if (!strcmp(name, "totspawns"))
        return read_count(value, &spawn->total);
    if (!strcmp(name, "execname") || (begins(name, "arg") && strcmp(name, "argcnt") != 0))
        env_add(&app->argv, "%s", value);
    else if (begins(name, "preput_key_") || begins(name, "info_key_"))
        spawn_set(&spawn->key, value);
    else if (begins(name, "preput_val_"))
        env_add(&spawn->inheritance, "%s=%s", key, value);
    else if (begins(name, "info_val_") && !strcmp(key, "wdir"))
        spawn_set(&app->directory, value);
    else if (begins(name, "info_val_") && (!strcmp(key, "host") || !strcmp(key, "hosts")))
        spawn_set(&app->hosts, value);
    return true;
}

void spawn_pack(const struct spawn *spawn, uint32_t rank, rc_buf *buf)
{
    struct app *apps = rc_must(calloc(spawn->app_count + 1, sizeof *apps));
    for (uint32_t i = 0; i < spawn->app_count; i++)
        apps[i] = (struct app){.argv = spawn->apps[i].argv.list,
                               .env = spawn->apps[i].env.list,
                               .directory = spawn->apps[i].directory,
                               .ranks = spawn->apps[i].ranks};
    rc_put_u32(buf, rank);
    apps_pack(apps, spawn->app_count, buf);
    for (uint32_t i = 0; i < spawn->app_count; i++)
        rc_put_string(buf, spawn->apps[i].hosts);
    rc_put_strings(buf, spawn->inheritance.list);
    free(apps);
}
