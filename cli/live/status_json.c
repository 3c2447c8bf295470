/* What `status --json` prints: see docs/live.md. */
#include "status.h"

#include "../../job/loop.h"
#include "../drive.h"

static json_t *pid_json(pid_t pid)
{
    return pid ? json_integer(pid) : json_null();
}

static const char *state_of(rc_overlay *overlay, const rc_daemon *daemon,
                            const struct census *census)
{
    if (daemon->id == RC_ROOT)
        return "up";
    if (rc_is_lost(overlay, daemon->id) || daemon->cause)
        return daemon->step == RC_STEP_UP ? "lost" : "failed";
    if (daemon->step != RC_STEP_UP)
        return "starting";
    if (!census || census_has_heard(census, daemon->id))
        return "up";
    return census_has_heard(census, daemon->parent) ? "silent" : "cut-off";
}

static json_t *link_json(const rc_link *link)
{
    if (!link)
        return json_null();
    return json_pack("{s:s, s:s, s:I, s:I, s:I}",                      //
                     "transport", link->transport,                     //
                     "address", link->address,                         //
                     "round_trip_us", (json_int_t)link->round_trip_us, //
                     "silence_ms", (json_int_t)link->silence_ms,       //
                     "queued", (json_int_t)link->queued);
}

static json_t *daemon_json(rc_overlay *overlay, rc_id id, const struct census *census)
{
    const rc_daemon *daemon = rc_describe(overlay, id);
    json_t *entry =
        json_pack("{s:i, s:o, s:o, s:o, s:s, s:o}",                                     //
                  "id", (int)id,                                                        //
                  "host", report_text_json(daemon->host),                               //
                  "pid", pid_json(id == RC_ROOT ? getpid() : daemon->pid),              //
                  "parent", id == RC_ROOT ? json_null() : json_integer(daemon->parent), //
                  "state", state_of(overlay, daemon, census),                           //
                  "link", link_json(census ? census_uplink(census, id) : NULL));
    if (daemon->cause)
        json_object_set_new(entry, "cause", json_string(rc_cause_name(daemon->cause)));
    else if (id != RC_ROOT && daemon->step != RC_STEP_UP)
        json_object_set_new(entry, "step", json_string(report_step(daemon->step)));
    return entry;
}

static json_t *job_json(const struct drive *drive)
{
    json_t *command = json_array();
    const struct request *request = drive->setup.request;
    for (uint32_t i = 0; i < request->app_count; i++) {
        if (i)
            json_array_append_new(command, json_string(":"));
        for (char **word = request->apps[i].argv; *word; word++)
            json_array_append_new(command, report_text_json(*word));
    }
    return json_pack("{s:I, s:o, s:I, s:I, s:o}",                                    //
                     "id", (json_int_t)drive->number,                                //
                     "pid", pid_json(drive->setup.launcher),                         //
                     "size", (json_int_t)drive->outcome.size,                        //
                     "seconds", (json_int_t)((clock_ms() - drive->began_ms) / 1000), //
                     "command", command);
}

static void add_ranks(json_t *list, const struct drive *drive, const struct census *census)
{
    static const char *const states[] = {
        [RANK_UNKNOWN] = "unknown", [RANK_STARTING] = "starting", [RANK_RUNNING] = "running",
        [RANK_STOPPED] = "stopped", [RANK_EXITED] = "exited",     [RANK_LOST] = "lost"};
    size_t count;
    struct rank_entry *ranks = census_ranks(census, drive->job, &count);
    for (const struct rank_entry *rank = ranks; rank < ranks + count; rank++)
        json_array_append_new(list, json_pack("{s:I, s:i, s:i, s:o, s:i, s:o, s:s}", //
                                              "job", (json_int_t)drive->number,      //
                                              "spawn", (int)rank->spawn,             //
                                              "rank", (int)rank->rank,               //
                                              "host", report_text_json(rank->host),  //
                                              "daemon", (int)rank->daemon,           //
                                              "pid", pid_json(rank->pid),            //
                                              "state", states[rank->state]));
    free(ranks);
}

json_t *status_json(const struct root *root, const struct census *census)
{
    json_t *daemons = json_array(), *jobs = json_array(), *ranks = json_array();
    for (rc_id id = 0; id < rc_size(root->overlay); id++)
        json_array_append_new(daemons, daemon_json(root->overlay, id, census));
    const struct drive *drive;
    TAILQ_FOREACH (drive, &root->drives, link) {
        if (!drive->job)
            continue;
        json_array_append_new(jobs, job_json(drive));
        add_ranks(ranks, drive, census);
    }
    return json_pack("{s:s?, s:i, s:o, s:o, s:o}", "name", root->options->name, "pid", getpid(),
                     "daemons", daemons, "jobs", jobs, "ranks", ranks);
}
