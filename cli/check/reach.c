/* Each daemon dials its targets a round at a time, starting from the one after itself, so that no
 * host is everybody's first. The findings are gathered at the root. */
#include "reach.h"

#include <stdlib.h>
#include <string.h>

#include "../../job/protocol.h"

#define PROBES_IN_ROUND 64
#define SMALLEST_TARGET 9

struct target {
    struct prober *prober;
    rc_id id;
    char *contact;
    rc_attempt best;
};

struct prober {
    rc_overlay *overlay;
    struct target *targets; /* ascending */
    size_t count, first, started, finished;
    struct reach *results;
    size_t result_count;
};

static void gather(struct prober *prober);

static void take_findings(struct reach *results, size_t count, rc_id sender, rc_reader findings)
{
    size_t attempt_count;
    rc_attempt *attempts = rc_get_attempts(&findings, &attempt_count);
    for (size_t i = 0; i < attempt_count; i++) {
        if (sender == RC_ROOT && attempts[i].to < count)
            results[attempts[i].to].from_root = attempts[i];
        else if (attempts[i].to == RC_ROOT)
            results[sender].to_root = attempts[i];
        else
            results[sender].example = attempts[i];
    }
    free(attempts);

    struct reach *reach = &results[sender];
    reach->unreached = rc_must(calloc(findings.left / sizeof(rc_id) + 1, sizeof(rc_id)));
    for (rc_id id; (id = rc_get_u32(&findings)) != RC_ROOT && id < count;)
        reach->unreached[reach->unreached_count++] = id;
}

static void on_gathered(rc_overlay *overlay, const rc_result *result, void *arg)
{
    struct prober *prober = arg;
    if (result->status == RC_LOST)
        gather(prober);
    else if (result->status == RC_TOO_BIG)
        rc_abort(overlay, "too many pairs fail to list them all");
    if (result->status != RC_OK || rc_self(overlay) != RC_ROOT)
        return;
    prober->result_count = rc_size(overlay);
    prober->results = rc_must(calloc(prober->result_count, sizeof *prober->results));
    for (rc_reader parts = rc_read(result->bytes); parts.left;) {
        rc_id sender = rc_get_u32(&parts);
        rc_reader findings = rc_read(rc_get_bytes(&parts));
        if (sender < prober->result_count)
            take_findings(prober->results, prober->result_count, sender, findings);
    }
}

/* Whole attempts for what involves the root, and for one other failure. Of the rest, only ids. */
static void gather(struct prober *prober)
{
    rc_attempt *attempts = rc_must(calloc(prober->count + 1, sizeof *attempts));
    size_t count = 0;
    rc_buf unreached = {0};
    for (size_t i = 0; i < prober->count; i++) {
        const struct target *target = &prober->targets[i];
        bool with_root = target->id == RC_ROOT || rc_self(prober->overlay) == RC_ROOT;
        bool failed = !with_root && !attempt_works(&target->best);
        if (with_root || (failed && !unreached.size))
            attempts[count++] = target->best;
        if (failed)
            rc_put_u32(&unreached, target->id);
    }
    rc_buf findings = {0};
    rc_put_attempts(&findings, attempts, count);
    rc_put_raw(&findings, unreached.data, unreached.size);
    rc_gather(prober->overlay, NULL, rc_buf_bytes(&findings), on_gathered, prober);
    rc_buf_free(&findings);
    rc_buf_free(&unreached);
    free(attempts);
}

static void probe_more(struct prober *prober);

static void on_probed(rc_overlay *overlay, rc_status status, const rc_attempt *attempts,
                      size_t count, void *arg)
{
    (void)overlay;
    struct target *target = arg;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || attempt_works(&attempts[i]))
            target->best = attempts[i];
    target->prober->finished++;
    if (status == RC_OK)
        probe_more(target->prober);
}

static void probe_more(struct prober *prober)
{
    while (prober->started < prober->count &&
           prober->started - prober->finished < PROBES_IN_ROUND) {
        struct target *target =
            &prober->targets[(prober->first + prober->started++) % prober->count];
        if (rc_probe(prober->overlay, target->id, target->contact, on_probed, target) != RC_OK)
            prober->finished++;
    }
    if (prober->finished == prober->count)
        gather(prober);
}

static void on_targets(rc_overlay *overlay, const rc_message *message, void *arg)
{
    struct prober *prober = arg;
    rc_id self = rc_self(overlay);
    rc_reader list = rc_read(message->bytes);
    rc_listen(overlay, TAG_CHECK, NULL, NULL);
    prober->targets = rc_must(calloc(list.left / SMALLEST_TARGET + 1, sizeof *prober->targets));
    while (list.left >= SMALLEST_TARGET) {
        rc_id id = rc_get_u32(&list);
        const char *contact = rc_get_string(&list);
        if (id == self)
            prober->first = prober->count;
        else
            prober->targets[prober->count++] =
                (struct target){prober,
                                id,
                                rc_must(strdup(contact)),
                                {.from = self, .to = id, .outcome = RC_DIAL_NO_ROUTE}};
    }
    probe_more(prober);
}

static rc_buf list_targets(rc_overlay *overlay, rc_id end)
{
    rc_buf list = {0};
    for (rc_id id = 0; id < end; id++) {
        if (!rc_is_lost(overlay, id)) {
            rc_put_u32(&list, id);
            rc_put_string(&list, rc_describe(overlay, id)->contact);
        }
    }
    return list;
}

void prober_start(struct prober *prober, bool all_pairs)
{
    rc_overlay *overlay = prober->overlay;
    rc_buf all = list_targets(overlay, rc_size(overlay));
    rc_buf root = list_targets(overlay, RC_ROOT + 1);
    on_targets(overlay, &(rc_message){.bytes = rc_buf_bytes(&all)}, prober);
    if (rc_broadcast(overlay, NULL, TAG_CHECK, rc_buf_bytes(all_pairs ? &all : &root)) != RC_OK)
        rc_abort(overlay, "there are too many hosts for --all-pairs");
    rc_buf_free(&all);
    rc_buf_free(&root);
}

const struct reach *prober_results(const struct prober *prober)
{
    return prober->results;
}

struct prober *prober_new(rc_overlay *overlay)
{
    struct prober *prober = rc_must(calloc(1, sizeof *prober));
    prober->overlay = overlay;
    rc_listen(overlay, TAG_CHECK, on_targets, prober);
    return prober;
}

void prober_free(struct prober *prober)
{
    if (!prober)
        return;
    for (size_t i = 0; i < prober->count; i++)
        free(prober->targets[i].contact);
    for (size_t i = 0; i < prober->result_count; i++)
        free(prober->results[i].unreached);
    free(prober->targets);
    free(prober->results);
    free(prober);
}
