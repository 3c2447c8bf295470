/* Whether a name means this machine, which then needs no login. A wrong "no" costs one login, so
 * this looks only where it cannot hang. */
#ifndef CLI_OPTIONS_THIS_MACHINE_H
#define CLI_OPTIONS_THIS_MACHINE_H

#include "pool.h"

#include <limits.h>

struct this_machine {
    char name[HOST_NAME_MAX + 1];
    struct pool **pool;
    rc_hosts *aliases;   /* its addresses, and their names in /etc/hosts; read on demand */
    rc_hosts *looked_up; /* names that DNS was asked about */
};

void this_machine_init(struct this_machine *machine, struct pool **pool);
bool this_machine_is(struct this_machine *machine, const char *name);

#endif
