/* `rollcall up`: forks a root that outlives the command, and returns when its roll call is over. */
#include "../../job/loop.h"
#include "../commands.h"
#include "../process.h"
#include "../run.h"
#include "../signals.h"
#include "address.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SLOW_READER_MS 2000 /* after the ranks' grace, how long a job's reader can delay `down` */

/* ---- The root -------------------------------------------------------------------------------- */

static void on_end(int signal, bool at_once, void *root)
{
    (void)signal, (void)at_once;
    ((struct root *)root)->going_down = true;
}

static void hurry_jobs(int fd, short what, void *root)
{
    (void)fd, (void)what;
    struct drive *drive;
    TAILQ_FOREACH (drive, &((struct root *)root)->drives, link)
        drive_hurry(drive, true);
}

static void end_jobs(struct root *root)
{
    uint64_t grace_ms = 0;
    struct drive *drive;
    TAILQ_FOREACH (drive, &root->drives, link) {
        if (drive->job)
            drive_take_down(drive);
        grace_ms = MAX(grace_ms, drive->setup.request->kill_grace_ms);
    }
    struct event *deadline = timer_new(root->base, hurry_jobs, root);
    timer_set(deadline, grace_ms + SLOW_READER_MS);
    while (!TAILQ_EMPTY(&root->drives))
        root_turn(root);
    event_free(deadline);
}

/* Whoever reads the command's output must see it end, and its directory may be unmounted. */
static void let_go_of_the_caller(int caller)
{
    prctl(PR_SET_PDEATHSIG, 0);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    if (chdir("/"))
        errno = 0; /* then it stays where it is */
    send(caller, "", 1, MSG_NOSIGNAL);
    close(caller);
}

static int keep_overlay(const struct options *options, int caller)
{
    struct root root;
    if (!root_init(&root, options))
        return EXIT_ROLLCALL;
    struct signals *signals =
        signals_new(root.base, &(struct signal_hooks){signals_ignore, on_end, &root});
    int status = run_here(&root);
    if (!status) {
        let_go_of_the_caller(caller);
        while (!root.going_down && !root.ended)
            root_turn(&root);
        end_jobs(&root);
        root_close(&root, false);
    }
    signals_free(signals);
    root_clear(&root);
    return status;
}

/* It keeps no descriptor of the caller's but stdio: a lock or a pipe would be held for days. */
static int become_root(const struct options *options, int caller, pid_t parent)
{
    const int first = STDERR_FILENO + 1;
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent || (caller != first && dup3(caller, first, O_CLOEXEC) < 0))
        return EXIT_ROLLCALL;
    closefrom(first + 1);
    return keep_overlay(options, first);
}

/* ---- The command ----------------------------------------------------------------------------- */

struct wait {
    pid_t root;
    bool over, ready;
};

static void pass_on(int signal, bool at_once, void *wait)
{
    (void)at_once;
    kill(((struct wait *)wait)->root, signal);
}

static void on_word(int fd, short what, void *arg)
{
    (void)what;
    struct wait *wait = arg;
    wait->ready = read(fd, &(char){0}, 1) == 1;
    wait->over = true;
}

static int await_root(pid_t root, int fd)
{
    struct event_base *base = rc_must(event_base_new());
    struct wait wait = {.root = root};
    struct signals *signals =
        signals_new(base, &(struct signal_hooks){signals_ignore, pass_on, &wait});
    struct event *word = watch_new(base, fd, on_word, &wait);
    while (!wait.over)
        event_base_loop(base, EVLOOP_ONCE);
    watch_close(&word);
    signals_free(signals);
    event_base_free(base);
    if (wait.ready)
        return EXIT_SUCCESS;
    int status = 0;
    waitpid(root, &status, 0);
    if (WIFSIGNALED(status))
        fprintf(stderr, "rollcall: the overlay's root died of signal %d\n", WTERMSIG(status));
    return WEXITSTATUS(status) ? WEXITSTATUS(status) : EXIT_ROLLCALL;
}

static int fork_root(const struct options *options)
{
    process_occupy_stdio();
    signal(SIGCHLD, SIG_DFL);
    int ends[2];
    pid_t parent = getpid();
    pid_t root = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (root < 0) {
        fprintf(stderr, "rollcall: cannot start the overlay's root: %s\n", describe_errno(errno));
        return EXIT_ROLLCALL;
    }
    close(ends[root ? 1 : 0]);
    return root ? await_root(root, ends[0]) : become_root(options, ends[1], parent);
}

int up_main(int argc, char **argv)
{
    int status;
    struct options *options = options_parse(COMMAND_UP, argc, argv, &status);
    if (!options)
        return status;
    rc_error error;
    bool named = address_check_name(options->name, &error);
    if (!named)
        fprintf(stderr, "rollcall: %s\n", error.text);
    status = named ? fork_root(options) : EXIT_ROLLCALL;
    options_free(options);
    return status;
}
