/* `rollcall status`, `signal`, `stacks` and `down`: each asks a root one thing. */
#include "../../job/loop.h"
#include "../commands.h"
#include "../options.h"
#include "client.h"
#include "status.h"

#include <poll.h>
#include <sys/syscall.h>

#define ANSWER_MS 60000
#define EXIT_MS 5000

static void print_status(const char *text, const struct options *options)
{
    json_t *status = json_loads(text, 0, NULL);
    if (options->json) {
        json_dumpf(status, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (options->dot) {
        status_print_dot(stdout, status);
    } else {
        status_print_tree(stdout, status, options->unfolded);
        status_print_jobs(stdout, status, options->unfolded);
    }
    json_decref(status);
}

/* Returns the exit status, or -1. */
static int exchange(struct client *client, enum talk kind, const struct options *options,
                    rc_error *error)
{
    rc_buf question = talk_new(kind);
    rc_put_u32(&question, options->job);
    rc_put_string(&question, options->ranks);
    rc_put_u32(&question, (uint32_t)options->signal);
    line_send(client->line, &question, NULL);
    rc_reader reply;
    if (!client_receive(client, kind == ASK_DOWN ? 0 : ANSWER_MS, &reply, error))
        return -1;
    rc_get_u8(&reply);
    int status = (int)rc_get_u32(&reply);
    if (kind == ASK_STATUS)
        print_status(rc_get_string(&reply), options);
    else
        fputs(rc_get_string(&reply), stdout);
    if (!flush_stdout())
        return EXIT_ROLLCALL;
    fputs(rc_get_string(&reply), stderr);
    return status;
}

static int take_down(struct client *client, const struct options *options, rc_error *error)
{
    if (client->standing == STANDING_PRIVATE) {
        rc_fail(error, "%s keeps no overlay. To end its job, send it SIGTERM", client->title);
        return -1;
    }
    int root = (int)syscall(SYS_pidfd_open, client->root.pid, 0);
    int status = exchange(client, ASK_DOWN, options, error);
    if (root < 0)
        return status;
    if (!status) /* its reply is the last thing that it does */
        poll(&(struct pollfd){.fd = root, .events = POLLIN}, 1, EXIT_MS);
    close(root);
    return status;
}

static int ask(enum command command, enum talk kind, int argc, char **argv)
{
    int status;
    struct options *options = options_parse(command, argc, argv, &status);
    if (!options)
        return status;
    rc_error error;
    struct client *client = client_open(options->on, &error);
    if (!client)
        status = -1;
    else if (kind == ASK_DOWN)
        status = take_down(client, options, &error);
    else
        status = exchange(client, kind, options, &error);
    if (status < 0)
        fprintf(stderr, "rollcall: %s\n", error.text);
    client_free(client);
    options_free(options);
    return status < 0 ? EXIT_ROLLCALL : status;
}

int status_main(int argc, char **argv)
{
    return ask(COMMAND_STATUS, ASK_STATUS, argc, argv);
}

int signal_main(int argc, char **argv)
{
    return ask(COMMAND_SIGNAL, ASK_SIGNAL, argc, argv);
}

int stacks_main(int argc, char **argv)
{
    return ask(COMMAND_STACKS, ASK_STACKS, argc, argv);
}

int down_main(int argc, char **argv)
{
    return ask(COMMAND_DOWN, ASK_DOWN, argc, argv);
}
