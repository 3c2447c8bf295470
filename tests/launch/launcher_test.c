/* The command lines that start daemons. */
#include "launch/launcher.h"

#include <stdio.h>

#include "tests/property.h"

static char **argv_with(const char *setting, const char *value, const rc_host *const *hosts,
                        size_t count, char *const *command)
{
    rc_config *config = rc_config_new();
    assert_true(rc_config_set(config, setting, value, NULL));
    char **argv = launcher_argv(config, hosts, count, command);
    rc_config_free(config);
    return argv;
}

/* As ssh does with a remote command. Frees the words. */
static char *join(char **words, size_t from)
{
    rc_buf line = {0};
    for (size_t i = from; words[i]; i++) {
        rc_put_raw(&line, words[i], strlen(words[i]));
        rc_put_u8(&line, words[i + 1] ? ' ' : '\0');
    }
    free(words);
    return (char *)line.data;
}

static void assert_login(const char *ssh, const rc_host *host, const char *expected)
{
    char *line = join(argv_with("ssh", ssh, &host, 1, (char *[]){"/opt/rc", "daemon", NULL}), 0);
    assert_string_equal(line, expected);
    free(line);
}

static void ssh_never_prompts_and_other_commands_get_none_of_its_options(void **state)
{
    (void)state;
    assert_login("/bin/ssh -4", &(rc_host){.name = "a.b", .user = "me", .port = 2222},
                 "/bin/ssh -4 -T -x -o BatchMode=yes -p 2222 -l me a.b exec /opt/rc daemon");
    assert_login("rsh", &(rc_host){.name = "a"}, "rsh a exec /opt/rc daemon");
}

static void any_words_reach_a_real_shell_unchanged(void **state)
{
    (void)state;
    enum {
        WORDS = 500
    };
    struct dice dice = {{14}};
    static char words[WORDS][12];
    char *command[WORDS + 3] = {"printf", "%s\\0"};
    rc_buf expected = {0};
    for (size_t i = 0; i < WORDS; i++) {
        for (size_t length = below(&dice, sizeof *words); length--;) {
            uint32_t byte = 1 + below(&dice, i % 4 ? 127 : 255);
            words[i][length] = (char)(byte == '\n' ? ' ' : byte);
        }
        command[i + 2] = words[i];
        rc_put_raw(&expected, words[i], strlen(words[i]) + 1);
    }
    const rc_host *host = &(rc_host){.name = "a"};
    char *line = join(argv_with("ssh", "rsh", &host, 1, command), 2);
    FILE *shell = popen(line, "r"); /* NOLINT(cert-env33-c): the shell is what is being tested */
    uint8_t printed[sizeof words + 1];
    size_t size = fread(printed, 1, sizeof printed, shell);
    assert_int_equal(pclose(shell), 0);
    assert_same_bytes((rc_bytes){printed, size}, rc_buf_bytes(&expected));
    rc_buf_free(&expected);
    free(line);
}

static void one_srun_serves_all_hosts_and_no_shell_is_involved(void **state)
{
    (void)state;
    const rc_host *hosts[] = {&(rc_host){.name = "n1"}, &(rc_host){.name = "n2"}};
    char *line = join(argv_with("launcher", "slurm", hosts, 2, (char *[]){"/a$b", NULL}), 0);
    assert_mentions(line, " --nodes=2 --ntasks=2 --nodelist n[1-2] /a$b");
    free(line);
}

static void srun_is_spared_the_variables_that_would_change_its_lines(void **state)
{
    (void)state;
    setenv("SLURM_LABELIO", "1", true);
    setenv("SLURM_JOB_ID", "7", true);
    rc_config *config = rc_config_new();
    assert_true(rc_config_set(config, "launcher", "slurm", NULL));
    char *variables = join(launcher_environment(config), 0);
    assert_mentions(variables, "SLURM_JOB_ID=7");
    assert_null(strstr(variables, "SLURM_LABELIO="));
    free(variables);
    rc_config_free(config);
}

static void a_command_that_cannot_travel_is_refused(void **state)
{
    (void)state;
    char *huge = rc_format("%16384s", "");
    rc_error error;
    assert_false(launcher_check_command((char *[]){NULL}, &error));
    assert_false(launcher_check_command((char *[]){"a", "b\nc", NULL}, &error));
    assert_mentions(error.text, "newline");
    assert_false(launcher_check_command((char *[]){huge, NULL}, &error));
    assert_mentions(error.text, "16384");
    assert_true(launcher_check_command((char *[]){huge + 100, NULL}, &error));
    free(huge);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ssh_never_prompts_and_other_commands_get_none_of_its_options),
        cmocka_unit_test(any_words_reach_a_real_shell_unchanged),
        cmocka_unit_test(one_srun_serves_all_hosts_and_no_shell_is_involved),
        cmocka_unit_test(srun_is_spared_the_variables_that_would_change_its_lines),
        cmocka_unit_test(a_command_that_cannot_travel_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
