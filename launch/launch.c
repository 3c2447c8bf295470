/* Becoming the root. */
#include <errno.h>
#include <unistd.h>

#include "launch/launcher.h"
#include "launch/overlay.h"
#include "launch/roll.h"
#include "launch/starter.h"
#include "oob/rdma/rdma.h"

static bool check_request(const rc_host *hosts, size_t count, char *const *command, rc_error *error)
{
    if (count >= RC_MAX_DAEMONS)
        return rc_fail(error, "%zu hosts are more than the limit of %u", count, RC_MAX_DAEMONS - 1);
    for (size_t i = 0; i < count; i++)
        if (!rc_host_check(&hosts[i], error))
            return false;
    return !count || launcher_check_command(command, error);
}

/* Daemons on this machine use no interface, but a program may act on these settings too. */
static bool check_filter_here(struct interface_filter filter, rc_error *error)
{
    if (!*filter.include && !*filter.exclude)
        return true;
    struct interfaces interfaces = {0};
    bool valid = interfaces_find(&interfaces, filter, error) &&
                 (!*filter.include || interfaces_offer(&interfaces, &(struct contact){0}, error)) &&
                 interfaces_check_exclude(&interfaces, error);
    free(interfaces.at);
    return valid;
}

static bool blame_rdma_here(rc_error *error)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    return error && rc_fail(error, "%s cannot use --transport rdma: %s", name, error->text);
}

static bool listen_here(rc_overlay *overlay, rc_error *error)
{
    return overlay_listen(overlay, error) || (overlay->config->rdma && blame_rdma_here(error));
}

static bool make_key(rc_overlay *overlay, rc_error *error)
{
    uint8_t key[KEY_SIZE];
    if (getentropy(key, sizeof key))
        return rc_fail(error, "cannot make a key: %s", strerror(errno));
    tls_set_key(overlay->tls, key);
    OPENSSL_cleanse(key, sizeof key);
    return true;
}

static bool check_config(const rc_config *config, size_t host_count, rc_error *error)
{
    if (config->rdma && !rdma_is_built(error)) {
        blame_rdma_here(error);
        return false;
    }
    bool only_here = !host_count || config->launcher == LAUNCHER_LOCAL;
    return !only_here || check_filter_here(config->filter, error);
}

rc_overlay *rc_launch(struct event_base *base, const rc_config *config, const rc_host *hosts,
                      size_t count, char *const *command, rc_event_fn *on_event, void *arg,
                      rc_error *error)
{
    if (!check_request(hosts, count, command, error) ||
        (config && !check_config(config, count, error)))
        return NULL;

    rc_overlay *overlay = overlay_new(base, on_event, arg);
    overlay->size = (uint32_t)count + 1;
    overlay->config = config ? config_copy(config) : rc_config_new();
    overlay->command = strings_copy(command);
    overlay_wire(overlay);
    overlay->roll = roll_new(overlay);
    if (!count) {
        overlay_emit(overlay, RC_EVENT_READY, RC_ROOT, NULL);
        return overlay;
    }

    for (size_t i = 0; i < count; i++)
        starter_add(overlay->starter, (rc_id)i + 1, &hosts[i]);
    if (make_key(overlay, error) && listen_here(overlay, error)) {
        starter_begin(overlay->starter, 0);
        if (tls_prepare(overlay->tls, error))
            return overlay;
    }
    overlay_free(overlay);
    return NULL;
}

rc_overlay *rc_launch_self(struct event_base *base, const rc_config *config, const char *hosts,
                           rc_event_fn *on_event, void *arg, rc_error *error)
{
    rc_overlay *overlay = NULL;
    rc_hosts *list = rc_hosts_new();
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        rc_fail(error, "cannot find this program's own file: %s", strerror(errno));
    } else if (rc_hosts_parse(list, hosts, error)) {
        size_t count;
        const rc_host *all = rc_hosts_all(list, &count);
        overlay =
            rc_launch(base, config, all, count, (char *[]){program, NULL}, on_event, arg, error);
    }
    free(program);
    rc_hosts_free(list);
    return overlay;
}
