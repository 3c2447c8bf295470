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

void help_print(enum command command, const char *called)
{
    const char *usage = "[OPTIONS] PROGRAM [ARGS] [: ...]";
    const char *purpose = "Runs a parallel job. Open MPI's and Hydra's common options work too.";
    const char *example = "--hostfile hosts -N 2 ./program";
    if (command == COMMAND_CHECK) {
        usage = "[OPTIONS]";
        purpose = "Starts daemons only, and says for each host what works and what does not.";
        example = "-H 'node[1-8]' --all-pairs";
    } else if (command == COMMAND_INFO) {
        usage = "[OPTIONS]";
        purpose = "Shows the version, each setting with its origin, and this host's interfaces.";
        example = "--if-exclude 'docker*'";
    }
    const char *lead = strncmp(called, "mpi", 3) == 0 ? "" : "rollcall ";
    printf("Usage: %s%s %s\n%s\n", lead, called, usage, purpose);
    print_options(command);
    printf("\nExample:\n  %s%s %s\n", lead, called, example);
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
