/* `rollcall clean`: starts the daemons, and has each remove what crashed overlays left. */
#include "../job/inspect/cleaning.h"
#include "commands.h"
#include "tour.h"

static void on_done(void *done)
{
    *(bool *)done = true;
}

static void tell_count(const char **separator, uint32_t count, const char *one, const char *many)
{
    if (!count)
        return;
    printf("%s%u %s", *separator, count, count == 1 ? one : many);
    *separator = ", ";
}

/* Returns whether there was anything. */
static bool tell_remains(const char *host, struct remains remains)
{
    if (!remains.processes && !remains.directories && !remains.segments)
        return false;
    const char *separator = " ";
    printf("%s: removed", host);
    tell_count(&separator, remains.processes, "process", "processes");
    tell_count(&separator, remains.directories, "directory", "directories");
    tell_count(&separator, remains.segments, "shared memory segment", "shared memory segments");
    putchar('\n');
    return true;
}

static bool tell_results(struct tour *tour, const struct canvass *canvass)
{
    rc_overlay *overlay = tour->root.overlay;
    bool any = false, ok = true;
    for (rc_id id = 0; id < rc_size(overlay); id++) {
        struct remains remains;
        bool answered = cleaning_result(canvass, id, &remains);
        any |= tell_remains(name_of(overlay, id), remains);
        ok = ok && answered && !remains.stubborn;
        if (remains.stubborn)
            fprintf(stderr, "rollcall: %s - could not remove %u of the processes and directories\n",
                    name_of(overlay, id), remains.stubborn);
        else if (!answered && !rc_is_lost(overlay, id))
            fprintf(stderr, "rollcall: %s - did not finish cleaning\n", name_of(overlay, id));
    }
    if (ok && !any)
        puts("There was nothing to remove.");
    return ok;
}

static bool clean(struct tour *tour)
{
    bool done = false;
    struct canvass *canvass =
        cleaning_start(tour->root.agent, tour_includes_root(tour), on_done, &done);
    while (!done && tour_turn(tour))
        continue;
    bool ok = done && tell_results(tour, canvass);
    canvass_free(canvass);
    return ok;
}

int clean_main(int argc, char **argv)
{
    return tour_main(&(struct tour_plan){COMMAND_CLEAN, clean, NULL}, argc, argv);
}
