/* Parts combine on the way up, and the root broadcasts one verdict that completes every call.
 *
 * Bad news does not wait for the other parts. A member whose call is open when another member is
 * lost sends RC_LOST, which goes straight up. The verdict then meets members that have not called
 * yet, and is kept for them, so that all stay in one generation. */
#include "grpcomm/state.h"

/* This daemon's own call, until its verdict. */
struct call {
    TAILQ_ENTRY(call) siblings;
    struct key key;
    uint32_t epoch; /* in which it was made */
    struct blob *members, *part;
    struct contribution how;
};

/* What has come in for one collective, in this epoch. */
struct round {
    TAILQ_ENTRY(round) siblings;
    struct key key;
    uint32_t awaited; /* 0 once it is passed on */
    rc_buf parts;
};

struct early_verdict {
    TAILQ_ENTRY(early_verdict) siblings;
    struct key key;
    struct blob *bytes;
};

struct part {
    struct key key;
    rc_bytes members;
    rc_status status;
    bool to_all;
    rc_bytes parts; /* each with its length. A relay that is no member cannot combine them */
};

static struct call *find_call(const struct grpcomm *grpcomm, struct key key)
{
    struct call *call;
    TAILQ_FOREACH (call, &grpcomm->calls, siblings)
        if (key_equal(call->key, key))
            break;
    return call;
}

static struct round *find_round(const struct grpcomm *grpcomm, struct key key)
{
    struct round *round;
    TAILQ_FOREACH (round, &grpcomm->rounds, siblings)
        if (key_equal(round->key, key))
            break;
    return round;
}

static void end_round(struct grpcomm *grpcomm, struct round *round)
{
    TAILQ_REMOVE(&grpcomm->rounds, round, siblings);
    rc_buf_free(&round->parts);
    free(round);
}

static void end_rounds(struct grpcomm *grpcomm)
{
    queue_clear(&grpcomm->held_parts, blob_release);
    for (struct round *round = TAILQ_FIRST(&grpcomm->rounds), *next; round; round = next) {
        next = TAILQ_NEXT(round, siblings);
        end_round(grpcomm, round);
    }
}

static void end_early_verdict(struct grpcomm *grpcomm, struct early_verdict *verdict)
{
    TAILQ_REMOVE(&grpcomm->early_verdicts, verdict, siblings);
    blob_release(verdict->bytes);
    free(verdict);
}

static void send_part(struct grpcomm *grpcomm, rc_id to, const struct part *part)
{
    rc_buf message = grpcomm_begin(grpcomm);
    key_pack(part->key, &message);
    rc_put_bytes(&message, part->members);
    rc_put_u8(&message, (uint8_t)part->status);
    rc_put_u8(&message, part->to_all);
    rc_put_raw(&message, part->parts.data, part->parts.size);
    grpcomm_send(grpcomm, to, TAG_PART, &message);
    rc_buf_free(&message);
}

/* Through a message to itself, so that nothing completes inside the call. */
static void contribute(struct grpcomm *grpcomm, const struct call *call)
{
    rc_bytes members = blob_bytes(call->members);
    struct ids lost = members_lost(grpcomm, members, call->epoch, UINT32_MAX);
    rc_buf parts = {0};
    rc_put_bytes(&parts, blob_bytes(call->part));
    send_part(grpcomm, grpcomm->self,
              &(struct part){call->key, members, lost.count ? RC_LOST : RC_OK, call->how.to_all,
                             rc_buf_bytes(&parts)});
    rc_buf_free(&parts);
    free(lost.at);
}

rc_status grpcomm_reduce(struct grpcomm *grpcomm, rc_group *group,
                         const struct contribution *contribution)
{
    group = group ? group : grpcomm->everyone;
    rc_bytes members = rc_buf_bytes(&group->members);
    if (!members_have(members, grpcomm->self) ||
        !(contribution->to_all || members_have(members, RC_ROOT)))
        return RC_INVALID;
    if (contribution->part.size > RC_MAX_MESSAGE)
        return RC_TOO_BIG;
    struct call *call = zeroes(1, sizeof *call);
    *call = (struct call){.key = group->next,
                          .epoch = routes_epoch(grpcomm->routes),
                          .members = blob_new(members),
                          .part = blob_new(contribution->part),
                          .how = *contribution};
    group->next.generation++;
    TAILQ_INSERT_TAIL(&grpcomm->calls, call, siblings);
    contribute(grpcomm, call);
    return RC_OK;
}

