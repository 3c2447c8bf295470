/* What /proc says about a process. */
#ifndef JOB_KEEPER_PROCFS_H
#define JOB_KEEPER_PROCFS_H

#include <stdbool.h>
#include <sys/types.h>

struct process {
    char name[64];
    char state; /* as ps shows it, or '\0' if there is no such process */
    pid_t parent;
    uid_t user;
};

struct process procfs_process(pid_t pid);
char *procfs_executable(pid_t pid); /* which the caller frees; "" if it cannot be read */

/* The value that a variable had when the process began, which the caller frees, or NULL. */
char *procfs_variable(pid_t pid, const char *name);

static inline bool process_is_alive(struct process process)
{
    return process.state && process.state != 'Z' && process.state != 'X';
}

static inline bool process_is_stopped(struct process process)
{
    return process.state == 'T' || process.state == 't';
}

#endif
