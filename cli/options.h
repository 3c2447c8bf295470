/* What a subcommand was asked to do, by its arguments, the environment and the settings files. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "../job/request.h"

enum command {
    COMMAND_RUN = 1 << 0,
    COMMAND_CHECK = 1 << 1,
    COMMAND_INFO = 1 << 2,
    COMMAND_UP = 1 << 3,
    COMMAND_CLEAN = 1 << 4,
    COMMAND_STATUS = 1 << 5,
    COMMAND_SIGNAL = 1 << 6,
    COMMAND_STACKS = 1 << 7,
    COMMAND_DOWN = 1 << 8,
};

/* Those that start daemons, and those that only ask a live overlay something. */
#define COMMANDS_LAUNCHING (COMMAND_RUN | COMMAND_CHECK | COMMAND_UP | COMMAND_CLEAN)
#define COMMANDS_ASKING (COMMAND_STATUS | COMMAND_SIGNAL | COMMAND_STACKS | COMMAND_DOWN)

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

    const char *name;  /* of the overlay that `up` is to keep, or NULL */
    const char *on;    /* a live overlay's name or its launcher's PID, or NULL */
    const char *ranks; /* --rank, or NULL */
    uint32_t job;      /* or 0 */
    int signal;
    bool dot, unfolded;

    struct pool *pool;
};

/* Takes a subcommand's argc and argv. Returns NULL if there is nothing more to do: the help, the
 * version or an error has been printed, and the process should exit with `*status`. */
struct options *options_parse(enum command command, int argc, char **argv, int *status);
void options_free(struct options *options);

/* Returns the nodes of the overlay that --on names, which must outlive the options, or NULL. */
typedef const struct node *options_nodes_fn(const char *on, uint32_t *count, void *arg,
                                            rc_error *error);

/* options_parse() for `run`, whose hosts are picked from those if it has --on. */
struct options *options_parse_on(enum command command, int argc, char **argv, int *status,
                                 options_nodes_fn *find_nodes, void *arg);

#endif
