/* From the evidence to the cause. */
#include "launch/cause.h"

#include <signal.h>
#include <sys/wait.h>

#include "tests/property.h"

#define NODE 3

static void an_ended_login_is_judged_by_its_status_and_words(void **state)
{
    (void)state;
    static const struct {
        int status, signal;
        const char *words, *cause;
    } cases[] = {
        {255, 0, "ssh: Could not resolve hostname n: Name or service not known\n", "unknown-host"},
        {255, 0, "me@n: Permission denied (publickey).\n", "login-failed"},
        {127, 0, "", "not-installed"},
        {126, 0, "", "not-installed"},
        {1, 0, "/opt/rc: Command not found.\n", "not-installed"},
        {1, 0, "module: not found\n/opt/rc gave up\nfile not found\n", "daemon-exited"},
        {0, 0, "/opt/rc: not found\n", "daemon-exited"},
        {0, SIGKILL, "", "daemon-exited"},
    };
    rc_config *config = rc_config_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int status = W_EXITCODE(cases[i].status, cases[i].signal);
        rc_cause cause = cause_of_ended_login(config, "/opt/rc", status, cases[i].words);
        assert_string_equal(rc_cause_name(cause), cases[i].cause);
    }
    rc_config_free(config);
}

static void only_a_drop_before_the_banner_is_worth_a_retry(void **state)
{
    (void)state;
    assert_true(was_dropped_before_banner("kex_exchange_identification: read: Connection reset"));
    assert_false(was_dropped_before_banner("Host key verification failed."));
}

static const char *judge(rc_cause (*by)(const rc_daemon *daemon), rc_dial up, rc_dial down)
{
    const rc_attempt attempts[] = {
        {.from = NODE, .to = RC_ROOT, .likely = true, .outcome = up},
        {.from = RC_ROOT, .to = NODE, .likely = true, .outcome = down},
        /* Neither a decoy address nor the way to a parent may sway the verdict. */
        {.from = RC_ROOT, .to = NODE, .outcome = RC_DIAL_REFUSED},
        {.from = NODE, .to = 1, .likely = true, .outcome = RC_DIAL_SECURED},
    };
    return rc_cause_name(
        by(&(rc_daemon){.id = NODE, .attempts = attempts, .attempt_count = COUNT_OF(attempts)}));
}

static void a_missing_link_is_judged_by_the_dials_in_either_direction(void **state)
{
    (void)state;
    static const char *const causes[] = {[RC_DIAL_NO_ANSWER] = "firewall-drop",
                                         [RC_DIAL_NO_ROUTE] = "no-route",
                                         [RC_DIAL_REFUSED] = "firewall-reject",
                                         [RC_DIAL_PROHIBITED] = "firewall-reject",
                                         [RC_DIAL_SECURED] = "mtu"};
    for (rc_dial seen = 0; seen < COUNT_OF(causes); seen++) {
        if (!causes[seen])
            continue;
        assert_string_equal(judge(cause_of_no_link, seen, RC_DIAL_NO_ANSWER), causes[seen]);
        assert_string_equal(judge(cause_of_no_link, RC_DIAL_NO_ANSWER, seen), causes[seen]);
    }
}

static void silence_is_judged_by_what_the_hosts_kernel_says(void **state)
{
    (void)state;
    assert_string_equal(judge(cause_of_silence, 0, RC_DIAL_CONNECTED), "hung");
    assert_string_equal(judge(cause_of_silence, 0, RC_DIAL_REFUSED), "daemon-exited");
    assert_string_equal(judge(cause_of_silence, 0, RC_DIAL_NO_ANSWER), "unreachable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ended_login_is_judged_by_its_status_and_words),
        cmocka_unit_test(only_a_drop_before_the_banner_is_worth_a_retry),
        cmocka_unit_test(a_missing_link_is_judged_by_the_dials_in_either_direction),
        cmocka_unit_test(silence_is_judged_by_what_the_hosts_kernel_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
