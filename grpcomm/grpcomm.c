/* Epochs: only messages of the current one get through. */
#include "grpcomm/state.h"

struct early {
    rc_id from;
    rc_tag tag;
    struct blob *bytes;
};

static void free_early(void *item)
{
    struct early *early = item;
    blob_release(early->bytes);
    free(early);
}

struct grpcomm *grpcomm_new(struct rml *rml, const struct grpcomm_host *host, rc_overlay *overlay,
                            void *arg)
{
    struct grpcomm *grpcomm = zeroes(1, sizeof *grpcomm);
    grpcomm->rml = rml;
    grpcomm->routes = rml_routes(rml);
    grpcomm->self = rml_self(rml);
    grpcomm->host = host;
    grpcomm->overlay = overlay;
    grpcomm->arg = arg;
    grpcomm->children = routes_children(grpcomm->routes, grpcomm->self);
    TAILQ_INIT(&grpcomm->calls);
    TAILQ_INIT(&grpcomm->rounds);
    TAILQ_INIT(&grpcomm->early_verdicts);
    grpcomm->everyone = group_of_everyone(grpcomm);
    return grpcomm;
}

void grpcomm_free(struct grpcomm *grpcomm)
{
    if (!grpcomm)
        return;
    reduce_clear(grpcomm);
    broadcast_clear(grpcomm);
    rc_group_free(grpcomm->everyone);
    rc_group *group;
    LIST_FOREACH (group, &grpcomm->groups, siblings)
        group->grpcomm = NULL;
    queue_clear(&grpcomm->early, free_early);
    free(grpcomm->children.at);
    free(grpcomm);
}

void key_pack(struct key key, rc_buf *buf)
{
    rc_put_u64(buf, key.group);
    rc_put_u64(buf, key.generation);
}

struct key key_unpack(rc_reader *reader)
{
    uint64_t group = rc_get_u64(reader);
    return (struct key){group, rc_get_u64(reader)};
}

bool key_equal(struct key a, struct key b)
{
    return a.group == b.group && a.generation == b.generation;
}

rc_buf grpcomm_begin(const struct grpcomm *grpcomm)
{
    rc_buf message = {0};
    rc_put_u32(&message, routes_epoch(grpcomm->routes));
    return message;
}

void grpcomm_send(struct grpcomm *grpcomm, rc_id to, rc_tag tag, const rc_buf *message)
{
    rml_send(grpcomm->rml, to, SERVICE_GRPCOMM, tag, rc_buf_bytes(message));
}

void grpcomm_receive(struct grpcomm *grpcomm, const rc_message *message)
{
    if (message->tag == TAG_REQUEST) {
        broadcast_take_request(grpcomm, message->bytes);
        return;
    }
    rc_reader body = rc_read(message->bytes);
    uint32_t epoch = rc_get_u32(&body);
    if (body.failed || epoch < routes_epoch(grpcomm->routes))
        return;
    if (epoch > routes_epoch(grpcomm->routes)) {
        struct early *early = zeroes(1, sizeof *early);
        *early = (struct early){message->from, message->tag, blob_new(message->bytes)};
        queue_push(&grpcomm->early, early);
    } else if (message->tag == TAG_CAST) {
        broadcast_take_cast(grpcomm, body);
    } else if (message->tag == TAG_ACK) {
        broadcast_take_ack(grpcomm, body);
    } else if (message->tag == TAG_PART) {
        reduce_take_part(grpcomm, message->from, body);
    }
}

void grpcomm_rerouted(struct grpcomm *grpcomm)
{
    free(grpcomm->children.at);
    grpcomm->children = routes_children(grpcomm->routes, grpcomm->self);
    reduce_restart(grpcomm);
    broadcast_restart(grpcomm);
    for (size_t waiting = grpcomm->early.count; waiting; waiting--) {
        struct early *early = queue_pop(&grpcomm->early);
        grpcomm_receive(grpcomm, &(rc_message){early->from, early->tag, blob_bytes(early->bytes)});
        free_early(early);
    }
}
