/* What is left on a host after a daemon and its keeper were both killed. */
#ifndef JOB_KEEPER_REMAINS_H
#define JOB_KEEPER_REMAINS_H

#include <stdint.h>

struct remains {
    uint32_t processes, directories, segments;
    uint32_t stubborn; /* processes and directories that could not be removed */
};

/* Removes this user's, and counts them. It blocks. */
struct remains remains_remove(void);

#endif
