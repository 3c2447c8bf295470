/* The part of a node that a job may use, as plain data: its CPUs (hardware threads) in a row, so
 * that each core, cache or package is a stretch of them. Objects are numbered from 0 within that
 * part. */
#ifndef JOB_PLACE_TOPOLOGY_H
#define JOB_PLACE_TOPOLOGY_H

#include <rollcall.h>

#define MAX_CPUS (1U << 16)

enum level {
    LEVEL_NODE,
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_L3,
    LEVEL_L2,
    LEVEL_L1,
    LEVEL_CORE,
    LEVEL_THREAD,
    LEVELS,
};

struct cpu {
    uint32_t number;     /* the kernel's */
    uint32_t in[LEVELS]; /* which object of each level it belongs to */
};

/* Start with {0}. */
struct topology {
    uint32_t counts[LEVELS]; /* 0 for a cache that the node lacks */
    struct cpu *cpus;        /* counts[LEVEL_THREAD] of them, or NULL if only counts are known */
    bool foreign;            /* hwloc was told to describe another machine */
};

/* From `first` up to but not including `end`. */
struct stretch {
    uint32_t first, end;
};

const char *level_name(enum level level); /* "package" */

/* The CPUs of some consecutive objects, and the objects that some consecutive CPUs touch. */
struct stretch topology_cpus(const struct topology *topology, enum level level,
                             struct stretch objects);
struct stretch topology_objects(const struct topology *topology, enum level level,
                                struct stretch cpus);

/* How many objects of level `inner` one object touches. */
uint32_t topology_count_in(const struct topology *topology, enum level level, uint32_t object,
                           enum level inner);

/* Fails, naming the level, if the node has no such objects. */
bool topology_has(const struct topology *topology, enum level level, rc_error *error);

void topology_pack(const struct topology *topology, bool with_cpus, rc_buf *buf);
bool topology_unpack(struct topology *topology, rc_reader *reader);
void topology_clear(struct topology *topology);

#endif
