/* Walks a command line or an app file: options, a program and its arguments, and after a ':' the
 * same again. getopt cannot: mpirun has long options with one dash, and options with two values. */
#include "../suggest.h"
#include "parser.h"

#include <ctype.h>
#include <string.h>

/* An option as it was typed. */
struct typed {
    const char *text;  /* "--np" */
    const char *name;  /* "np" */
    const char *value; /* what came in the same word, or NULL */
    const struct spelling *spelling;
    struct option option;
};

static bool look_up(struct typed *typed)
{
    for (size_t i = 0; (typed->spelling = spelling_at(i)); i++)
        if (strcmp(typed->name, typed->spelling->name) == 0)
            return option_find(typed->spelling->option, &typed->option);
    return option_find(typed->name, &typed->option);
}

static const char *nearest_option(const struct parser *parser, const char *name)
{
    struct suggestion nearest = {.typed = name};
    struct option option;
    for (size_t i = 0; option_at(i, &option); i++)
        if (option.commands & parser->command)
            suggest_consider(&nearest, option.name);
    const struct spelling *spelling;
    for (size_t i = 0; (spelling = spelling_at(i)); i++)
        if (option_find(spelling->option, &option) && option.commands & parser->command)
            suggest_consider(&nearest, spelling->name);
    return nearest.best;
}

static bool refuse(struct parser *parser, const struct typed *typed)
{
    const char *hint = spelling_hint(typed->name);
    if (hint)
        return rc_fail(&parser->error, "%s is not supported. %s", typed->text, hint);
    const char *nearest = nearest_option(parser, typed->name);
    if (nearest)
        return rc_fail(&parser->error, "there is no option %s. Did you mean %s%s?", typed->text,
                       strlen(nearest) > 2 ? "--" : "-", nearest);
    return rc_fail(&parser->error, "there is no option %.200s. --help lists those that there are",
                   typed->text);
}

static struct typed split_word(struct parser *parser, const char *word)
{
    char *text = pool_copy(parser->pool, word);
    char *name = text + (text[1] == '-' ? 2 : 1), *end = strchrnul(name, '=');
    const char *value = *end ? word + (end - text) + 1 : NULL;
    if (name == text + 1 && strchr("nN", *name) && isdigit((unsigned char)name[1])) { /* -n4 */
        end = name + 1;
        value = word + 2;
    }
    *end = '\0';
    return (struct typed){.text = text, .name = name, .value = value};
}

static const char *argument_of(const struct typed *typed)
{
    const char *pattern = typed->spelling ? typed->spelling->value : NULL;
    if (pattern && !strchr(pattern, '%'))
        return NULL;
    return pattern && !typed->option.argument ? "WHAT" : typed->option.argument;
}

/* Takes as many more words as the option needs. */
static bool complete_value(struct parser *parser, struct typed *typed, char ***words)
{
    const char *argument = argument_of(typed);
    if (!argument) {
        if (typed->value && typed->option.argument)
            return rc_fail(&parser->error, "%s takes no value", typed->text);
        typed->value = typed->value ? typed->value : "yes";
        return true;
    }
    if (!typed->value && **words)
        typed->value = *(*words)++;
    if (typed->value && strchr(argument, ' ') && !strchr(typed->value, '='))
        typed->value =
            **words ? pool_keep(parser->pool, rc_format("%s=%s", typed->value, *(*words)++)) : NULL;
    return typed->value || rc_fail(&parser->error, "%s needs %s after it", typed->text, argument);
}

static bool read_option(struct parser *parser, char ***words)
{
    const char *word = *(*words)++;
    if (word[1 + strspn(word + 1, "v")] == '\0' && parser->command & COMMANDS_LAUNCHING) {
        parser->options.verbosity += (unsigned)strlen(word + 1);
        return true;
    }
    struct typed typed = split_word(parser, word);
    if (!look_up(&typed))
        return refuse(parser, &typed);
    if (!(typed.option.commands & parser->command))
        return rc_fail(&parser->error, "%s is an option of another subcommand", typed.text);
    if (!complete_value(parser, &typed, words))
        return false;
    bool ok = typed.spelling ? spelling_apply(parser, typed.spelling, typed.value)
                             : typed.option.apply(parser, &typed.option, typed.value);
    return ok || rc_fail(&parser->error, "%s: %s", typed.text, parser->error.text);
}

