/* Something that went wrong in a job. cli/report/outcome.c puts it into words. */
#ifndef JOB_FAILURE_H
#define JOB_FAILURE_H

#include "protocol.h"

enum failure_kind {
    /* Of a rank. */
    FAILURE_EXITED,       /* `code` is its status */
    FAILURE_SIGNALLED,    /* `code` is the signal */
    FAILURE_ABORTED,      /* `code` is MPI_Abort's, and `text` may say why */
    FAILURE_UNFINALIZED,  /* it exited 0 between MPI_Init and MPI_Finalize */
    FAILURE_ABSENT,       /* it has exited, and the others wait for it */
    FAILURE_NOT_FOUND,    /* `text` says which program, and why */
    FAILURE_NOT_RUNNABLE, /* likewise */
    /* Of a node, or of the job as a whole. */
    FAILURE_SYSTEM, /* Rollcall could not do what `text` says */
    FAILURE_LAUNCH, /* not every daemon reported back */
    FAILURE_LOST,
    FAILURE_KEEPER_DIED, /* and the node's ranks with it */
    FAILURE_TIMEOUT,
    FAILURE_INTERRUPTED, /* `code` is the signal that the launcher got */
    FAILURE_READER_GONE, /* stdout or stderr was closed, as by `| head` */
    FAILURE_KINDS,
};

struct failure {
    enum failure_kind kind;
    uint32_t rank; /* or NO_RANK */
    pid_t pid;     /* or 0 */
    int code;
    const char *text;               /* or NULL */
    uint64_t written[OUTPUT_LANES]; /* how much of its node's output came before it */
    /* The root fills these in. */
    uint32_t world, node;
    const char *host; /* or NULL */
    uint32_t spawn;   /* 0 for the ranks of the command line, n for those of the nth spawn */
};

void failure_pack(const struct failure *failure, rc_buf *buf);
struct failure failure_unpack(rc_reader *reader); /* its text lies in the reader's bytes */

/* The exit status of a job that failed this way first. */
int failure_status(const struct failure *failure);

/* Whether --keep-going lets the other ranks go on. */
bool failure_is_survivable(const struct failure *failure);

/* strerror(), but it names the limit where one was reached. */
const char *describe_errno(int error);

#endif
