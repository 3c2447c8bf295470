/* Daemons by the names of their hosts. */
#include <stdlib.h>

#include "report.h"

const char *name_of(rc_overlay *overlay, rc_id daemon)
{
    const rc_daemon *described = rc_describe(overlay, daemon);
    return described ? described->host : "?";
}

char *names_of(rc_overlay *overlay, bool (*matches)(const rc_daemon *daemon, const void *arg),
               const void *arg)
{
    const char **names = rc_must(calloc(rc_size(overlay), sizeof *names));
    size_t count = 0;
    for (rc_id id = 0; id < rc_size(overlay); id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        if (matches(daemon, arg))
            names[count++] = daemon->host;
    }
    char *folded = rc_fold_names(names, count);
    free(names);
    return folded;
}
