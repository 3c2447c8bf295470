/* cmocka, for the tests that run on the simulator. */
#ifndef SIM_TESTING_H
#define SIM_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/sim/world.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A world whose daemons are all linked. */
static inline struct world *wired(struct setup setup)
{
    struct world *world = world_new(&setup);
    world_run(world, SECOND);
    for (rc_id id = 0; id < world->size; id++)
        assert_true(daemon_is_attached(&world->daemons[id]));
    return world;
}

#endif
