/* What each kind of option does with its value. */
#include "parser.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void *field_of(struct parser *parser, const struct option *option)
{
    return (char *)parser + option->field;
}

/* Some options before the first program hold for those after it too. */
static struct scope *widest_scope(struct parser *parser)
{
    return parser->program_count || parser->in_app_file ? &parser->program : &parser->job;
}

void words_add(struct pool **pool, struct words *words, const char *word)
{
    words->at = pool_grow(pool, words->at, words->count, sizeof *words->at);
    words->at[words->count++] = (char *)word;
}

bool parse_switch(struct parser *parser, const char *text, bool *on)
{
    return rc_parse_switch(text, on) || rc_fail(&parser->error, "'%s' is neither yes nor no", text);
}

bool apply_switch(struct parser *parser, const struct option *option, const char *value)
{
    return parse_switch(parser, value, field_of(parser, option));
}

bool apply_opposite(struct parser *parser, const struct option *option, const char *value)
{
    bool *field = field_of(parser, option);
    bool ok = parse_switch(parser, value, field);
    *field = !*field;
    return ok;
}

/* For what Rollcall does anyway. */
bool apply_nothing(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    bool on = false;
    return parse_switch(parser, value, &on) &&
           (on || rc_fail(&parser->error, "it cannot be turned off"));
}

bool apply_verbose(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    bool on = false;
    bool ok = parse_switch(parser, value, &on);
    parser->options.verbosity = on ? parser->options.verbosity + 1 : 0;
    return ok;
}

static bool set_text(struct parser *parser, const char **field, const char *value)
{
    *field = value;
    return *value || rc_fail(&parser->error, "its value is empty");
}

bool apply_text(struct parser *parser, const struct option *option, const char *value)
{
    return set_text(parser, field_of(parser, option), value);
}

/* Found out now, and not after a job of many hours. */
bool apply_output_file(struct parser *parser, const struct option *option, const char *value)
{
    const char *folder = dirname(pool_copy(parser->pool, value));
    struct stat status;
    if (!stat(value, &status) && S_ISDIR(status.st_mode))
        return rc_fail(&parser->error, "%s is a directory", value);
    if (*value && access(value, W_OK) && (errno != ENOENT || access(folder, W_OK | X_OK)))
        return rc_fail(&parser->error, "cannot write to %s: %s", value, strerror(errno));
    return apply_text(parser, option, value);
}

bool apply_count(struct parser *parser, const struct option *option, const char *value)
{
    uint64_t count;
    if (!rc_parse_number(value, 1, JOB_MAX_RANKS, &count))
        return rc_fail(&parser->error, "'%s' is not a number from 1 to %u", value, JOB_MAX_RANKS);
    *(uint32_t *)field_of(parser, option) = (uint32_t)count;
    return true;
}

bool apply_stdin(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    uint64_t rank = strcasecmp(value, "all") == 0 ? STDIN_ALL : STDIN_NONE;
    if (rank == STDIN_NONE && strcasecmp(value, "none") != 0 &&
        !rc_parse_number(value, 0, JOB_MAX_RANKS - 1, &rank))
        return rc_fail(&parser->error, "'%s' is not a rank, all or none", value);
    parser->options.request.stdin_rank = (uint32_t)rank;
    return true;
}

bool parse_signal(struct parser *parser, const char *text)
{
    const char *name = text + (strncasecmp(text, "SIG", 3) ? 0 : 3);
    uint64_t number = 0;
    for (int signal = 1; signal < SIGRTMIN; signal++)
        if (sigabbrev_np(signal) && strcasecmp(name, sigabbrev_np(signal)) == 0)
            number = (uint64_t)signal;
    if (!number && !rc_parse_number(text, 1, (uint64_t)SIGRTMAX, &number))
        return rc_fail(&parser->error, "'%s' is not a signal, such as USR2 or 12", text);
    parser->options.signal = (int)number;
    return true;
}

/* ---- Hosts ----------------------------------------------------------------------------------- */

static bool is_setting(const struct parser *parser)
{
    return parser->source != SOURCE_COMMAND_LINE || parser->command == COMMAND_INFO;
}

static void extend_hosts(struct parser *parser, struct scope *scope, const char *text)
{
    for (; *text; text++) {
        char *list = pool_grow(parser->pool, (char *)scope->host, scope->host_length, 1);
        list[scope->host_length++] = *text;
        scope->host = list;
    }
}

static bool add_hosts(struct parser *parser, struct scope *scope, const char *value)
{
    extend_hosts(parser, scope, scope->host ? "," : "");
    extend_hosts(parser, scope, value);
    return set_text(parser, &scope->host, scope->host ? scope->host : "");
}

bool apply_host(struct parser *parser, const struct option *option, const char *value)
{
    return is_setting(parser) ? apply_setting(parser, option, value)
                              : add_hosts(parser, &parser->program, value);
}

bool apply_job_hosts(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    parser->placement.wrap = true;
    return add_hosts(parser, &parser->job, value);
}

bool apply_hostfile(struct parser *parser, const struct option *option, const char *value)
{
    if (is_setting(parser))
        return apply_setting(parser, option, value);
    const char **path = &widest_scope(parser)->hostfile;
    if (*path && strcmp(*path, value) != 0)
        return rc_fail(&parser->error, "%s is the host file already", *path);
    return set_text(parser, path, value);
}

bool apply_default_hostfile(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    setting_set(parser, "hostfile", strcmp(value, "none") == 0 ? "" : value);
    return true;
}

/* ---- Variables ------------------------------------------------------------------------------- */

/* Takes "NAME=VALUE", or "NAME" or "PREFIX*" for what this process has, if anything. */
static bool add_variable(struct parser *parser, struct scope *scope, const char *value)
{
    size_t length = strcspn(value, "=");
    if (!length)
        return rc_fail(&parser->error, "'%s' names no variable", value);
    if (value[length]) {
        words_add(parser->pool, &scope->env, value);
        return true;
    }
    bool is_prefix = value[length - 1] == '*';
    length -= is_prefix;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, value, length) == 0 && (is_prefix || (*entry)[length] == '='))
            words_add(parser->pool, &scope->env, pool_copy(parser->pool, *entry));
    return true;
}

bool apply_export(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    return add_variable(parser, widest_scope(parser), value);
}

bool apply_program_env(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    return add_variable(parser, &parser->program, value);
}

bool apply_job_env(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    return add_variable(parser, &parser->job, value);
}

bool apply_env_list(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    parser->options.request.copy_env = false;
    for (char *rest = pool_copy(parser->pool, value); rest;)
        if (!add_variable(parser, &parser->job, strsep(&rest, ",")))
            return false;
    return true;
}

/* Paths between commas. "\," is a comma in a name. A shell expands only the first one's "~/". */
bool apply_preload_files(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    struct words *files = &parser->preload_files;
    size_t before = files->count;
    for (char *to = pool_copy(parser->pool, value); *(value += strspn(value, ", "));) {
        const char *path = to;
        for (; *value && *value != ','; value++) {
            value += value[0] == '\\' && value[1] == ',';
            *to++ = *value;
        }
        *to++ = '\0';
        words_add(parser->pool, files, expand_home(parser, path));
    }
    parser->options.request.preload_files = files->at;
    return files->count > before || rc_fail(&parser->error, "it names no file");
}
