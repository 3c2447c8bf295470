/* What a rank asks for with MPI_Comm_spawn, collected piece by piece. It owns all its strings. */
#ifndef JOB_PMI_SPAWN_H
#define JOB_PMI_SPAWN_H

#include "../environment.h"

#define SPAWN_MAX_WORDS 65536

struct spawn_app {
    struct env argv, env;
    char *directory; /* or NULL */
    char *hosts;     /* names between commas, or NULL for any */
    uint32_t ranks;
};

/* Start with {0}. */
struct spawn {
    struct spawn_app *apps;
    uint32_t app_count;
    struct env inheritance; /* "KEY=VALUE" for the new world's PMI-1 store */

    /* For spawn_read_line(). */
    uint32_t total, words;
    char *key;
};

struct spawn_app *spawn_add_app(struct spawn *spawn); /* valid until the next is added */
void spawn_set(char **field, const char *value);      /* an app's directory or hosts */
void spawn_free(struct spawn *spawn);                 /* leaves it empty and usable */

/* Takes a line of PMI-1's "mcmd=spawn", for the app that was added last. False if it is bad. */
bool spawn_read_line(struct spawn *spawn, const char *name, const char *value);

/* Adds the rest of a NEWS_SPAWN, after the ticket. */
void spawn_pack(const struct spawn *spawn, uint32_t rank, rc_buf *buf);

#endif
