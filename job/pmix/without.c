/* Stands in for the PMIx server in a build without libpmix, so that a rank that needs one gets an
 * error instead of running as a job of its own. */
#include "host.h"

uint16_t pmix_prepare(struct crew *crew, rc_error *error)
{
    (void)crew;
    return rc_fail(error, "a rank speaks PMIx, as Open MPI does, and Rollcall was built without "
                          "libpmix. Install its headers and build again");
}

void pmix_catch_up(struct agent *agent)
{
    (void)agent;
}

void pmix_serve_fetch(struct agent *agent, struct crew *crew, rc_id from, rc_reader *order)
{
    (void)crew;
    post_answer(agent->post, from, rc_get_u32(order), false, (rc_bytes){0});
}

void pmix_forget(struct crew *crew)
{
    (void)crew;
}

void pmix_stop(struct agent *agent)
{
    (void)agent;
}
