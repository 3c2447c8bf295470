/* `rollcall run`: launches an overlay, runs one job on it, and says how that went. */
#include "run.h"

#include "commands.h"
#include "live/guest.h"
#include "mpir.h"
#include "signals.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct origin run_origin(const char *host, struct rlimit files)
{
    char *directory = get_current_dir_name();
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    return (struct origin){.env = environ,
                           .host = host,
                           .directory = directory ? directory : rc_format("%s", ""),
                           .terminal = isatty(STDOUT_FILENO),
                           .rows = window.ws_row,
                           .columns = window.ws_col,
                           .debugged = mpir_is_debugged(),
                           .files = files};
}

static bool save_report(const json_t *report, void *root, rc_error *error)
{
    return report_save(((struct root *)root)->options->report_path, report, error);
}

int run_here(struct root *root)
{
    struct drive *drive = drive_new(&(struct drive_setup){
        .root = root,
        .request = &root->options->request,
        .origin = run_origin(root->host, root->files),
        .stdio = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
        .launcher = getpid(),
        .save_report = root->options->report_path ? save_report : NULL,
        .arg = root,
    });
    struct signals *signals =
        signals_new(root->base, &(struct signal_hooks){drive_forward, drive_interrupt, drive});
    drive_launch(drive);
    while (drive_step(drive) && drive->stage != DRIVE_REPORTED)
        root_turn(root);
    int status = drive->status;
    if (status || !root_is_kept(root)) /* without waiting for the report's reader */
        root_close(root, drive->hurried);
    while (drive_step(drive))
        root_turn(root);
    mpir_withdraw();
    signals_free(signals);
    free((char *)drive->setup.origin.directory);
    drive_free(drive);
    return status;
}

int run_main(int argc, char **argv)
{
    int status = EXIT_ROLLCALL;
    struct client *client = NULL;
    struct options *options =
        options_parse_on(COMMAND_RUN, argc, argv, &status, guest_find_nodes, &client);
    struct root root;
    if (options && client) {
        status = guest_run(client, options);
    } else if (options && root_init(&root, options)) {
        status = run_here(&root);
        root_clear(&root);
    } else if (options) {
        status = EXIT_ROLLCALL;
    }
    options_free(options);
    client_free(client);
    return status;
}
