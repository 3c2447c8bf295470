/* The root numbers every broadcast and sends it down. Acknowledgements come back up, and until the
 * last has, the root keeps the broadcast to send again after a repair. */
#include "grpcomm/state.h"

#define WINDOW ((size_t)8 << 20)
#define MIN_WINDOW ((size_t)1 << 20)
#define ALL_COPIES ((size_t)64 << 20) /* on their way, counting one for each child */
#define CAST_OVERHEAD 256

struct flight {
    uint64_t serial;
    size_t awaited; /* children */
    bool is_verdict;
    struct key key;
    struct blob *cast; /* at the root only */
};

static rc_buf pack(const struct cast *cast)
{
    rc_buf buf = {0};
    rc_put_u32(&buf, cast->origin);
    rc_put_bytes(&buf, cast->members);
    rc_put_u8(&buf, cast->is_verdict);
    rc_put_u32(&buf, cast->tag);
    key_pack(cast->key, &buf);
    rc_put_raw(&buf, cast->bytes.data, cast->bytes.size);
    return buf;
}

static struct cast unpack(rc_bytes packed)
{
    rc_reader reader = rc_read(packed);
    struct cast cast = {.origin = rc_get_u32(&reader)};
    cast.members = rc_get_bytes(&reader);
    cast.is_verdict = rc_get_u8(&reader);
    cast.tag = rc_get_u32(&reader);
    cast.key = key_unpack(&reader);
    cast.bytes = get_rest(&reader);
    return cast;
}

static void free_flight(void *item)
{
    struct flight *flight = item;
    blob_release(flight->cast);
    free(flight);
}

rc_status grpcomm_broadcast(struct grpcomm *grpcomm, const rc_group *group, rc_tag tag,
                            rc_bytes bytes)
{
    if (bytes.size > RC_MAX_MESSAGE)
        return RC_TOO_BIG;
    if (grpcomm->own_size >= WINDOW) {
        grpcomm->refused = true;
        return RC_FULL;
    }
    grpcomm->own_size += bytes.size + CAST_OVERHEAD;
    rc_bytes members = rc_buf_bytes(&(group ? group : grpcomm->everyone)->members);
    rc_buf request = pack(
        &(struct cast){.origin = grpcomm->self, .members = members, .tag = tag, .bytes = bytes});
    grpcomm_send(grpcomm, RC_ROOT, TAG_REQUEST, &request);
    rc_buf_free(&request);
    return RC_OK;
}

void grpcomm_cancel(struct grpcomm *grpcomm, const rc_group *group)
{
    rc_buf request =
        pack(&(struct cast){.is_verdict = true, .key = {group->next.group, EVERY_GENERATION}});
    grpcomm_send(grpcomm, RC_ROOT, TAG_REQUEST, &request);
    rc_buf_free(&request);
}

static void send_down(struct grpcomm *grpcomm, struct flight *flight, rc_bytes cast)
{
    flight->awaited = grpcomm->children.count;
    if (!flight->awaited)
        return;
    rc_buf head = grpcomm_begin(grpcomm);
    rc_put_u64(&head, flight->serial);
    struct blob *message = blob_join(rc_buf_bytes(&head), cast);
    for (size_t i = 0; i < grpcomm->children.count; i++)
        rml_share(grpcomm->rml, grpcomm->children.at[i], SERVICE_GRPCOMM, TAG_CAST, message);
    blob_release(message);
    rc_buf_free(&head);
}

static void land_flights(struct grpcomm *grpcomm)
{
    struct flight *flight;
    while ((flight = queue_at(&grpcomm->flights, 0)) && !flight->awaited) {
        if (grpcomm->self == RC_ROOT) {
            grpcomm->flights_size -= flight->cast->size + CAST_OVERHEAD;
        } else {
            rc_buf ack = grpcomm_begin(grpcomm);
            rc_put_u64(&ack, flight->serial);
            grpcomm_send(grpcomm, routes_parent(grpcomm->routes, grpcomm->self), TAG_ACK, &ack);
            rc_buf_free(&ack);
        }
        free_flight(queue_pop(&grpcomm->flights));
    }
}

static void deliver(struct grpcomm *grpcomm, const struct cast *cast)
{
    if (cast->origin == grpcomm->self) {
        grpcomm->own_size -= MIN(grpcomm->own_size, cast->bytes.size + CAST_OVERHEAD);
        if (grpcomm->refused && grpcomm->own_size < WINDOW / 2) {
            grpcomm->refused = false;
            grpcomm->host->writable(grpcomm->arg);
        }
    }
    if (members_have(cast->members, grpcomm->self))
        grpcomm->host->deliver(grpcomm->arg, &(rc_message){cast->origin, cast->tag, cast->bytes});
}

