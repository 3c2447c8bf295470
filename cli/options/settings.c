/* Settings: the options that files and ROLLCALL_* variables can give too. Values are kept as text
 * and only those that win are checked, so a bad one can be overridden. */
#include "../suggest.h"
#include "parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_NAME "rollcall.conf"

static struct setting *find(const struct parser *parser, const char *name)
{
    for (size_t i = 0; i < parser->options.setting_count; i++)
        if (strcmp(parser->options.settings[i].name, name) == 0)
            return &parser->options.settings[i];
    return NULL;
}

void setting_set(struct parser *parser, const char *name, const char *value)
{
    struct setting *setting = find(parser, name);
    setting->value = value;
    setting->origin = parser->origin;
    parser->setting_sources[setting - parser->options.settings] = parser->source;
}

const char *setting_value(const struct parser *parser, const char *name)
{
    return find(parser, name)->value;
}

enum source setting_source(const struct parser *parser, const char *name)
{
    return parser->setting_sources[find(parser, name) - parser->options.settings];
}

bool apply_setting(struct parser *parser, const struct option *option, const char *value)
{
    setting_set(parser, option->name, value);
    return true;
}

/* ---- Where they come from -------------------------------------------------------------------- */

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void load_defaults(struct parser *parser)
{
    struct options *options = &parser->options;
    struct option option;
    for (size_t i = 0; option_at(i, &option); i++) {
        if (!option.initial)
            continue;
        options->settings = pool_grow(parser->pool, options->settings, options->setting_count,
                                      sizeof *options->settings);
        options->settings[options->setting_count++] =
            (struct setting){option.name, option.initial, "default"};
    }
    parser->setting_sources =
        pool_zeroes(parser->pool, options->setting_count, sizeof *parser->setting_sources);
}

static bool refuse_name(const struct parser *parser, const char *name, rc_error *error)
{
    struct option option;
    if (option_find(name, &option))
        return rc_fail(error, "'%s' can only be given on the command line", name);
    struct suggestion nearest = {.typed = name};
    for (size_t i = 0; i < parser->options.setting_count; i++)
        suggest_consider(&nearest, parser->options.settings[i].name);
    if (nearest.best)
        return rc_fail(error, "there is no setting '%s'. Did you mean '%s'?", name, nearest.best);
    return rc_fail(error, "there is no setting '%.200s'", name);
}

const char *expand_home(struct parser *parser, const char *path)
{
    if (strncmp(path, "~/", 2) == 0 && variable("HOME"))
        return pool_keep(parser->pool, rc_format("%s%s", variable("HOME"), path + 1));
    return pool_copy(parser->pool, path);
}

/* Removes quotes that enclose all of a value, and expands a leading "~/". */
static const char *tidy_value(struct parser *parser, char *value)
{
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing && !closing[1]) {
        *closing = '\0';
        value++;
    }
    return expand_home(parser, value);
}

struct file {
    struct parser *parser;
    const char *path;
    enum source source;
};

/* "name = value". The name may be spelt as the option or as the variable is. */
static bool on_line(char *line, size_t number, void *arg, rc_error *error)
{
    const struct file *file = arg;
    struct parser *parser = file->parser;
    char *name = line + strspn(line, "-"), *end = name + strcspn(name, "= \t");
    char *value = end + strspn(end, " \t");
    bool has_value = *value != '\0';
    value += *value == '=';
    value += strspn(value, " \t");
    *end = '\0';
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    if (strncmp(name, "rollcall-", strlen("rollcall-")) == 0)
        name += strlen("rollcall-");

    struct option option;
    if (!find(parser, name) || !option_find(name, &option))
        return refuse_name(parser, name, error);
    if (!has_value && option.argument)
        return rc_fail(error, "'%s' has no value; write %s = %s", name, name, option.argument);
    value = has_value ? (char *)tidy_value(parser, value) : "yes";
    parser->origin = pool_keep(parser->pool, rc_format("%s:%zu", file->path, number));
    parser->source = *value ? file->source : SOURCE_DEFAULT;
    setting_set(parser, name, *value ? value : option.initial);
    return true;
}

static bool load_file(struct parser *parser, enum source source, const char *path)
{
    /* A home that this user cannot enter, as after su, is like one without the file. */
    if (!path || access(path, F_OK) != 0)
        return true;
    return rc_read_lines(path, on_line, &(struct file){parser, path, source}, &parser->error);
}

static const char *user_file(struct parser *parser)
{
    const char *folder = variable("XDG_CONFIG_HOME"), *home = variable("HOME");
    if (folder)
        return pool_keep(parser->pool, rc_format("%s/" FILE_NAME, folder));
    return home ? pool_keep(parser->pool, rc_format("%s/.config/" FILE_NAME, home)) : NULL;
}

