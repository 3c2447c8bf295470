/* One list of hosts picking from another, as -H does from a host file. */
#ifndef CLI_OPTIONS_PICK_H
#define CLI_OPTIONS_PICK_H

#include "this_machine.h"

#define NOT_LISTED UINT32_MAX

/* All of it lives in the machine's pool. */
struct list {
    const char *title; /* "the Slurm allocation" */
    bool is_default;   /* hosts outside it may be picked too */
    const rc_hosts *index;
    const rc_host *hosts; /* their slots are the limits */
    uint32_t count;
    uint32_t *slots;       /* how many of them are to be filled */
    const uint32_t *order; /* as rc_hosts_order() */
    size_t order_count;

    rc_hosts *short_names; /* made on demand, with what follows */
    uint32_t *by_short_name;
    uint32_t local;
};

struct list *list_of(struct pool **pool, const rc_hosts *hosts, const char *title);

/* Finds a host by its name, by its name with or without a domain, or as this machine. Returns its
 * index, or NOT_LISTED with an error that says what is listed. */
uint32_t list_locate(struct list *list, struct this_machine *machine, const char *name,
                     rc_error *error);

/* Returns `picks` if `from` is NULL, and NULL on failure. */
struct list *list_pick(struct list *picks, struct list *from, struct this_machine *machine,
                       rc_error *error);

#endif