static rc_buf combine(const struct call *call, rc_bytes parts)
{
    rc_buf total = {0};
    rc_reader reader = rc_read(parts);
    for (bool first = true; reader.left; first = false) {
        rc_bytes part = rc_get_bytes(&reader);
        if (first || !call->how.combine)
            rc_put_raw(&total, part.data, part.size);
        else
            call->how.combine(&total, part, call->how.arg);
    }
    return total;
}

static void complete(struct grpcomm *grpcomm, struct call *call, const rc_result *result)
{
    TAILQ_REMOVE(&grpcomm->calls, call, siblings);
    call->how.done(grpcomm->overlay, result, call->how.arg);
    blob_release(call->members);
    blob_release(call->part);
    free(call);
}

/* A verdict is a status, the root's epoch, and the parts if they go to all. Otherwise the root
 * finds them in `own_parts`. */
static void complete_by_verdict(struct grpcomm *grpcomm, struct call *call, rc_bytes verdict,
                                rc_bytes own_parts)
{
    rc_reader reader = rc_read(verdict);
    rc_result result = {.status = rc_get_u8(&reader)};
    uint32_t epoch = rc_get_u32(&reader);
    struct ids lost = {0};
    rc_buf total = {0};
    if (result.status == RC_LOST)
        lost = members_lost(grpcomm, blob_bytes(call->members), 0, epoch);
    else if (result.status == RC_OK)
        total = combine(call, call->how.to_all ? get_rest(&reader) : own_parts);
    result.bytes = rc_buf_bytes(&total);
    result.lost = lost.at;
    result.lost_count = lost.count;
    complete(grpcomm, call, &result);
    rc_buf_free(&total);
    free(lost.at);
}

void reduce_take_verdict(struct grpcomm *grpcomm, const struct cast *verdict, bool is_new)
{
    rc_buf own_parts = {0};
    struct round *round = find_round(grpcomm, verdict->key);
    if (round) {
        if (grpcomm->self == RC_ROOT) {
            own_parts = round->parts;
            round->parts = (rc_buf){0};
        }
        end_round(grpcomm, round);
    }
    struct call *call = find_call(grpcomm, verdict->key);
    if (is_new && call) {
        complete_by_verdict(grpcomm, call, verdict->bytes, rc_buf_bytes(&own_parts));
    } else if (is_new && members_have(verdict->members, grpcomm->self)) {
        struct early_verdict *early = zeroes(1, sizeof *early);
        *early = (struct early_verdict){.key = verdict->key, .bytes = blob_new(verdict->bytes)};
        TAILQ_INSERT_TAIL(&grpcomm->early_verdicts, early, siblings);
    }
    rc_buf_free(&own_parts);
}

static void decide(struct grpcomm *grpcomm, const struct part *all)
{
    rc_buf bytes = {0};
    rc_put_u8(&bytes, (uint8_t)all->status);
    rc_put_u32(&bytes, routes_epoch(grpcomm->routes));
    if (all->to_all)
        rc_put_raw(&bytes, all->parts.data, all->parts.size);
    broadcast_verdict(grpcomm, &(struct cast){.members = all->members,
                                              .is_verdict = true,
                                              .key = all->key,
                                              .bytes = rc_buf_bytes(&bytes)});
    rc_buf_free(&bytes);
}

static void pass_on(struct grpcomm *grpcomm, struct round *round, struct part part)
{
    const struct call *call = find_call(grpcomm, round->key);
    if (call && part.status == RC_OK) {
        rc_buf total = combine(call, rc_buf_bytes(&round->parts));
        round->parts.size = 0;
        rc_put_bytes(&round->parts, rc_buf_bytes(&total));
        rc_buf_free(&total);
    }
    if (part.status == RC_OK &&
        rc_buf_bytes(&round->parts).size > RC_MAX_MESSAGE + sizeof(uint32_t))
        part.status = RC_TOO_BIG;
    part.parts = part.status == RC_OK ? rc_buf_bytes(&round->parts) : NO_BYTES;
    round->awaited = 0;
    if (grpcomm->self == RC_ROOT) {
        decide(grpcomm, &part);
    } else {
        send_part(grpcomm, routes_parent(grpcomm->routes, grpcomm->self), &part);
        rc_buf_free(&round->parts);
    }
}

