/* For each cause, what it means and the one thing to try. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../../job/loop.h"
#include "report.h"

#define OPEN_PORTS "pass it (--ports 50000-50100)"
#define TUNNEL "A job whose ranks need no\nTCP between them can go through ssh instead (--tunnel)."

static bool uses(rc_overlay *overlay, const char *launcher)
{
    return !strcasecmp(rc_config_get(rc_settings(overlay), "launcher"), launcher);
}

static bool uses_rdma(rc_overlay *overlay)
{
    return !strcasecmp(rc_config_get(rc_settings(overlay), "transport"), "rdma");
}

static const char *on_failed_login(rc_overlay *overlay, const char *words)
{
    static const struct {
        const char *seen, *advice;
    } cases[] = {
        {"Too many open files", "Raise the limit on open files (ulimit -n), or lower --fanout."},
        {"cannot start", "Check that the launcher is installed here and that processes can start."},
        {"Permission denied", "Let ssh log in there without a password (ssh-copy-id HOST)."},
        {"Host key verification", "Log in by hand once, to check and accept its key (ssh HOST)."},
        {"Connection refused",
         "Start sshd there. If it is still starting, wait for it (--login-retries 30)."},
    };
    if (uses(overlay, "slurm"))
        return "Check that slurmd runs there (sinfo -N, then srun -N1 -w HOST true).";
    for (size_t i = 0; i < COUNT(cases); i++)
        if (strstr(words, cases[i].seen))
            return cases[i].advice;
    return "Make a plain login work first (ssh HOST true).";
}

static const char *on_slow_login(rc_overlay *overlay, const char *words)
{
    if (uses(overlay, "slurm"))
        return "Check that it can connect back to srun (srun -N1 -w HOST true).";
    return *words ? "See where the login stops (ssh HOST true): a login script may be waiting."
                  : "See where the login stops (ssh -v HOST true).";
}

static const char *on_exit_of_daemon(const rc_daemon *daemon)
{
    if (!daemon->pid)
        return "Look for an exit in its login scripts (ssh HOST echo ok).";
    if (strstr(daemon->words, "cannot listen"))
        return "Pass a range with a free port (--ports).";
    return "Look in that host's log for what ended it (journalctl, dmesg).";
}

/* No daemon that is up has a link of its own with the root, and more than one tried, or the one
 * that tried has links with others. */
static bool root_is_common_factor(rc_overlay *overlay)
{
    unsigned witnesses = 0;
    for (rc_id id = 1; id < rc_size(overlay); id++) {
        const rc_daemon *daemon = rc_describe(overlay, id);
        if (daemon->linked_to == RC_ROOT)
            return false;
        witnesses += daemon->linked_to != RC_NOBODY || daemon->attempt_count;
    }
    return witnesses > 1;
}

static char *on_firewall(rc_overlay *overlay, const char *doing, const char *hosts)
{
    const char *head = name_of(overlay, RC_ROOT);
    const char *ports = rc_config_get(rc_settings(overlay), "ports");
    bool common = root_is_common_factor(overlay);
    const char *where = common ? head : "both";
    char *verdict = common
                        ? rc_format("No host got through to %s, so %s is the common factor: "
                                    "its firewall is %s TCP.",
                                    head, head, doing)
                        : rc_format("A firewall is %s TCP between %s and %s.", doing, head, hosts);
    char *advice =
        *ports ? rc_format("%s\nOpen ports %s on %s. " TUNNEL, verdict, ports, where)
               : rc_format("%s\nOpen a range on %s and " OPEN_PORTS ". " TUNNEL, verdict, where);
    free(verdict);
    return advice;
}

static char *on_blocked_rdma(rc_overlay *overlay, const char *fate, const char *hosts)
{
    return rc_format(
        "RDMA connections between %s and %s are %s.\n"
        "Test the fabric (rping); RoCE needs UDP port 4791 open. Or use --transport tcp.",
        name_of(overlay, RC_ROOT), hosts, fate);
}

static const char *on_no_rdma(const char *words)
{
    if (strstr(words, "rdma-core"))
        return "Install rdma-core there, and a Rollcall that was built with it.";
    if (strstr(words, "no RDMA port is active"))
        return "Check the port's cable, its switch and its subnet manager (rdma link).";
    if (strstr(words, "(no active RDMA port)"))
        return "Give its RDMA port an IP address (ip address), and allow that in --if-include.";
    return "Check its drivers and /dev/infiniband (ibv_devices), or use --transport tcp.";
}

