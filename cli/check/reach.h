/* Who can dial whom: the probes behind `rollcall check`. */
#ifndef CLI_CHECK_REACH_H
#define CLI_CHECK_REACH_H

#include <rollcall.h>

/* What one daemon found. An attempt that was not made has port 0. */
struct reach {
    rc_attempt to_root, from_root;
    rc_id *unreached; /* the daemons that it cannot dial, the root aside, ascending */
    size_t unreached_count;
    rc_attempt example; /* of those */
};

/* Every daemon needs one, the root too. Free it after the overlay has closed. */
struct prober *prober_new(rc_overlay *overlay);
void prober_free(struct prober *prober);

/* At the root: probes both ways between it and each daemon, and between all daemons if asked. */
void prober_start(struct prober *prober, bool all_pairs);

/* One for each daemon, or NULL until all have answered. */
const struct reach *prober_results(const struct prober *prober);

static inline bool attempt_works(const rc_attempt *attempt)
{
    return attempt->outcome == RC_DIAL_LINKED;
}

#endif