static void load_variables(struct parser *parser)
{
    parser->source = SOURCE_VARIABLE;
    for (size_t i = 0; i < parser->options.setting_count; i++) {
        const char *name = parser->options.settings[i].name;
        char *spelt = pool_keep(parser->pool, rc_format("ROLLCALL_%s", name));
        for (char *at = spelt; *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        parser->origin = spelt;
        if (variable(spelt))
            setting_set(parser, name, variable(spelt));
    }
}

bool settings_load(struct parser *parser)
{
    load_defaults(parser);
    const char *system_file = variable("ROLLCALL_SYSTEM_FILE");
    if (!load_file(parser, SOURCE_SYSTEM_FILE,
                   system_file ? system_file : SYSCONFDIR "/" FILE_NAME) ||
        !load_file(parser, SOURCE_USER_FILE, user_file(parser)) || !mpirun_variables_load(parser))
        return false;
    load_variables(parser);
    return true;
}

/* ---- What they lead to ----------------------------------------------------------------------- */

static bool use_time(struct parser *parser, const struct setting *setting, const char *zero,
                     uint32_t *milliseconds)
{
    *milliseconds = 0;
    return strcmp(setting->value, "0") == 0 || strcasecmp(setting->value, zero) == 0 ||
           rc_parse_seconds(setting->value, milliseconds) ||
           rc_fail(&parser->error, "%s cannot be \"%s\": use a number of seconds, up to 40 days",
                   setting->name, setting->value);
}

static bool holds_program(struct parser *parser, const char *prefix, const char *name)
{
    return !access(pool_keep(parser->pool, rc_format("%s/bin/%s", prefix, name)), X_OK);
}

static void search_first(struct parser *parser, const char *variable, const char *prefix,
                         const char *folder)
{
    struct words *env = &parser->job.env;
    const char *rest = getenv(variable);
    size_t length = strlen(variable);
    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->at[i], variable, length) == 0 && env->at[i][length] == '=')
            rest = env->at[i] + length + 1;
    bool has_rest = rest && *rest;
    char *entry = rc_format("%s=%s/%s%s%s", variable, prefix, folder, has_rest ? ":" : "",
                            has_rest ? rest : "");
    words_add(parser->pool, env, pool_keep(parser->pool, entry));
}

static bool use_prefix(struct parser *parser, const char *prefix)
{
    /* A script that was written for Open MPI names that library's prefix, for the ranks' sake. */
    if (*prefix == '/' && holds_program(parser, prefix, "ompi_info") &&
        !holds_program(parser, prefix, "rollcall")) {
        search_first(parser, "PATH", prefix, "bin");
        search_first(parser, "LD_LIBRARY_PATH", prefix, "lib");
        prefix = "";
    }
    char *path = NULL;
    if (*prefix == '/')
        path = rc_format("%s/bin/rollcall", prefix);
    else if (*prefix)
        return rc_fail(&parser->error, "prefix cannot be \"%s\": use an absolute path", prefix);
    else if (!(path = realpath("/proc/self/exe", NULL)))
        return rc_fail(&parser->error, "cannot find this program's file: %s. Pass --prefix",
                       strerror(errno));
    parser->options.daemon_command[0] = pool_keep(parser->pool, path);
    parser->options.daemon_command[1] = "daemon";
    return true;
}

static bool use(struct parser *parser, const struct setting *setting)
{
    struct options *options = &parser->options;
    const char *name = setting->name, *value = setting->value;
    if (strcmp(name, "timeout") == 0)
        return use_time(parser, setting, "none", &options->request.timeout_ms);
    if (strcmp(name, "kill-grace") == 0)
        return use_time(parser, setting, "0.0", &options->request.kill_grace_ms);
    if (strcmp(name, "syslog") == 0)
        return rc_parse_switch(value, &options->request.syslog) ||
               rc_fail(&parser->error, "syslog cannot be \"%s\": use yes or no", value);
    if (strcmp(name, "prefix") == 0)
        return use_prefix(parser, value);
    const char *current = rc_config_get(options->config, name);
    return !current || strcmp(current, value) == 0 ||
           rc_config_set(options->config, name, value, &parser->error);
}

static bool blame(struct parser *parser, const struct setting *setting)
{
    if (setting_source(parser, setting->name) == SOURCE_COMMAND_LINE)
        return false;
    return rc_fail(&parser->error, "%s: %s", setting->origin, parser->error.text);
}

bool settings_settle(struct parser *parser)
{
    struct options *options = &parser->options;
    options->config = rc_config_new();
    for (size_t i = 0; i < options->setting_count; i++)
        if (!use(parser, &options->settings[i]))
            return blame(parser, &options->settings[i]);

    const struct setting *more = find(parser, "ssh-args");
    if (!*more->value)
        return true;
    char *whole = rc_format("%s %s", setting_value(parser, "ssh"), more->value);
    return rc_config_set(options->config, "ssh", pool_keep(parser->pool, whole), &parser->error) ||
           blame(parser, more);
}
