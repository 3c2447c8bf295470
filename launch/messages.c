/* The public calls for messages, streams, collectives and probes. */
#include "launch/overlay.h"

struct tag_listener {
    rc_message_fn *on_message;
    void *arg;
};

void rc_listen(rc_overlay *overlay, rc_tag tag, rc_message_fn *on_message, void *arg)
{
    free(table_take(&overlay->listeners, tag));
    if (!on_message)
        return;
    struct tag_listener *listener = zeroes(1, sizeof *listener);
    *listener = (struct tag_listener){on_message, arg};
    table_put(&overlay->listeners, tag, listener);
}

void overlay_deliver(rc_overlay *overlay, const rc_message *message)
{
    const struct tag_listener *listener = table_get(&overlay->listeners, message->tag);
    if (listener && !overlay->closing)
        listener->on_message(overlay, message, listener->arg);
}

rc_status rc_send(rc_overlay *overlay, rc_id to, rc_tag tag, rc_bytes bytes)
{
    rc_status status = bytes.size > RC_MAX_MESSAGE ? RC_TOO_BIG : rml_room(overlay->rml, to);
    if (status == RC_OK)
        rml_send(overlay->rml, to, SERVICE_MESSAGE, tag, bytes);
    return status;
}

rc_status rc_stream_write(rc_overlay *overlay, rc_id to, rc_tag tag, rc_bytes chunk)
{
    return rml_stream_write(overlay->rml, to, tag, chunk);
}

void rc_stream_pause(rc_overlay *overlay, rc_tag tag, bool paused)
{
    rml_stream_pause(overlay->rml, tag, paused);
}

rc_group *rc_group_new(rc_overlay *overlay, uint64_t name, const rc_id *members, size_t count)
{
    return overlay->closing ? NULL : grpcomm_group(overlay->grpcomm, name, members, count);
}

void rc_group_cancel(rc_overlay *overlay, const rc_group *group)
{
    if (group && !overlay->ended)
        grpcomm_cancel(overlay->grpcomm, group);
}

rc_status rc_broadcast(rc_overlay *overlay, const rc_group *group, rc_tag tag, rc_bytes bytes)
{
    return overlay->ended ? RC_ENDED : grpcomm_broadcast(overlay->grpcomm, group, tag, bytes);
}

static rc_status contribute(rc_overlay *overlay, rc_group *group, struct contribution contribution)
{
    return overlay->ended ? RC_ENDED : grpcomm_reduce(overlay->grpcomm, group, &contribution);
}

rc_status rc_reduce(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_combine_fn *combine,
                    rc_result_fn *done, void *arg)
{
    return contribute(overlay, group, (struct contribution){part, combine, false, done, arg});
}

rc_status rc_barrier(rc_overlay *overlay, rc_group *group, rc_result_fn *done, void *arg)
{
    return contribute(overlay, group, (struct contribution){NO_BYTES, NULL, true, done, arg});
}

static rc_status gather(rc_overlay *overlay, rc_group *group, struct contribution contribution)
{
    rc_buf signed_part = {0};
    rc_put_u32(&signed_part, overlay->self);
    rc_put_bytes(&signed_part, contribution.part);
    contribution.part = rc_buf_bytes(&signed_part);
    rc_status status = contribute(overlay, group, contribution);
    rc_buf_free(&signed_part);
    return status;
}

rc_status rc_gather(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_result_fn *done,
                    void *arg)
{
    return gather(overlay, group, (struct contribution){part, NULL, false, done, arg});
}

rc_status rc_allgather(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_result_fn *done,
                       void *arg)
{
    return gather(overlay, group, (struct contribution){part, NULL, true, done, arg});
}

rc_status rc_probe(rc_overlay *overlay, rc_id to, const char *contact, rc_probe_fn *done, void *arg)
{
    if (overlay->ended)
        return RC_ENDED;
    if (to >= overlay->size || to == overlay->self)
        return RC_INVALID;
    return oob_probe(overlay->oob, to, contact, done, overlay, arg);
}
