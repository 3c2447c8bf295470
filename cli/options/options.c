/* The steps from a subcommand's arguments to its struct options. */
#include "../commands.h"
#include "parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct app make_app(struct parser *parser, const struct scope *program)
{
    const struct words *common = &parser->job.env, *own = &program->env;
    char **env = pool_zeroes(parser->pool, common->count + own->count + 1, sizeof *env);
    for (size_t i = 0; i < common->count + own->count; i++)
        env[i] = i < common->count ? common->at[i] : own->at[i - common->count];
    return (struct app){
        .argv = program->argv.at,
        .env = env,
        .directory = program->directory ? program->directory : parser->job.directory,
        .ranks = program->ranks,
        .per_node = program->per_node,
    };
}

static bool make_request(struct parser *parser)
{
    struct request *request = &parser->options.request;
    request->apps = pool_zeroes(parser->pool, parser->program_count, sizeof *request->apps);
    for (; request->app_count < parser->program_count; request->app_count++)
        request->apps[request->app_count] = make_app(parser, &parser->programs[request->app_count]);

    request->placement = pool_zeroes(parser->pool, 1, sizeof *request->placement);
    *request->placement = parser->placement;
    request->placement->wrap |= request->placement->slots_per_node != 0;
    return policy_parse(request->placement, parser->map_by, parser->rank_by, parser->bind_to,
                        &parser->error);
}

static bool is_complete(struct parser *parser)
{
    const struct options *options = &parser->options;
    if (parser->command == COMMAND_UP && !options->name)
        return rc_fail(&parser->error, "up needs --name NAME");
    if (parser->command == COMMAND_DOWN && !options->on)
        return rc_fail(&parser->error, "down needs --on NAME");
    if (parser->command == COMMAND_SIGNAL && !options->signal)
        return rc_fail(&parser->error, "there is no signal to send, such as USR2");
    return !options->json || !options->dot ||
           rc_fail(&parser->error, "--json and --dot cannot be combined");
}

static bool is_about_the_launch(const char *setting)
{
    for (size_t i = 0; rc_setting_at(i); i++)
        if (strcmp(setting, rc_setting_at(i)->name) == 0)
            return true;
    return strcmp(setting, "prefix") == 0 || strcmp(setting, "ssh-args") == 0;
}

/* A kept overlay takes the place of the allocation. */
static bool settle_on(struct parser *parser)
{
    const struct options *options = &parser->options;
    for (size_t i = 0; i < options->setting_count; i++)
        if (parser->setting_sources[i] == SOURCE_COMMAND_LINE &&
            is_about_the_launch(options->settings[i].name))
            return rc_fail(&parser->error, "--%s cannot go with --on: give it to `rollcall up`",
                           options->settings[i].name);
    if (!settings_settle(parser) || !make_request(parser))
        return false;
    parser->kept_nodes =
        parser->find_nodes(options->on, &parser->kept_count, parser->find_arg, &parser->error);
    if (!parser->kept_nodes)
        return false;
    rc_hosts *hosts = pool_hosts(parser->pool);
    for (uint32_t i = 0; i < parser->kept_count; i++)
        if (!rc_hosts_add(hosts, &parser->kept_nodes[i].host, &parser->error))
            return false;
    return nodes_choose(parser, hosts, NULL);
}

static bool settle(struct parser *parser)
{
    if (parser->command & COMMANDS_ASKING)
        return true;
    if (parser->options.on)
        return settle_on(parser);
    rc_hosts *allocation = pool_hosts(parser->pool);
    const char *system;
    if (!rc_hosts_read_allocation(allocation, &system, &parser->error))
        return false;
    if (system && strcmp(system, "Slurm") == 0 &&
        setting_source(parser, "launcher") == SOURCE_DEFAULT) {
        parser->origin = "SLURM_JOB_NODELIST";
        setting_set(parser, "launcher", "slurm");
    }
    return settings_settle(parser) && (parser->command != COMMAND_RUN || make_request(parser)) &&
           (parser->command == COMMAND_INFO || nodes_choose(parser, allocation, system));
}

static void options_clear(struct options *options)
{
    rc_config_free(options->config);
    pool_free(options->pool);
}

struct options *options_parse(enum command command, int argc, char **argv, int *status)
{
    return options_parse_on(command, argc, argv, status, NULL, NULL);
}

struct options *options_parse_on(enum command command, int argc, char **argv, int *status,
                                 options_nodes_fn *find_nodes, void *arg)
{
    struct parser parser = {.command = command,
                            .find_nodes = find_nodes,
                            .find_arg = arg,
                            .options.request.copy_env = true};
    parser.pool = &parser.options.pool;
    struct words words = {.at = pool_zeroes(parser.pool, 1, sizeof(char *))};
    for (int i = 1; i < argc; i++)
        words_add(parser.pool, &words, argv[i]);

    *status = 0;
    bool ok =
        (command & COMMANDS_ASKING || settings_load(&parser)) && arguments_read(&parser, words.at);
    if (ok && parser.help) {
        help_print(command, argv[0]);
    } else if (ok && parser.version) {
        version_print(argv[0]);
    } else if (ok && is_complete(&parser) && settle(&parser)) {
        if (parser.options.verbosity)
            choices_print(&parser);
        return memcpy(rc_must(malloc(sizeof parser.options)), &parser.options,
                      sizeof parser.options);
    } else {
        fprintf(stderr, "rollcall: %s\n", parser.error.text);
        *status = EXIT_ROLLCALL;
    }
    options_clear(&parser.options);
    return NULL;
}

void options_free(struct options *options)
{
    if (options)
        options_clear(options);
    free(options);
}
