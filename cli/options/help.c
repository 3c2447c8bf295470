/* --help, --version and --verbose. */
#include "parser.h"

#include <stdio.h>
#include <string.h>

#define HELP_COLUMN 32

static void print_option(const struct option *option)
{
    int width = printf("  ");
    if (option->letter)
        width += printf("-%c, ", option->letter);
    width += printf("%s%s", option->name[1] ? "--" : "-", option->name);
    if (option->argument)
        width += printf(" %s", option->argument);
    printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
    if (option->argument && option->initial && *option->initial)
        printf(" (default: %s)", option->initial);
    putchar('\n');
}

static void print_options(enum command command)
{
    const char *heading = NULL;
    struct option option;
    for (size_t i = 0; option_at(i, &option); i++) {
        heading = option.heading ? option.heading : heading;
        if (!option.help || !(option.commands & command))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        print_option(&option);
    }
}

static const struct page {
    enum command command;
    const char *usage, *purpose, *example;
} pages[] = {
    {COMMAND_RUN, "[OPTIONS] PROGRAM [ARGS] [: ...]",
     "Runs a parallel job. Open MPI's and Hydra's common options work too.",
     "--hostfile hosts -N 2 ./program"},
    {COMMAND_CHECK, "[OPTIONS]",
     "Starts daemons only, and says for each host what works and what does not.",
     "-H 'node[1-8]' --all-pairs"},
    {COMMAND_STATUS, "[OPTIONS]", "Shows a live overlay's tree, each link's health, and its ranks.",
     "--on work --json"},
    {COMMAND_SIGNAL, "SIGNAL [OPTIONS]", "Signals some ranks of a live job, or all.",
     "USR2 --rank 3"},
    {COMMAND_STACKS, "[OPTIONS]", "Shows the backtraces of a live job's ranks, equal ones merged.",
     "--rank 0-15"},
    {COMMAND_UP, "--name NAME [OPTIONS]",
     "Starts an overlay that stays, for many `rollcall run --on NAME`.",
     "--name work --hostfile hosts"},
    {COMMAND_DOWN, "--on NAME", "Ends a kept overlay and its jobs.", "--on work"},
    {COMMAND_CLEAN, "[OPTIONS]",
     "Removes what crashed overlays left on the hosts, and nothing of a live one.",
     "--hostfile hosts"},
    {COMMAND_INFO, "[OPTIONS]",
     "Shows the version, each setting with its origin, and this host's interfaces.",
     "--if-exclude 'docker*'"},
};

void help_print(enum command command, const char *called)
{
    const struct page *page = pages;
    while (page->command != command)
        page++;
    const char *lead = strncmp(called, "mpi", 3) == 0 ? "" : "rollcall ";
    printf("Usage: %s%s %s\n%s\n", lead, called, page->usage, page->purpose);
    print_options(command);
    printf("\nExample:\n  %s%s %s\n", lead, called, page->example);
}

/* Scripts choose their options by looking for "Open MPI" or "HYDRA" here. Either set works. */
void version_print(const char *called)
{
    if (strncmp(called, "mpi", 3) != 0)
        printf("rollcall %s\n", rc_version());
    else
        printf("%s (Rollcall) %s\n"
               "It takes the command lines of Open MPI and of MPICH's HYDRA, and is neither.\n",
               called, rc_version());
}

void choices_print(struct parser *parser)
{
    const struct options *options = &parser->options;
    for (size_t i = 0; i < options->setting_count; i++) {
        const struct setting *setting = &options->settings[i];
        if (parser->setting_sources[i] != SOURCE_DEFAULT)
            fprintf(stderr, "rollcall: %s = %s (%s)\n", setting->name, setting->value,
                    setting->origin);
    }
    const char **names = pool_zeroes(parser->pool, options->host_count, sizeof *names);
    for (size_t i = 0; i < options->host_count; i++)
        names[i] = options->hosts[i].name;
    for (uint32_t i = 0; i < options->request.node_count; i++)
        if (options->request.nodes[i].daemon == RC_ROOT)
            fprintf(stderr, "rollcall: %s is this machine\n", options->request.nodes[i].host.name);
    if (options->host_count)
        fprintf(stderr, "rollcall: starting '%s daemon' on %s through %s\n",
                options->daemon_command[0],
                (char *)pool_keep(parser->pool, rc_fold_names(names, options->host_count)),
                setting_value(parser, "launcher"));
}
