/* How the root learns that ranks wait for one that has exited. Every rank of a world comes to the
 * same meetings (MPI_Init, and each barrier), so it is enough to count them. */
#ifndef JOB_ATTENDANCE_H
#define JOB_ATTENDANCE_H

#include "protocol.h"

struct attendance {
    uint32_t awaited; /* the latest meeting that a rank has come to and not left */
    /* Of the ranks that have exited, the one that came to the fewest. */
    uint32_t absent_rank; /* or NO_RANK */
    uint32_t absent_meetings;
    pid_t absent_pid;
};

#define NO_ATTENDANCE ((struct attendance){.absent_rank = NO_RANK, .absent_meetings = UINT32_MAX})

static inline void attendance_merge(struct attendance *total, struct attendance part)
{
    uint32_t awaited = part.awaited > total->awaited ? part.awaited : total->awaited;
    if (part.absent_meetings < total->absent_meetings)
        *total = part;
    total->awaited = awaited;
}

static inline bool attendance_is_stuck(const struct attendance *attendance)
{
    return attendance->awaited > attendance->absent_meetings;
}

static inline void attendance_pack(const struct attendance *attendance, rc_buf *buf)
{
    rc_put_u32(buf, attendance->awaited);
    rc_put_u32(buf, attendance->absent_rank);
    rc_put_u32(buf, attendance->absent_meetings);
    rc_put_u32(buf, (uint32_t)attendance->absent_pid);
}

static inline struct attendance attendance_unpack(rc_reader *reader)
{
    struct attendance attendance = {.awaited = rc_get_u32(reader)};
    attendance.absent_rank = rc_get_u32(reader);
    attendance.absent_meetings = rc_get_u32(reader);
    attendance.absent_pid = (pid_t)rc_get_u32(reader);
    return reader->failed ? NO_ATTENDANCE : attendance;
}

#endif
