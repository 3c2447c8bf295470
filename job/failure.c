#include "failure.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

void failure_pack(const struct failure *failure, rc_buf *buf)
{
    rc_put_u8(buf, (uint8_t)failure->kind);
    rc_put_u32(buf, failure->rank);
    rc_put_u32(buf, (uint32_t)failure->pid);
    rc_put_u32(buf, (uint32_t)failure->code);
    rc_put_string(buf, failure->text);
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        rc_put_u64(buf, failure->written[lane]);
}

struct failure failure_unpack(rc_reader *reader)
{
    uint8_t kind = rc_get_u8(reader);
    struct failure failure = {.kind = kind < FAILURE_KINDS ? kind : FAILURE_SYSTEM};
    failure.rank = rc_get_u32(reader);
    failure.pid = (pid_t)rc_get_u32(reader);
    failure.code = (int)rc_get_u32(reader);
    failure.text = rc_get_string(reader);
    for (int lane = 0; lane < OUTPUT_LANES; lane++)
        failure.written[lane] = rc_get_u64(reader);
    return failure;
}

int failure_status(const struct failure *failure)
{
    switch (failure->kind) {
    case FAILURE_EXITED:
        return failure->code;
    case FAILURE_ABORTED: /* a status has eight bits, and 256 must not read as success */
        return failure->code && !(failure->code & 0xff) ? 1 : failure->code & 0xff;
    case FAILURE_SIGNALLED:
    case FAILURE_INTERRUPTED:
        return 128 + failure->code;
    case FAILURE_READER_GONE:
        return 128 + SIGPIPE;
    case FAILURE_UNFINALIZED:
    case FAILURE_ABSENT:
        return 1;
    case FAILURE_TIMEOUT:
        return 124;
    case FAILURE_NOT_RUNNABLE:
        return 126;
    case FAILURE_NOT_FOUND:
        return 127;
    default:
        return 125;
    }
}

bool failure_is_survivable(const struct failure *failure)
{
    switch (failure->kind) {
    case FAILURE_EXITED:
    case FAILURE_SIGNALLED:
    case FAILURE_UNFINALIZED:
    case FAILURE_NOT_FOUND:
    case FAILURE_NOT_RUNNABLE:
    case FAILURE_LOST:
    case FAILURE_KEEPER_DIED:
        return true;
    default:
        return false;
    }
}

const char *describe_errno(int error)
{
    if (error == EMFILE)
        return "out of file descriptors (see ulimit -Hn)";
    return error == EAGAIN ? "out of processes (see ulimit -u)" : strerror(error);
}