static const char *on_shortage(rc_overlay *overlay, const rc_daemon *daemon)
{
    for (size_t i = 0; i < daemon->attempt_count; i++) {
        const rc_attempt *attempt = &daemon->attempts[i];
        if (attempt->from != daemon->id)
            continue;
        if (attempt->error == EMFILE)
            return "Raise the limit on open files there (ulimit -n).";
        if (attempt->error == ENOMEM && uses_rdma(overlay))
            return "It may lock too little memory for RDMA. Raise the limit that a login gets "
                   "there\n"
                   "(ulimit -l; memlock in /etc/security/limits.conf).";
    }
    return "Look in that host's log for what it has run out of (dmesg).";
}

static char *on_no_route(rc_overlay *overlay, const char *hosts)
{
    const char *head = name_of(overlay, RC_ROOT);
    if (root_is_common_factor(overlay))
        return rc_format("No host has a route to %s, so %s is the common factor.\n"
                         "Give it an address on the hosts' network. " TUNNEL,
                         head, head);
    return rc_format("%s and %s have no usable address in common.\n"
                     "Put them on one network, or add a route. " TUNNEL,
                     head, hosts);
}

static char *on_mtu(rc_overlay *overlay, const char *hosts)
{
    const char *head = name_of(overlay, RC_ROOT);
    bool common = root_is_common_factor(overlay);
    return rc_format("Small packets pass between %s and %s, and full-sized ones vanish.%s%s%s\n"
                     "Lower the MTU to what the path carries (ip link set DEVICE mtu BYTES).",
                     head, hosts, common ? "\nThe common factor is " : "", common ? head : "",
                     common ? "." : "");
}

const char *advice_of_its_own(rc_overlay *overlay, const rc_daemon *daemon)
{
    switch (daemon->cause) {
    case RC_CAUSE_UNKNOWN_HOST:
        return "Check the spelling. If the name is new, wait for it (--login-retries 30).";
    case RC_CAUSE_LOGIN_FAILED:
        return on_failed_login(overlay, daemon->words);
    case RC_CAUSE_LOGIN_TIMEOUT:
        return on_slow_login(overlay, daemon->words);
    case RC_CAUSE_NOT_INSTALLED:
        return strstr(daemon->words, "shared librar")
                   ? "Install that library there."
                   : "Install Rollcall at that path there, or say where all hosts have it "
                     "(--prefix DIR).";
    case RC_CAUSE_VERSION_MISMATCH:
        return "Install this version there, or say where all hosts have it (--prefix DIR).";
    case RC_CAUSE_DAEMON_EXITED:
        return on_exit_of_daemon(daemon);
    case RC_CAUSE_NO_ROUTE:
        return *daemon->contact
                   ? ""
                   : "Name an interface that every host has (--if-include, --if-exclude).";
    case RC_CAUSE_NO_RDMA:
        return on_no_rdma(daemon->words);
    case RC_CAUSE_OUT_OF_RESOURCES:
        return on_shortage(overlay, daemon);
    case RC_CAUSE_HUNG:
        return "See whether the daemon is stopped, or the host is swapping (ps, vmstat).";
    case RC_CAUSE_UNREACHABLE:
        return "Check that host's power and network (ping HOST).";
    default:
        return "";
    }
}

char *advice_for(rc_overlay *overlay, const rc_daemon *daemon, const char *hosts)
{
    const char *own = advice_of_its_own(overlay, daemon);
    if (*own)
        return rc_format("%s", own);
    switch (daemon->cause) {
    case RC_CAUSE_FIREWALL_DROP:
        return uses_rdma(overlay) ? on_blocked_rdma(overlay, "not answered", hosts)
                                  : on_firewall(overlay, "dropping", hosts);
    case RC_CAUSE_FIREWALL_REJECT:
        return uses_rdma(overlay) ? on_blocked_rdma(overlay, "rejected", hosts)
                                  : on_firewall(overlay, "rejecting", hosts);
    case RC_CAUSE_NO_ROUTE:
        return on_no_route(overlay, hosts);
    case RC_CAUSE_MTU:
        return on_mtu(overlay, hosts);
    default:
        return rc_format("%s", "");
    }
}
