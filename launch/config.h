/* The settings, as typed and as the library uses them. */
#ifndef LAUNCH_CONFIG_H
#define LAUNCH_CONFIG_H

#include "oob/interfaces.h"
#include "oob/pipe.h"
#include "routed/tree.h"

enum launcher {
    LAUNCHER_SSH,
    LAUNCHER_SLURM,
    LAUNCHER_LOCAL
};

struct rc_config {
    char **texts; /* one for each setting */
    enum launcher launcher;
    char **ssh; /* its words */
    uint32_t login_retries;
    uint32_t fanout;
    struct tree routing; /* of no size */
    struct interface_filter filter;
    uint16_t low_port, high_port; /* both 0 for any */
    bool rdma, tunnel;
    uint32_t launch_timeout_ms, connect_timeout_ms, heartbeat_timeout_ms;
};

void config_pack(const rc_config *config, rc_buf *buf);
rc_config *config_unpack(rc_reader *reader); /* NULL if it is not valid */
rc_config *config_copy(const rc_config *config);

/* The caller closes it. NULL if this host cannot use it. */
const struct transport *config_open_transport(const rc_config *config, rc_error *error);

char **strings_copy(char *const *strings); /* in one allocation */

#endif
