/* Finds the subcommand. Called as mpirun or mpiexec, it is `run`. */
#include "commands.h"
#include "suggest.h"

#include <errno.h>
#include <rollcall.h>
#include <stdio.h>
#include <string.h>

static const struct subcommand {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *purpose; /* NULL for one that people do not type */
} subcommands[] = {
    {"run", run_main, "run a parallel job"},
    {"check", check_main, "start daemons only, and say what works on each host"},
    {"status", status_main, "show a live overlay's tree, links and ranks"},
    {"signal", signal_main, "signal some ranks of a live job, or all"},
    {"stacks", stacks_main, "show where a live job's ranks are, equal ones merged"},
    {"up", up_main, "keep an overlay for many jobs, each started with `run --on`"},
    {"down", down_main, "end a kept overlay"},
    {"clean", clean_main, "remove what a crashed overlay left on the hosts"},
    {"info", info_main, "show the version, the settings and the interfaces"},
    {"daemon", daemon_main, NULL},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *out)
{
    fputs("Usage: rollcall COMMAND [OPTIONS]\n\n", out);
    for (const struct subcommand *at = subcommands; at->name; at++)
        if (at->purpose)
            fprintf(out, "  %-8s%s\n", at->name, at->purpose);
    fputs("\n`rollcall COMMAND --help` lists a command's options.\n\n"
          "Example:\n  rollcall run --hostfile hosts -N 2 ./program\n",
          out);
}

static int refuse(const char *name)
{
    struct suggestion nearest = {.typed = name};
    for (const struct subcommand *at = subcommands; at->name; at++)
        if (at->purpose)
            suggest_consider(&nearest, at->name);
    fprintf(stderr, "rollcall: there is no command '%s'. ", name);
    if (nearest.best)
        fprintf(stderr, "Did you mean '%s'?\n", nearest.best);
    else
        fputs("A job begins with 'rollcall run', and 'rollcall --help' lists the rest\n", stderr);
    return EXIT_ROLLCALL;
}

static int dispatch(int argc, char **argv)
{
    for (const struct subcommand *at = subcommands; at->name; at++)
        if (strcmp(argv[0], at->name) == 0)
            return at->main(argc, argv);
    return refuse(argv[0]);
}

/* Whether `word` is `name`, with or without dashes before it. */
static bool says(const char *word, const char *name)
{
    return strcmp(word + strspn(word, "-"), name) == 0;
}

static int obey(int argc, char **argv)
{
    /* Debian's alternatives add a suffix, as in mpirun.rollcall. */
    char *called = argc ? basename(argv[0]) : "";
    if (strncmp(called, "mpirun", 6) == 0 || strncmp(called, "mpiexec", 7) == 0) {
        argv[0] = called;
        return run_main(argc, argv);
    }
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ROLLCALL;
    }
    if (says(argv[1], "version") || strcmp(argv[1], "-V") == 0) {
        printf("rollcall %s\n", rc_version());
        return 0;
    }
    if (!says(argv[1], "help") && strcmp(argv[1], "-h") != 0)
        return dispatch(argc - 1, argv + 1);
    if (argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    print_usage(stdout);
    return 0;
}

bool flush_stdout(void)
{
    /* A reader that has seen enough, such as head, is no failure. */
    bool ok = (!fflush(stdout) && !ferror(stdout)) || errno == EPIPE;
    if (!ok)
        fprintf(stderr, "rollcall: cannot write to stdout: %s\n", strerror(errno));
    clearerr(stdout);
    return ok;
}

int main(int argc, char **argv)
{
    int status = obey(argc, argv);
    return flush_stdout() || status ? status : EXIT_ROLLCALL;
}
