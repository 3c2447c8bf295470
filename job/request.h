/* What the user asked to run. cli/ fills it in and owns all that it points to. */
#ifndef JOB_REQUEST_H
#define JOB_REQUEST_H

#include <rollcall.h>

#define JOB_MAX_RANKS (1U << 24)
#define STDIN_NONE UINT32_MAX
#define STDIN_ALL (UINT32_MAX - 1)

struct placement; /* how to map, rank and bind: see job/place/policy.h */

/* An app's part of a node. */
struct share {
    uint32_t node;
    uint32_t slots; /* 0 for one a core */
};

/* One of the programs between colons. */
struct app {
    char **argv;
    char **env;            /* "NAME=VALUE" from -x and its kin, NULL-ended; the last one wins */
    const char *directory; /* or NULL for the launcher's */
    uint32_t ranks;        /* -n, or 0 */
    uint32_t per_node;     /* -N, or 0 */
    struct share *shares;  /* from its own -H or --hostfile, or NULL for all nodes */
    uint32_t share_count;
};

struct node {
    rc_host host;
    rc_id daemon; /* RC_ROOT for this machine */
};

struct request {
    struct app *apps;
    uint32_t app_count;
    struct node *nodes;
    uint32_t node_count;
    struct placement *placement; /* or NULL for the defaults */
    bool dry_run;                /* print the map, and start no rank */
    bool report_bindings;
    bool preload_binary;
    char **preload_files; /* paths as they were typed, NULL-ended; or NULL */

    bool copy_env;   /* give the ranks the launcher's environment */
    bool torch_env;  /* RANK, WORLD_SIZE, MASTER_ADDR and the rest */
    bool keep_going; /* a failed rank or a lost node does not end the others */
    bool syslog;     /* each failed host gets a line there */
    uint32_t stdin_rank;
    bool tag_output, timestamp_output;
    const char *output_dir; /* or NULL */
    uint32_t timeout_ms;    /* or 0 */
    bool stacks_on_timeout;
    uint32_t kill_grace_ms;
};

#endif