/* Whether this daemon's own part is still wanted: a verdict may have come before it. */
static bool is_still_open(struct grpcomm *grpcomm, struct key key)
{
    struct call *call = find_call(grpcomm, key);
    struct early_verdict *early;
    TAILQ_FOREACH (early, &grpcomm->early_verdicts, siblings)
        if (key_equal(early->key, key))
            break;
    if (!call || !early)
        return call;
    struct blob *verdict = early->bytes;
    early->bytes = NULL;
    end_early_verdict(grpcomm, early);
    complete_by_verdict(grpcomm, call, blob_bytes(verdict), NO_BYTES);
    blob_release(verdict);
    return false;
}

static struct part read_part(rc_reader *message)
{
    struct part part = {.key = key_unpack(message)};
    part.members = rc_get_bytes(message);
    part.status = rc_get_u8(message);
    part.to_all = rc_get_u8(message);
    part.parts = get_rest(message);
    return part;
}

static void add_part(struct grpcomm *grpcomm, struct part part)
{
    struct round *round = find_round(grpcomm, part.key);
    if (!round) {
        round = zeroes(1, sizeof *round);
        *round = (struct round){.key = part.key, .awaited = members_sources(grpcomm, part.members)};
        TAILQ_INSERT_TAIL(&grpcomm->rounds, round, siblings);
    }
    if (!round->awaited)
        return;
    rc_put_raw(&round->parts, part.parts.data, part.parts.size);
    if (!--round->awaited || part.status != RC_OK)
        pass_on(grpcomm, round, part);
}

void reduce_take_part(struct grpcomm *grpcomm, rc_id from, rc_reader message)
{
    rc_bytes whole = {message.at, message.left};
    struct part part = read_part(&message);
    if (message.failed || (from == grpcomm->self && !is_still_open(grpcomm, part.key)) ||
        broadcast_is_decided(grpcomm, part.key))
        return;
    /* Or a group that a stopped daemon is not in could pile up verdicts for it without limit. */
    if (broadcast_has_room(grpcomm))
        add_part(grpcomm, part);
    else
        queue_push(&grpcomm->held_parts, blob_new(whole));
}

/* All at once: a part that stayed behind could outlast its verdict, and start the round again. */
void reduce_take_held_parts(struct grpcomm *grpcomm)
{
    struct blob *held;
    while ((held = queue_pop(&grpcomm->held_parts))) {
        rc_reader message = rc_read(blob_bytes(held));
        struct part part = read_part(&message);
        if (!broadcast_is_decided(grpcomm, part.key))
            add_part(grpcomm, part);
        blob_release(held);
    }
}

void reduce_restart(struct grpcomm *grpcomm)
{
    end_rounds(grpcomm);
    const struct call *call;
    TAILQ_FOREACH (call, &grpcomm->calls, siblings)
        contribute(grpcomm, call);
}

void reduce_forget_group(struct grpcomm *grpcomm, uint64_t group)
{
    for (struct early_verdict *early = TAILQ_FIRST(&grpcomm->early_verdicts), *next; early;
         early = next) {
        next = TAILQ_NEXT(early, siblings);
        if (early->key.group == group && !find_call(grpcomm, early->key))
            end_early_verdict(grpcomm, early);
    }
}

void reduce_cancel(struct grpcomm *grpcomm, uint64_t group)
{
    for (struct round *round = TAILQ_FIRST(&grpcomm->rounds), *next; round; round = next) {
        next = TAILQ_NEXT(round, siblings);
        if (round->key.group == group)
            end_round(grpcomm, round);
    }
    for (struct call *call = TAILQ_FIRST(&grpcomm->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, siblings);
        if (call->key.group == group)
            complete(grpcomm, call, &(rc_result){.status = RC_ENDED});
    }
    reduce_forget_group(grpcomm, group);
}

void reduce_clear(struct grpcomm *grpcomm)
{
    for (struct call *call = TAILQ_FIRST(&grpcomm->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, siblings);
        complete(grpcomm, call, &(rc_result){.status = RC_ENDED});
    }
    end_rounds(grpcomm);
    while (!TAILQ_EMPTY(&grpcomm->early_verdicts))
        reduce_forget_group(grpcomm, TAILQ_FIRST(&grpcomm->early_verdicts)->key.group);
}
