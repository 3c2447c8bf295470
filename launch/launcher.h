/* The command line that starts a daemon, for each launcher. */
#ifndef LAUNCH_LAUNCHER_H
#define LAUNCH_LAUNCHER_H

#include "launch/config.h"

struct launcher_kind {
    bool starts_many;  /* one process can serve all hosts, so the root needs no tree to launch */
    bool is_daemon;    /* the process is the daemon itself, and must outlive its starter */
    int orphan_signal; /* when its starter dies */
    void (*write)(rc_buf *words, const rc_config *config, const rc_host *const *hosts, size_t count,
                  char *const *command);
};

const struct launcher_kind *launcher_of(const rc_config *config);

/* Both return one allocation, which the caller frees. */
char **launcher_argv(const rc_config *config, const rc_host *const *hosts, size_t count,
                     char *const *command);
char **launcher_environment(const rc_config *config);

/* A newline is the one thing that no quoting carries through every shell. */
bool launcher_check_command(char *const *command, rc_error *error);

#endif
