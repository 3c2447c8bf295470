#include "launch/cause.h"

#include <sys/wait.h>

#include "wire/basics.h"

#define SSH_OWN_ERROR 255
#define SHELL_CANNOT_RUN 126
#define SHELL_NOT_FOUND 127

const char *rc_cause_name(rc_cause cause)
{
    static const char *const names[] = {
        [RC_CAUSE_NONE] = "none",
        [RC_CAUSE_UNKNOWN_HOST] = "unknown-host",
        [RC_CAUSE_LOGIN_FAILED] = "login-failed",
        [RC_CAUSE_LOGIN_TIMEOUT] = "login-timeout",
        [RC_CAUSE_NOT_INSTALLED] = "not-installed",
        [RC_CAUSE_VERSION_MISMATCH] = "version-mismatch",
        [RC_CAUSE_DAEMON_EXITED] = "daemon-exited",
        [RC_CAUSE_FIREWALL_DROP] = "firewall-drop",
        [RC_CAUSE_FIREWALL_REJECT] = "firewall-reject",
        [RC_CAUSE_NO_ROUTE] = "no-route",
        [RC_CAUSE_MTU] = "mtu",
        [RC_CAUSE_HUNG] = "hung",
        [RC_CAUSE_UNREACHABLE] = "unreachable",
        [RC_CAUSE_NO_RDMA] = "no-rdma",
        [RC_CAUSE_OUT_OF_RESOURCES] = "out-of-resources",
    };
    return names[(size_t)cause < COUNT_OF(names) ? cause : RC_CAUSE_NONE];
}

/* Not every shell says so with its status, and srun has statuses of its own. */
static bool says_missing(const char *words, const char *program)
{
    for (const char *at = words; (at = strstr(at, program)); at++) {
        char *line = rc_must(strndup(at, strcspn(at, "\n")));
        bool missing = strstr(line, "not found") || strstr(line, "No such file") ||
                       strstr(line, "Permission denied");
        free(line);
        if (missing)
            return true;
    }
    return false;
}

rc_cause cause_of_ended_login(const rc_config *config, const char *program, int wait_status,
                              const char *words)
{
    int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
    if (status == 0)
        return RC_CAUSE_DAEMON_EXITED;
    if (strstr(words, "Could not resolve hostname"))
        return RC_CAUSE_UNKNOWN_HOST;
    if (status == SHELL_CANNOT_RUN || status == SHELL_NOT_FOUND || says_missing(words, program))
        return RC_CAUSE_NOT_INSTALLED;
    if ((config->launcher == LAUNCHER_SSH && status == SSH_OWN_ERROR) ||
        (config->launcher == LAUNCHER_SLURM && !strstr(words, ": task 0: ")))
        return RC_CAUSE_LOGIN_FAILED;
    return RC_CAUSE_DAEMON_EXITED;
}

bool was_dropped_before_banner(const char *words)
{
    return strstr(words, "_exchange_identification") || strstr(words, "banner exchange: ");
}

#define BIT(outcome) (1U << (outcome))

/* The outcomes at the addresses that should have worked. */
static unsigned outcomes(const rc_daemon *daemon, rc_id from, rc_id to)
{
    unsigned seen = 0;
    for (size_t i = 0; i < daemon->attempt_count; i++) {
        const rc_attempt *attempt = &daemon->attempts[i];
        if (attempt->from == from && attempt->to == to &&
            (attempt->likely || attempt->outcome == RC_DIAL_SECURED))
            seen |= BIT(attempt->outcome);
    }
    return seen;
}

bool is_fault_of_root(const rc_daemon *daemon)
{
    return outcomes(daemon, RC_ROOT, daemon->id) & BIT(RC_DIAL_ERROR);
}

/* Judged by the way to the root, since the parent may have a fault of its own. */
rc_cause cause_of_no_link(const rc_daemon *daemon)
{
    unsigned up = outcomes(daemon, daemon->id, RC_ROOT);
    unsigned down = outcomes(daemon, RC_ROOT, daemon->id);
    if (up & BIT(RC_DIAL_ERROR))
        return RC_CAUSE_OUT_OF_RESOURCES;
    if ((up | down) & BIT(RC_DIAL_SECURED))
        return RC_CAUSE_MTU;
    if ((up | down) & (BIT(RC_DIAL_REFUSED) | BIT(RC_DIAL_PROHIBITED)))
        return RC_CAUSE_FIREWALL_REJECT;
    if (up == BIT(RC_DIAL_NO_ROUTE) || down == BIT(RC_DIAL_NO_ROUTE) || !(up | down))
        return RC_CAUSE_NO_ROUTE;
    return RC_CAUSE_FIREWALL_DROP;
}

rc_cause cause_of_silence(const rc_daemon *daemon)
{
    unsigned down = outcomes(daemon, RC_ROOT, daemon->id);
    if (!down || (down & (BIT(RC_DIAL_CONNECTED) | BIT(RC_DIAL_SECURED))))
        return RC_CAUSE_HUNG;
    return down & BIT(RC_DIAL_REFUSED) ? RC_CAUSE_DAEMON_EXITED : RC_CAUSE_UNREACHABLE;
}
