/* What a keeper is to do for one world. It inherits its first duty when it is forked, and is sent
 * the later ones. */
#ifndef JOB_KEEPER_DUTY_H
#define JOB_KEEPER_DUTY_H

#include "../failure.h"

#include <sys/resource.h>
#include <time.h>

/* A rank's descriptors: stdin, stdout, stderr and the PMI-1 socket. */
#define RANK_FDS 4

/* What came of starting a rank. */
struct start {
    pid_t pid; /* or 0, and then the rest says why */
    enum failure_kind failure;
    rc_error why;
    bool displaced; /* it runs in another directory, since the launcher's is not on this host */
};

/* How ranks are started. The brief is all that `start` may look at: the rest of the keeper's memory
 * is the daemon's as it was at the fork. */
struct method {
    void (*start)(uint32_t local, const int *fds, struct start *result, void *brief);
    void (*pack)(const void *brief, rc_buf *buf);
    bool (*renew)(void *brief, rc_reader *packed); /* in place of what it held */
};

struct duty {
    uint32_t count;
    int *fds; /* RANK_FDS for each rank, or -1 */
    const char *directory;
    uint32_t grace_ms;
    struct rlimit files;
    time_t began;
    const struct method *method;
    void *brief;
};

/* Fails if the duty is too large for one packet. Beside so many ranks a fork costs little. */
bool duty_send(const struct duty *duty, int socket);

/* Waits for the next duty, which replaces the last. Its strings lie in `packet`. Packets that are
 * no duty are passed over. Returns false if the daemon has gone. */
bool duty_receive(struct duty *duty, int socket, rc_buf *packet);

#endif
