/* What a large overlay costs, in counts that do not depend on the machine. */
#ifndef SIM_SCALE_H
#define SIM_SCALE_H

#include "tests/sim/world.h"

#define BROADCAST_SIZE 1024

enum phase {
    PHASE_WIRE_UP, /* every daemon links to its parent, and a reduce tells the root so */
    PHASE_BROADCAST,
    PHASE_BARRIER,
    PHASE_REPORT, /* every daemon sends the root a message */
    PHASES
};

/* All zeroes for a phase that was left out. */
struct cost {
    uint64_t hops; /* on the longest path, until the last daemon has its result */
    struct load total, root, busiest;
};

struct scale {
    struct cost phases[PHASES];
    size_t total_memory, root_memory, busiest_memory; /* that rml and grpcomm keep afterwards */
};

struct scale scale_measure(const char *routing, uint32_t size);
void scale_print(uint32_t largest);

#endif
