/* What a subcommand was asked to do, by its arguments, the environment and the settings files. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "../job/request.h"

enum command {
    COMMAND_RUN = 1 << 0,
    COMMAND_CHECK = 1 << 1,
    COMMAND_INFO = 1 << 2,
};

struct setting {
    const char *name;
    const char *value;  /* "" if it has none */
    const char *origin; /* "default", "command line", a variable's name, or "FILE:LINE" */
};

/* It owns all that it points to, but for strings of argv and of the environment. */
struct options {
    struct request request; /* only `run` has apps, and `info` has no nodes */
    rc_config *config;

    /* For rc_launch(): the nodes that need a daemon, so hosts[i] is the node whose daemon is i + 1.
     * This machine is not among them, unless the launcher is `local`. */
    rc_host *hosts;
    size_t host_count;
    char *daemon_command[3];

    struct setting *settings; /* the library's and the command's own */
    size_t setting_count;

    const char *report_path; /* or NULL */
    unsigned verbosity;      /* how many times -v was given */
    bool json, all_pairs;

    struct pool *pool;
};

/* Takes a subcommand's argc and argv. Returns NULL if there is nothing more to do: the help, the
 * version or an error has been printed, and the process should exit with `*status`. */
struct options *options_parse(enum command command, int argc, char **argv, int *status);
void options_free(struct options *options);

#endif
