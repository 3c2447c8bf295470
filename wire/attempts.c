/* The record of a dial, packed. */
#include <stdio.h>

#include "wire/basics.h"

#define SMALLEST_ATTEMPT 36

void rc_put_attempts(rc_buf *buf, const rc_attempt *attempts, size_t count)
{
    rc_put_u32(buf, (uint32_t)count);
    for (const rc_attempt *attempt = attempts; count; count--, attempt++) {
        rc_put_u32(buf, attempt->from);
        rc_put_u32(buf, attempt->to);
        rc_put_string(buf, attempt->address);
        rc_put_u32(buf, attempt->port);
        rc_put_string(buf, attempt->interface);
        rc_put_u8(buf, attempt->likely);
        rc_put_u8(buf, (uint8_t)attempt->outcome);
        rc_put_u32(buf, (uint32_t)attempt->error);
        rc_put_u32(buf, attempt->round_trip_us);
        rc_put_u32(buf, attempt->packet_size);
    }
}

rc_attempt *rc_get_attempts(rc_reader *reader, size_t *count)
{
    *count = rc_get_count(reader, SMALLEST_ATTEMPT);
    rc_attempt *attempts = zeroes(*count, sizeof *attempts);
    for (rc_attempt *attempt = attempts; attempt < attempts + *count; attempt++) {
        attempt->from = rc_get_u32(reader);
        attempt->to = rc_get_u32(reader);
        snprintf(attempt->address, sizeof attempt->address, "%s", rc_get_string(reader));
        attempt->port = (uint16_t)rc_get_u32(reader);
        snprintf(attempt->interface, sizeof attempt->interface, "%s", rc_get_string(reader));
        attempt->likely = rc_get_u8(reader);
        uint8_t outcome = rc_get_u8(reader);
        attempt->outcome = outcome <= RC_DIAL_LINKED ? outcome : RC_DIAL_ERROR;
        attempt->error = (int)rc_get_u32(reader);
        attempt->round_trip_us = rc_get_u32(reader);
        attempt->packet_size = rc_get_u32(reader);
    }
    return attempts;
}
