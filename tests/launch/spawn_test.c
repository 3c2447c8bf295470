/* rc_spawn() and rc_find_program(), with real children. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/property.h"

#define DEADLINE_S 60

static pid_t start_shell(const char *script, rc_command command)
{
    command.path = "/bin/sh";
    command.argv = (char *[]){"sh", "-c", (char *)script, NULL};
    command.envp = (char *[]){"PATH=/usr/bin:/bin", "GIVEN=yes", NULL};
    return rc_spawn(&command);
}

static int status_of(pid_t pid)
{
    int status;
    assert_true(pid > 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

static void assert_prints(const char *script, const char *expected)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0); /* without O_CLOEXEC, like a careless program's */
    rc_command command = {
        .fds = (int[]){-1, ends[1], RC_NO_FD, -1}, .fd_count = 4, .directory = "/usr"};
    assert_int_equal(status_of(start_shell(script, command)), 0);
    close(ends[1]);
    char printed[256] = "";
    assert_true(read(ends[0], printed, sizeof printed - 1) >= 0);
    close(ends[0]);
    assert_string_equal(printed, expected);
}

static void a_child_gets_its_directory_environment_and_a_session(void **state)
{
    (void)state;
    setenv("KEPT_BACK", "no", true);
    assert_prints("echo $PWD $GIVEN$KEPT_BACK $(($(cut -d' ' -f6 /proc/$$/stat) == $$))",
                  "/usr yes 1\n");
}

static void a_child_gets_only_the_descriptors_that_are_named(void **state)
{
    (void)state;
    assert_prints("for n in 0 1 2 3 4 5 6 7 8 9; do [ ! -e /proc/$$/fd/$n ] || echo $n; done; cat",
                  "0\n1\n3\n");
}

static void descriptors_may_come_in_any_order(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_in_range(ends[1], 3, 9);
    for (int place = 0; place < 10; place++) {
        int fds[10];
        for (int i = 0; i < 10; i++)
            fds[i] = i == place ? ends[1] : STDERR_FILENO;
        char *script = rc_format("printf %d >&%d", place, place);
        assert_int_equal(status_of(start_shell(script, (rc_command){.fds = fds, .fd_count = 10})),
                         0);
        char printed;
        assert_int_equal(read(ends[0], &printed, 1), 1);
        assert_int_equal(printed, '0' + place);
        free(script);
    }
    close(ends[0]);
    close(ends[1]);
}

static void ignored_and_blocked_signals_are_not_inherited_and_stay_ours(void **state)
{
    (void)state;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, SIG_IGN);
    assert_int_equal(status_of(start_shell("kill -USR1 $$", (rc_command){0})), SIGUSR1);
    assert_int_equal(status_of(start_shell("kill -USR2 $$", (rc_command){0})), SIGUSR2);
    sigset_t ours;
    sigprocmask(SIG_UNBLOCK, &blocked, &ours);
    assert_true(sigismember(&ours, SIGUSR2) && !sigismember(&ours, SIGTERM));
    assert_true(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

static void a_failure_to_start_is_an_errno_and_leaves_no_child(void **state)
{
    (void)state;
    char *nothing[] = {NULL};
    const struct {
        rc_command command;
        int error;
    } cases[] = {
        {{.path = "/absent"}, ENOENT},
        {{.path = "/etc/passwd"}, EACCES},
        {{.path = "/bin/true", .directory = "/etc/passwd"}, ENOTDIR},
        {{.path = "/bin/true", .fds = (int[]){999}, .fd_count = 1}, EBADF},
        {{.path = "/bin/true", .fds = (int[17]){0}, .fd_count = 17}, EINVAL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rc_command command = cases[i].command;
        command.argv = command.envp = nothing;
        assert_int_equal(rc_spawn(&command), -1);
        assert_int_equal(errno, cases[i].error);
        assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    }
}

static void an_orphan_gets_the_signal_that_was_asked_for(void **state)
{
    (void)state;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t parent = fork();
    if (!parent)
        _exit(start_shell("exec sleep 50", (rc_command){.orphan_signal = SIGTERM}) < 0);
    assert_int_equal(status_of(parent), 0);
    int status;
    assert_true(wait(&status) > 0);
    assert_int_equal(status, SIGTERM);
}

static void assert_found(const char *name, const char *search, const char *expected, int error)
{
    char *path = rc_find_program(name, search);
    assert_int_equal(path ? 0 : errno, error);
    assert_string_equal(path ? path : "", expected);
    free(path);
}

static void programs_are_found_as_a_shell_finds_them(void **state)
{
    (void)state;
    assert_int_equal(chdir("/bin"), 0);
    assert_found("sh", "/absent:/bin:/usr/bin", "/bin/sh", 0);
    assert_found("sh", "/absent:", "./sh", 0);
    assert_found("./sh", "/absent", "./sh", 0);
    assert_found("sh", "/absent", "", ENOENT);
    assert_found("", "/bin", "", ENOENT);
    assert_found("passwd", "/etc:/absent", "", EACCES);
    assert_found("/etc", NULL, "", EACCES);
}

int main(void)
{
    alarm(DEADLINE_S);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_gets_its_directory_environment_and_a_session),
        cmocka_unit_test(a_child_gets_only_the_descriptors_that_are_named),
        cmocka_unit_test(descriptors_may_come_in_any_order),
        cmocka_unit_test(ignored_and_blocked_signals_are_not_inherited_and_stay_ours),
        cmocka_unit_test(a_failure_to_start_is_an_errno_and_leaves_no_child),
        cmocka_unit_test(an_orphan_gets_the_signal_that_was_asked_for),
        cmocka_unit_test(programs_are_found_as_a_shell_finds_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
