/* Who is in the tree, and where. Parents report, the root alone decides that a daemon is lost, and
 * its log of changes flows down every link ahead of all other traffic. */
#include "rml/state.h"

#define CHANGE_SIZE 5
#define CHANGES_IN_FRAME (FRAME_MAX_PAYLOAD / CHANGE_SIZE)

enum {
    TAG_FINDING, /* to the root: child, finding, quiet time */
    TAG_ADOPT,   /* from the root: orphan, the finding on its parent, quiet time, contact */
};

static void send_about(struct rml *rml, rc_id to, rc_tag tag, rc_id subject, enum finding finding,
                       uint32_t quiet_ms)
{
    rc_buf body = {0};
    rc_put_u32(&body, subject);
    rc_put_u8(&body, (uint8_t)finding);
    rc_put_u32(&body, quiet_ms);
    rc_put_string(&body, tag == TAG_ADOPT ? rml->host->contact(rml->arg, subject) : NULL);
    rml_send(rml, to, SERVICE_MEMBERSHIP, tag, rc_buf_bytes(&body));
    rc_buf_free(&body);
}

void membership_report(struct rml *rml, rc_id child, enum finding finding, uint32_t quiet_ms)
{
    send_about(rml, RC_ROOT, TAG_FINDING, child, finding, quiet_ms);
}

void rml_expel(struct rml *rml, rc_id daemon)
{
    membership_report(rml, daemon, FINDING_EXPELLED, 0);
}

void membership_share(struct rml *rml, rc_id child, uint32_t since_epoch)
{
    uint32_t epoch = routes_epoch(&rml->routes);
    for (uint32_t index = since_epoch; index < epoch;) {
        rc_buf body = {0};
        rc_put_u32(&body, epoch);
        rc_put_u32(&body, index);
        for (size_t room = CHANGES_IN_FRAME; room && index < epoch; room--) {
            struct change change = routes_change(&rml->routes, index++);
            rc_put_u8(&body, (uint8_t)change.kind);
            rc_put_u32(&body, change.id);
        }
        neighbour_tell(rml, child, FRAME_ROUTES, &body);
        rc_buf_free(&body);
    }
}

static void act_on_changes(struct rml *rml, uint32_t since_epoch)
{
    for (uint32_t index = since_epoch; index < routes_epoch(&rml->routes); index++) {
        struct change change = routes_change(&rml->routes, index);
        if (change.kind == CHANGE_LOST) {
            post_forget(rml, change.id);
            stream_forget(rml, change.id);
            rml_made_room(rml);
        }
    }
    watch_rerouted(rml);
    const struct neighbour *neighbour;
    TABLE_FOREACH (neighbour, &rml->neighbours)
        if (neighbour->linked && neighbour->id > rml->self)
            membership_share(rml, neighbour->id, since_epoch);
    post_poll(rml);
    rml->host->rerouted(rml->arg, since_epoch);
}

void membership_replay(struct rml *rml, rc_reader changes)
{
    uint32_t before = routes_epoch(&rml->routes);
    uint32_t parents_epoch = rc_get_u32(&changes);
    for (uint32_t index = rc_get_u32(&changes); changes.left >= CHANGE_SIZE; index++) {
        enum change_kind kind = rc_get_u8(&changes);
        struct change change = {kind, rc_get_u32(&changes)};
        if (index == routes_epoch(&rml->routes))
            routes_apply(&rml->routes, change);
    }
    if (routes_is_lost(&rml->routes, rml->self)) {
        rml_quit(rml, "the launcher has declared this daemon lost");
        return;
    }
    if (routes_epoch(&rml->routes) >= parents_epoch)
        uplink_follow(rml, routes_parent(&rml->routes, rml->self));
    if (routes_epoch(&rml->routes) > before)
        act_on_changes(rml, before);
}

void rml_hoist(struct rml *rml, rc_id daemon)
{
    uint32_t before = routes_epoch(&rml->routes);
    if (routes_parent(&rml->routes, daemon) == RC_ROOT ||
        !routes_apply(&rml->routes, (struct change){CHANGE_HOISTED, daemon}))
        return;
    rml->host->found(rml->arg, daemon, FINDING_HEARD, 0);
    act_on_changes(rml, before);
}

void rml_lose(struct rml *rml, rc_id daemon, enum finding finding, uint32_t quiet_ms)
{
    uint32_t before = routes_epoch(&rml->routes);
    if (!routes_apply(&rml->routes, (struct change){CHANGE_LOST, daemon}))
        return;
    act_on_changes(rml, before);
    struct ids orphans = routes_children(&rml->routes, daemon);
    for (size_t i = 0; i < orphans.count; i++)
        send_about(rml, routes_parent(&rml->routes, orphans.at[i]), TAG_ADOPT, orphans.at[i],
                   finding, quiet_ms);
    free(orphans.at);
}

static void judge(struct rml *rml, rc_id witness, rc_id daemon, enum finding finding,
                  uint32_t quiet_ms)
{
    /* A daemon that has moved since is no longer that witness's to report on. */
    if (finding != FINDING_EXPELLED && witness != routes_parent(&rml->routes, daemon))
        return;
    rml->host->found(rml->arg, daemon, finding, quiet_ms);
    if (finding >= FINDING_EXITED)
        rml_lose(rml, daemon, finding, quiet_ms);
}

void membership_message(struct rml *rml, const rc_message *message)
{
    rc_reader body = rc_read(message->bytes);
    rc_id subject = rc_get_u32(&body);
    enum finding finding = rc_get_u8(&body);
    uint32_t quiet_ms = rc_get_u32(&body);
    const char *contact = rc_get_string(&body);
    if (body.failed || finding >= FINDINGS || subject == RC_ROOT ||
        rml_can_reach(rml, subject) != RC_OK)
        return;
    if (message->tag == TAG_FINDING && rml->self == RC_ROOT) {
        judge(rml, message->from, subject, finding, quiet_ms);
    } else if (message->tag == TAG_ADOPT) {
        rml->host->learn(rml->arg, subject, contact);
        watch_adopt(rml, subject, finding, quiet_ms);
    }
}
