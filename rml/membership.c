/* Who is in the tree, and where. Parents report to the root, which decides in judge.c, and its log
 * of changes flows down every link ahead of all other traffic. */
#include "rml/state.h"

#define CHANGE_SIZE 5
#define CHANGES_IN_FRAME (FRAME_MAX_PAYLOAD / CHANGE_SIZE)

enum {
    TAG_FINDING, /* to the root: child, finding, quiet time */
    TAG_ADOPT,   /* from the root: orphan, the finding on its parent, quiet time, contact */
};

static void send_report(struct rml *rml, rc_id to, rc_tag tag, struct report report)
{
    rc_buf body = {0};
    rc_put_u32(&body, report.daemon);
    rc_put_u8(&body, (uint8_t)report.finding);
    rc_put_u32(&body, report.quiet_ms);
    rc_put_string(&body, tag == TAG_ADOPT ? rml->host->contact(rml->arg, report.daemon) : NULL);
    rml_send(rml, to, SERVICE_MEMBERSHIP, tag, rc_buf_bytes(&body));
    rc_buf_free(&body);
}

void membership_report(struct rml *rml, struct report report)
{
    send_report(rml, RC_ROOT, TAG_FINDING, report);
}

void rml_expel(struct rml *rml, rc_id daemon)
{
    membership_report(rml, (struct report){daemon, FINDING_EXPELLED, 0});
}

void membership_find_heirs(struct rml *rml, struct report loss)
{
    struct ids orphans = routes_children(&rml->routes, loss.daemon);
    for (size_t i = 0; i < orphans.count; i++)
        send_report(rml, routes_parent(&rml->routes, orphans.at[i]), TAG_ADOPT,
                    (struct report){orphans.at[i], loss.finding, loss.quiet_ms});
    free(orphans.at);
}

void membership_share(struct rml *rml, struct neighbour *child)
{
    uint32_t epoch = routes_epoch(&rml->routes);
    while (child->told < epoch) {
        rc_buf body = {0};
        rc_put_u32(&body, epoch);
        rc_put_u32(&body, child->told);
        for (size_t room = CHANGES_IN_FRAME; room && child->told < epoch; room--) {
            struct change change = routes_change(&rml->routes, child->told++);
            rc_put_u8(&body, (uint8_t)change.kind);
            rc_put_u32(&body, change.id);
        }
        neighbour_tell(rml, child->id, FRAME_ROUTES, &body);
        rc_buf_free(&body);
    }
}

void membership_act(struct rml *rml)
{
    uint32_t since_epoch = rml->epoch;
    rml->epoch = routes_epoch(&rml->routes);
    if (rml->epoch == since_epoch)
        return;
    for (uint32_t index = since_epoch; index < rml->epoch; index++) {
        struct change change = routes_change(&rml->routes, index);
        if (change.kind == CHANGE_LOST) {
            post_forget(rml, change.id);
            stream_forget(rml, change.id);
            rml_made_room(rml);
        }
    }
    watch_rerouted(rml);
    post_poll(rml);
    rml->host->rerouted(rml->arg, since_epoch);
}

void membership_replay(struct rml *rml, rc_reader changes)
{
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
    membership_act(rml);
}

void membership_message(struct rml *rml, const rc_message *message)
{
    rc_reader body = rc_read(message->bytes);
    struct report report = {.daemon = rc_get_u32(&body)};
    report.finding = rc_get_u8(&body);
    report.quiet_ms = rc_get_u32(&body);
    const char *contact = rc_get_string(&body);
    if (body.failed || report.finding >= FINDINGS || report.daemon == RC_ROOT ||
        rml_can_reach(rml, report.daemon) != RC_OK)
        return;
    if (message->tag == TAG_FINDING && rml->self == RC_ROOT) {
        judge_hear(rml, message->from, report);
    } else if (message->tag == TAG_ADOPT) {
        rml->host->learn(rml->arg, report.daemon, contact);
        watch_adopt(rml, report.daemon, report.finding, report.quiet_ms);
    }
}
