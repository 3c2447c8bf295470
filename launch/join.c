/* Becoming a daemon: the greeting, and the bootstrap that answers it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "launch/bootstrap.h"
#include "launch/starter.h"
#include "launch/upstream.h"

static bool take_setup(struct upstream *upstream, rc_reader body)
{
    rc_overlay *overlay = upstream->overlay;
    struct setup setup;
    if (overlay->config)
        return false;
    bool valid = setup_read(body, &setup);
    overlay->size = setup.size;
    overlay->config = setup.config;
    overlay->command = setup.command;
    upstream->root_contact = setup.root_contact;
    return valid;
}

static bool take_hosts(struct upstream *upstream, rc_reader body)
{
    while (body.left) {
        rc_host host;
        rc_id id = host_unpack(&body, &host);
        if (id >= upstream->overlay->size || !rc_host_check(&host, NULL))
            return false;
        starter_add(upstream->overlay->starter, id, &host);
    }
    return true;
}

/* The address that the login came from is known to lead to the starter. */
static void prefer_login_address(const struct upstream *upstream)
{
    const char *connection = getenv("SSH_CONNECTION");
    char *client = rc_must(connection ? strndup(connection, strcspn(connection, " ")) : strdup(""));
    struct address address;
    if (address_parse(client, &address))
        oob_prefer(upstream->overlay->oob, upstream->starter, &address);
    free(client);
}

static rc_cause cause_of_unfitness(const rc_overlay *overlay)
{
    struct interfaces interfaces;
    if (!overlay->transport)
        return RC_CAUSE_NO_RDMA;
    if (!interfaces_find(&interfaces, overlay->config->filter, NULL))
        return RC_CAUSE_DAEMON_EXITED;
    bool has_address = interfaces_offer(&interfaces, &(struct contact){0}, NULL);
    overlay->transport->vet(overlay->transport, &interfaces);
    bool can_use_one = interfaces_offer(&interfaces, &(struct contact){0}, NULL);
    free(interfaces.at);
    if (can_use_one)
        return RC_CAUSE_DAEMON_EXITED;
    return has_address ? RC_CAUSE_NO_RDMA : RC_CAUSE_NO_ROUTE;
}

static void report_unfit(struct upstream *upstream)
{
    rc_buf body = {0};
    rc_put_u8(&body, (uint8_t)cause_of_unfitness(upstream->overlay));
    rc_put_string(&body, upstream->error.text);
    overlay_tell_root(upstream->overlay, NOTE_UNFIT, &body);
}

static void take_place(struct upstream *upstream, const struct welcome *welcome)
{
    rc_overlay *overlay = upstream->overlay;
    rc_buf body = {0};
    rc_put_string(&body, oob_contact(overlay->oob));
    rc_put_u8(&body, interfaces_check_exclude(oob_interfaces(overlay->oob), NULL));
    overlay_tell_root(overlay, NOTE_JOINED, &body);

    oob_learn(overlay->oob, RC_ROOT, upstream->root_contact);
    oob_learn(overlay->oob, upstream->starter, welcome->starter_contact);
    prefer_login_address(upstream);
    rc_id parent = routes_parent(rml_routes(overlay->rml), overlay->self);
    if (parent == RC_ROOT || parent == upstream->starter)
        rml_introduce(overlay->rml, parent);
    starter_begin(overlay->starter, welcome->login_ms);
    upstream->joined = true;
}

static bool take_welcome(struct upstream *upstream, const struct note *note)
{
    rc_overlay *overlay = upstream->overlay;
    struct welcome welcome;
    if (!overlay->config || note->to >= overlay->size || note->from >= note->to ||
        !welcome_read(note->body, upstream->seal, &welcome))
        return false;
    tls_set_key(overlay->tls, welcome.key);
    OPENSSL_cleanse(welcome.key, sizeof welcome.key);
    overlay->self = note->to;
    upstream->starter = note->from;
    overlay_wire(overlay);
    if (overlay_listen(overlay, &upstream->error)) {
        take_place(upstream, &welcome);
    } else {
        report_unfit(upstream);
        upstream->failed = true;
    }
    return true;
}

void join_take_note(struct upstream *upstream, const struct note *note)
{
    if ((note->kind == NOTE_SETUP && !take_setup(upstream, note->body)) ||
        (note->kind == NOTE_HOSTS && !take_hosts(upstream, note->body)) ||
        (note->kind == NOTE_WELCOME && !take_welcome(upstream, note)))
        upstream->failed = !rc_fail(&upstream->error, "the bootstrap is damaged");
    else if (note->kind == NOTE_END)
        upstream->failed = !rc_fail(&upstream->error, "the launch was called off");
}

/* So that nothing the program reads or prints can disturb the channel. */
static int take_descriptor(int fd)
{
    int own = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = own < 0 ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return -1;
    dup2(nothing, fd);
    close(nothing);
    return own;
}

/* It greets before it reads: under srun, one bad node withholds the input from all. */
static bool greet(struct upstream *upstream)
{
    if (isatty(STDIN_FILENO))
        return rc_fail(&upstream->error, "a daemon is started by the launcher, not by hand");
    int in = take_descriptor(STDIN_FILENO);
    int out = in < 0 ? -1 : take_descriptor(STDOUT_FILENO);
    if (out < 0)
        return rc_fail(&upstream->error, "cannot take over stdio: %s", strerror(errno));

    struct greeting greeting = {.protocol = PROTOCOL_VERSION, .pid = getpid()};
    snprintf(greeting.version, sizeof greeting.version, "%s", rc_version());
    const char *task = getenv("SLURM_PROCID");
    const char *node = getenv("SLURMD_NODENAME");
    uint64_t label;
    if (task && node && rc_parse_number(task, 0, RC_MAX_DAEMONS, &label)) {
        upstream->label = greeting.label = (uint32_t)label;
        snprintf(greeting.name, sizeof greeting.name, "%s", node);
        upstream->seal = seal_new(greeting.public_key);
        greeting.has_public_key = true;
    }
    upstream->channel =
        channel_new(upstream->overlay->base, in, out, upstream->label, &upstream_events, upstream);
    channel_greet(upstream->channel, &greeting);
    channel_flush(upstream->channel);
    return true;
}

static bool await_bootstrap(struct upstream *upstream)
{
    while (!upstream->joined && !upstream->failed)
        if (!channel_wait(upstream->channel) && !upstream->joined)
            return rc_fail(&upstream->error, "the login ended before the bootstrap came");
    return upstream->joined;
}

rc_overlay *rc_join(struct event_base *base, rc_event_fn *on_event, void *arg, rc_error *error)
{
    rc_overlay *overlay = overlay_new(base, on_event, arg);
    struct upstream *upstream = overlay->upstream = zeroes(1, sizeof *upstream);
    upstream->overlay = overlay;
    if (greet(upstream) && tls_prepare(overlay->tls, &upstream->error) && await_bootstrap(upstream))
        return overlay;
    rc_fail(error, "%s", upstream->error.text);
    overlay_free(overlay);
    return NULL;
}