static void relay(struct grpcomm *grpcomm, uint64_t serial, rc_bytes packed)
{
    struct cast cast = unpack(packed);
    struct flight *flight = zeroes(1, sizeof *flight);
    *flight = (struct flight){.serial = serial, .is_verdict = cast.is_verdict, .key = cast.key};
    if (grpcomm->self == RC_ROOT) {
        flight->cast = blob_new(packed);
        grpcomm->flights_size += packed.size + CAST_OVERHEAD;
    }
    queue_push(&grpcomm->flights, flight);
    send_down(grpcomm, flight, packed);
    land_flights(grpcomm);

    bool is_new = serial > grpcomm->last_serial;
    if (is_new)
        grpcomm->last_serial = serial;
    if (cast.is_verdict && cast.key.generation == EVERY_GENERATION)
        reduce_cancel(grpcomm, cast.key.group);
    else if (cast.is_verdict)
        reduce_take_verdict(grpcomm, &cast, is_new);
    else if (is_new)
        deliver(grpcomm, &cast);
}

bool broadcast_has_room(const struct grpcomm *grpcomm)
{
    size_t size = grpcomm->flights_size;
    return size < MIN_WINDOW || (size < WINDOW && size * grpcomm->children.count < ALL_COPIES);
}

static void serve_requests(struct grpcomm *grpcomm)
{
    while (grpcomm->requests.count && broadcast_has_room(grpcomm)) {
        struct blob *cast = queue_pop(&grpcomm->requests);
        relay(grpcomm, grpcomm->last_serial + 1, blob_bytes(cast));
        blob_release(cast);
    }
}

void broadcast_take_request(struct grpcomm *grpcomm, rc_bytes cast)
{
    if (grpcomm->self != RC_ROOT)
        return;
    queue_push(&grpcomm->requests, blob_new(cast));
    serve_requests(grpcomm);
}

/* A verdict does not wait for room: from this moment broadcast_is_decided() must know of it. */
void broadcast_verdict(struct grpcomm *grpcomm, const struct cast *verdict)
{
    rc_buf packed = pack(verdict);
    relay(grpcomm, grpcomm->last_serial + 1, rc_buf_bytes(&packed));
    rc_buf_free(&packed);
}

void broadcast_take_cast(struct grpcomm *grpcomm, rc_reader message)
{
    uint64_t serial = rc_get_u64(&message);
    if (!message.failed && grpcomm->self != RC_ROOT)
        relay(grpcomm, serial, get_rest(&message));
}

void broadcast_take_ack(struct grpcomm *grpcomm, rc_reader message)
{
    uint64_t serial = rc_get_u64(&message);
    const struct flight *oldest = queue_at(&grpcomm->flights, 0);
    struct flight *flight = oldest ? queue_at(&grpcomm->flights, serial - oldest->serial) : NULL;
    if (!flight || !flight->awaited)
        return;
    flight->awaited--;
    land_flights(grpcomm);
    if (broadcast_has_room(grpcomm))
        reduce_take_held_parts(grpcomm);
    serve_requests(grpcomm);
}

/* A child sends its part before it acknowledges the verdict, so a part that comes too late always
 * finds the verdict still in flight. */
bool broadcast_is_decided(const struct grpcomm *grpcomm, struct key key)
{
    for (size_t i = 0; i < grpcomm->flights.count; i++) {
        const struct flight *flight = queue_at(&grpcomm->flights, i);
        if (flight->is_verdict &&
            (key_equal(flight->key, key) ||
             key_equal(flight->key, (struct key){key.group, EVERY_GENERATION})))
            return true;
    }
    return false;
}

void broadcast_restart(struct grpcomm *grpcomm)
{
    if (grpcomm->self != RC_ROOT)
        queue_clear(&grpcomm->flights, free_flight);
    for (size_t i = 0; i < grpcomm->flights.count; i++) {
        struct flight *flight = queue_at(&grpcomm->flights, i);
        send_down(grpcomm, flight, blob_bytes(flight->cast));
    }
    land_flights(grpcomm);
    serve_requests(grpcomm);
}

void broadcast_clear(struct grpcomm *grpcomm)
{
    queue_clear(&grpcomm->flights, free_flight);
    queue_clear(&grpcomm->requests, blob_release);
}
