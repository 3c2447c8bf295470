#include "duty.h"

#include "../parcel.h"

#include <stdlib.h>

#define MAX_PACKET (128 << 10) /* fits a socket's default buffer */

bool duty_send(const struct duty *duty, int socket)
{
    size_t places = (size_t)duty->count * RANK_FDS;
    if (places > PARCEL_MAX_FDS)
        return false;
    rc_buf packet = {0};
    struct parcel_fds fds = {0};
    rc_put_u32(&packet, duty->count);
    for (size_t i = 0; i < places; i++) {
        rc_put_u8(&packet, duty->fds[i] >= 0);
        if (duty->fds[i] >= 0)
            fds.at[fds.count++] = duty->fds[i];
    }
    rc_put_string(&packet, duty->directory);
    rc_put_u32(&packet, duty->grace_ms);
    rc_put_u64(&packet, duty->files.rlim_cur);
    rc_put_u64(&packet, duty->files.rlim_max);
    rc_put_u64(&packet, (uint64_t)duty->began);
    duty->method->pack(duty->brief, &packet);
    rc_bytes bytes = rc_buf_bytes(&packet);
    bool sent = bytes.size <= MAX_PACKET && parcel_send(socket, bytes, fds.at, fds.count) > 0;
    rc_buf_free(&packet);
    return sent;
}

static bool unpack(struct duty *duty, rc_reader reader, const struct parcel_fds *fds)
{
    duty->count = rc_get_count(&reader, RANK_FDS);
    size_t places = (size_t)duty->count * RANK_FDS, taken = 0;
    duty->fds = rc_must(reallocarray(duty->fds, places + 1, sizeof *duty->fds));
    for (size_t i = 0; i < places; i++) {
        bool is_open = rc_get_u8(&reader);
        if (is_open && taken == fds->count)
            return false;
        duty->fds[i] = is_open ? fds->at[taken++] : -1;
    }
    duty->directory = rc_get_string(&reader);
    duty->grace_ms = rc_get_u32(&reader);
    duty->files.rlim_cur = rc_get_u64(&reader);
    duty->files.rlim_max = rc_get_u64(&reader);
    duty->began = (time_t)rc_get_u64(&reader);
    return duty->method->renew(duty->brief, &reader) && !reader.failed;
}

bool duty_receive(struct duty *duty, int socket, rc_buf *packet)
{
    uint8_t *room = rc_buf_room(packet, MAX_PACKET);
    struct parcel_fds fds;
    for (ssize_t size; (size = parcel_receive(socket, room, MAX_PACKET, &fds)) > 0;)
        if (fds.count)
            return unpack(duty, rc_read((rc_bytes){room, (size_t)size}), &fds);
    return false;
}
