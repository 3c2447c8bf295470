/* The MPIR Process Acquisition Interface, by which a parallel debugger learns from the process that
 * the user started where the ranks are. */
#ifndef CLI_MPIR_H
#define CLI_MPIR_H

#include <rollcall.h>

bool mpir_is_debugged(void); /* a debugger has said that it wants the ranks held at their start */

/* Shows a roster (see job/root/roster.h), and returns when a debugger, if any, has let us go on. */
void mpir_show(rc_bytes roster);
void mpir_withdraw(void);

#endif