static bool read_options(struct parser *parser, char ***words)
{
    while (**words && ***words == '-' && (**words)[1] && !parser->help && !parser->version) {
        if (strcmp(**words, "--") == 0) {
            ++*words;
            break;
        }
        if (!read_option(parser, words))
            return false;
    }
    return true;
}

static void end_program(struct parser *parser)
{
    parser->programs =
        pool_grow(parser->pool, parser->programs, parser->program_count, sizeof *parser->programs);
    parser->programs[parser->program_count++] = parser->program;
    parser->program = (struct scope){0};
}

/* `words` begins with a program whose options have been read. */
static bool read_programs(struct parser *parser, char **words)
{
    for (;;) {
        while (*words && strcmp(*words, ":") != 0)
            words_add(parser->pool, &parser->program.argv, *words++);
        if (!parser->program.argv.count || !*parser->program.argv.at[0])
            return rc_fail(&parser->error, "there is no program to run%s",
                           parser->program_count && !parser->in_app_file ? " after ':'" : "");
        end_program(parser);
        if (!*words++)
            return true;
        if (!read_options(parser, &words))
            return false;
        if (parser->help || parser->version)
            return true;
    }
}

/* Splits at blanks outside quotes, in place. Nothing is expanded. */
static bool split_line(struct parser *parser, char *from, struct words *words)
{
    while (*(from += strspn(from, " \t"))) {
        char *to = from, quote = '\0';
        words_add(parser->pool, words, to);
        for (; *from && (quote || !isblank((unsigned char)*from)); from++) {
            if (*from == quote)
                quote = '\0';
            else if (!quote && (*from == '"' || *from == '\''))
                quote = *from;
            else
                *to++ = *from;
        }
        if (quote)
            return rc_fail(&parser->error, "a %c is not closed", quote);
        from += *from != '\0';
        *to = '\0';
    }
    return true;
}

static bool on_app_line(char *line, size_t number, void *arg, rc_error *error)
{
    (void)number;
    struct parser *parser = arg;
    struct words words = {0};
    bool ok = split_line(parser, pool_copy(parser->pool, line), &words) &&
              read_options(parser, &words.at) && read_programs(parser, words.at);
    if (ok && parser->app_file)
        return rc_fail(error, "an app file cannot name another");
    return ok || rc_fail(error, "%s", parser->error.text);
}

static bool read_app_file(struct parser *parser, char **rest)
{
    const char *path = parser->app_file;
    struct scope *given = &parser->program;
    if (*rest || given->ranks || given->per_node)
        return rc_fail(&parser->error, "with --app, programs and their -n and -N belong in %s",
                       path);
    parser->job.directory = given->directory;
    if (given->host) {
        parser->job.host = given->host;
        parser->job.host_length = given->host_length;
    }
    for (size_t i = 0; i < given->env.count; i++)
        words_add(parser->pool, &parser->job.env, given->env.at[i]);
    *given = (struct scope){0};
    parser->app_file = NULL;
    parser->in_app_file = true;
    return rc_read_lines(path, on_app_line, parser, &parser->error) &&
           (parser->program_count || rc_fail(&parser->error, "%s names no program", path));
}

bool arguments_read(struct parser *parser, char **argv)
{
    parser->source = SOURCE_COMMAND_LINE;
    parser->origin = "command line";
    if (!read_options(parser, &argv))
        return false;
    if (parser->command == COMMAND_SIGNAL && *argv && !parser->help && !parser->version &&
        !(parse_signal(parser, *argv++) && read_options(parser, &argv)))
        return false;
    if (parser->help || parser->version)
        return true;
    if (parser->command != COMMAND_RUN) {
        end_program(parser);
        return !*argv || rc_fail(&parser->error, "'%s' is not an option", *argv);
    }
    if (parser->app_file)
        return read_app_file(parser, argv);
    return read_programs(parser, argv) &&
           (!parser->app_file || rc_fail(&parser->error, "--app cannot follow a program"));
}
