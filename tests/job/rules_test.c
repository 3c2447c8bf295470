/* The rules for variables, addresses, attendance and the exit status. */
#include "../../job/attendance.h"
#include "../../job/root/addresses.h"
#include "../../job/root/outcome.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LIST(...) ((char *const[]){__VA_ARGS__, NULL})

static void assert_list(char *const *list, const char *expected)
{
    rc_buf text = {0};
    for (; list && *list; list++) {
        rc_put_raw(&text, " ", text.size ? 1 : 0);
        rc_put_raw(&text, *list, strlen(*list));
    }
    rc_put_u8(&text, 0);
    assert_string_equal((char *)text.data, expected);
    rc_buf_free(&text);
}

static void assert_and_free(char **list, const char *expected)
{
    assert_list(list, expected);
    free(list);
}

static void the_last_value_wins(void **state)
{
    (void)state;
    char *const *layers[] = {LIST("A=1", "AB=1", "B=1"), NULL, LIST("B=2", "A=", "B=x=y")};
    assert_and_free(env_merge(layers, 3), "A= B=x=y AB=1");
}

static void what_belongs_to_a_login_or_a_launcher_stays_behind(void **state)
{
    (void)state;
    assert_and_free(env_portable(LIST("HOSTNAME=a", "HOSTNAMES=a", "SSH_TTY=b", "PMI_FD=3",
                                      "PMIX_RANK=1", "PMIX_MCA_x=1", "SLURM_NODEID=0")),
                    "HOSTNAMES=a PMIX_MCA_x=1");
}

static void gpus_stay_behind_only_in_a_batch_job(void **state)
{
    (void)state;
    assert_and_free(env_portable(LIST("CUDA_VISIBLE_DEVICES=1")), "CUDA_VISIBLE_DEVICES=1");
    assert_and_free(env_portable(LIST("CUDA_VISIBLE_DEVICES=1", "PBS_JOBID=7")), "PBS_JOBID=7");
}

static void assert_avoids(const char *a, const char *b, const char *c, const char *expected)
{
    struct env avoided = {0};
    addresses_to_avoid((const char *[]){a, b, c}, 3, &avoided);
    assert_list(avoided.list, expected);
    env_free(&avoided);
}

static void shared_and_lonely_addresses_are_avoided(void **state)
{
    (void)state;
    assert_avoids("1 10.0.0.1/24/e 192.0.2.1/24/public fe80::1/64/e",
                  "2 10.0.0.2/24/e 10.1.0.2/24/fast 172.17.0.1/16/docker0",
                  "3 10.0.0.3/24/e 10.1.0.3/24/fast 172.17.0.1/16/docker0", "172.17.0.1 192.0.2.1");
}

static void routed_networks_are_kept(void **state)
{
    (void)state;
    assert_avoids("1 10.0.1.1/24/e", "2 10.0.2.1/24/e", "3 10.0.2.2/24/e", "");
    assert_avoids("1 10.0.0.1/24/e 10.9.0.1/31/rail", "2 10.0.0.2/24/e 10.9.0.3/31/rail",
                  "3 10.0.0.3/24/e", "");
}

static void one_machine_shares_nothing_with_itself(void **state)
{
    (void)state;
    assert_avoids("1 10.0.0.1/24/e", "2 10.0.0.1/24/e", "", "");
}

static void only_a_meeting_that_a_dead_rank_missed_is_stuck(void **state)
{
    (void)state;
    struct attendance total = NO_ATTENDANCE, waiting = NO_ATTENDANCE;
    waiting.awaited = 2;
    attendance_merge(&total, waiting);
    attendance_merge(&total, (struct attendance){.absent_rank = 5, .absent_meetings = 2});
    assert_false(attendance_is_stuck(&total));
    attendance_merge(&total, (struct attendance){.absent_rank = 6, .absent_meetings = 1});
    assert_true(attendance_is_stuck(&total));
    assert_int_equal(total.absent_rank, 6);
}

static void the_first_failure_that_is_one_decides(void **state)
{
    (void)state;
    struct outcome outcome = {0};
    outcome_add(&outcome, &(struct failure){.kind = FAILURE_ABORTED, .code = 0});
    assert_int_equal(outcome_status(&outcome), 0);
    outcome_add(&outcome, &(struct failure){.kind = FAILURE_ABORTED, .code = -1});
    outcome_add(&outcome, &(struct failure){.kind = FAILURE_LOST});
    assert_int_equal(outcome_status(&outcome), 255);
    outcome_free(&outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_value_wins),
        cmocka_unit_test(what_belongs_to_a_login_or_a_launcher_stays_behind),
        cmocka_unit_test(gpus_stay_behind_only_in_a_batch_job),
        cmocka_unit_test(shared_and_lonely_addresses_are_avoided),
        cmocka_unit_test(routed_networks_are_kept),
        cmocka_unit_test(one_machine_shares_nothing_with_itself),
        cmocka_unit_test(only_a_meeting_that_a_dead_rank_missed_is_stuck),
        cmocka_unit_test(the_first_failure_that_is_one_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
