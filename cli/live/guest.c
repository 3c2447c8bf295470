#include "guest.h"

#include "../../job/io/relay.h"
#include "../../job/loop.h"
#include "../../job/root/petition.h"
#include "../commands.h"
#include "../mpir.h"
#include "../run.h"
#include "../signals.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>

#define STOPPED_ROOT_MS 60000

struct guest {
    struct client *client;
    const struct options *options;
    struct outcome outcome; /* for when the root does not give one */
    json_t *report;
    bool ranks_are_held;
};

const struct node *guest_find_nodes(const char *on, uint32_t *count, void *arg, rc_error *error)
{
    static const char *const refusals[] = {
        [STANDING_PRIVATE] = "takes no other jobs. `rollcall up` starts an overlay that does",
        [STANDING_STARTING] = "is not ready yet",
        [STANDING_OPEN] = "has lost all its hosts",
        [STANDING_GOING_DOWN] = "is going down",
    };
    struct client *client = *(struct client **)arg = client_open(on, error);
    if (!client)
        return NULL;
    *count = client->node_count;
    if (!client->node_count)
        rc_fail(error, "%s %s", client->title, refusals[client->standing % COUNT(refusals)]);
    return client->nodes;
}

static void add_failure(struct guest *guest, enum failure_kind kind, int code, const char *text)
{
    outcome_add(&guest->outcome,
                &(struct failure){.kind = kind, .rank = NO_RANK, .code = code, .text = text});
}

static void on_forward(int signal, void *guest)
{
    rc_buf message = talk_new(ASK_FORWARD);
    rc_put_u32(&message, (uint32_t)signal);
    line_send(((struct guest *)guest)->client->line, &message, NULL);
}

static void on_end(int signal, bool at_once, void *arg)
{
    struct guest *guest = arg;
    rc_buf message = talk_new(ASK_INTERRUPT);
    rc_put_u32(&message, (uint32_t)signal);
    rc_put_u8(&message, at_once);
    line_send(guest->client->line, &message, NULL);
    if (!at_once)
        add_failure(guest, FAILURE_INTERRUPTED, signal, NULL);
    guest->client->patience_ms = 0;
}

/* The root keeps the time, but cannot while it is stopped. */
static void on_timeout(int fd, short what, void *guest)
{
    (void)fd, (void)what;
    ((struct guest *)guest)->client->patience_ms = 0;
}

static void hand_over(struct guest *guest, int input)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    struct origin origin = run_origin(host, files);
    guest->ranks_are_held = origin.debugged;
    rc_buf message = talk_new(ASK_RUN);
    rc_put_u8(&message, guest->options->report_path != NULL);
    petition_pack(&guest->options->request, &origin, &message);
    line_send(guest->client->line, &message, (int[]){input, STDOUT_FILENO, STDERR_FILENO});
    free((char *)origin.directory);
}

static int tell_own_outcome(struct guest *guest, const char *trouble)
{
    add_failure(guest, FAILURE_SYSTEM, 0, trouble);
    outcome_print_rest(stderr, &guest->outcome, &(struct telling){0});
    json_decref(guest->report);
    guest->report = json_pack("{s:[]}", "failures");
    outcome_to_json(guest->report, &guest->outcome);
    return outcome_status(&guest->outcome);
}

static int await_status(struct guest *guest)
{
    rc_error error;
    for (rc_reader message; client_receive(guest->client, 0, &message, &error);) {
        enum talk kind = rc_get_u8(&message);
        if (kind == TELL_ROSTER) {
            mpir_show(rc_get_raw(&message, message.left));
            if (guest->ranks_are_held)
                on_forward(SIGCONT, guest);
            continue;
        }
        if (kind == TELL_REPORT) {
            guest->report = json_loads(rc_get_string(&message), 0, NULL);
            continue;
        }
        int status = (int)rc_get_u32(&message);
        rc_get_string(&message);
        fputs(rc_get_string(&message), stderr);
        return status;
    }
    return tell_own_outcome(guest, error.text);
}

/* The root is not in the terminal's session, so it would take what is typed even while we are
 * stopped or in the background. It gets a pipe instead, which we fill. */
static int run_with_input(struct guest *guest)
{
    int input = STDIN_FILENO;
    struct relay *relay = NULL;
    if (isatty(input) && guest->options->request.stdin_rank != STDIN_NONE &&
        !(relay = relay_new(guest->client->base, STDIN_FILENO, &input)))
        return tell_own_outcome(guest, describe_errno(errno));
    hand_over(guest, input);
    int status = await_status(guest);
    relay_free(relay);
    return status;
}

int guest_run(struct client *client, const struct options *options)
{
    struct guest guest = {.client = client, .options = options};
    signal(SIGPIPE, SIG_IGN);
    client->patience_ms = STOPPED_ROOT_MS;
    struct signals *signals =
        signals_new(client->base, &(struct signal_hooks){on_forward, on_end, &guest});
    struct event *timeout = timer_new(client->base, on_timeout, &guest);
    if (options->request.timeout_ms)
        timer_set(timeout, options->request.timeout_ms);

    int status = run_with_input(&guest);
    mpir_withdraw();

    rc_error error;
    if (options->report_path && guest.report &&
        !report_save(options->report_path, guest.report, &error)) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        status = status ? status : EXIT_ROLLCALL;
    }
    event_free(timeout);
    signals_free(signals);
    json_decref(guest.report);
    outcome_free(&guest.outcome);
    return status;
}
