/* A debugger reads and writes these by name, so they have to be process-wide, and cli/files.am
 * exports them. It may stop us between any two instructions, so the table's size is never more than
 * what the table holds. */
#include "mpir.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum {
    MPIR_NULL,
    MPIR_DEBUG_SPAWNED,
};

volatile int MPIR_being_debugged;
volatile int MPIR_debug_state;
MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;

/* These three say what they do by being there. */
int MPIR_i_am_starter;      /* this process is no rank */
int MPIR_partial_attach_ok; /* ranks that the debugger leaves alone are released too */
int MPIR_acquired_pre_main; /* ranks are held before main(), not in MPI_Init() */

void MPIR_Breakpoint(void);

__attribute__((noinline)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory"); /* or the call would be optimised away */
}

bool mpir_is_debugged(void)
{
    return MPIR_being_debugged;
}

/* One allocation holds the table, and behind it the roster that its strings lie in. */
void mpir_show(rc_bytes roster)
{
    rc_reader reader = rc_read(roster);
    uint32_t count = rc_get_count(&reader, sizeof(uint32_t));
    MPIR_PROCDESC *table = rc_must(malloc(count * sizeof *table + reader.left + 1));
    reader.at = memcpy(table + count, reader.at, reader.left);
    MPIR_PROCDESC last = {"", "", 0};
    for (uint32_t rank = 0; rank < count; rank++) {
        last.pid = (int)rc_get_u32(&reader);
        const char *host = rc_get_string(&reader), *executable = rc_get_string(&reader);
        last.host_name = *host ? host : last.host_name;
        last.executable_name = *executable ? executable : last.executable_name;
        table[rank] = last;
    }
    mpir_withdraw();
    MPIR_proctable = table;
    atomic_signal_fence(memory_order_seq_cst);
    MPIR_proctable_size = (int)count;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    MPIR_Breakpoint();
}

void mpir_withdraw(void)
{
    MPIR_debug_state = MPIR_NULL;
    MPIR_proctable_size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    free(MPIR_proctable);
    MPIR_proctable = NULL;
}
