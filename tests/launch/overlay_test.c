/* The public API over real daemons on this machine. This program is its own daemon: it does what
 * the root's messages ask. */
#include <event2/event.h>
#include <rollcall.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define DAEMONS 7
#define DEADLINE_S 30
#define NOTHING ((rc_bytes){NULL, 0})

enum {
    TAG_ECHO,    /* comes back as TAG_REPLY */
    TAG_FORWARD, /* goes on to the last daemon, and from there back as TAG_REPLY */
    TAG_REPLY,
    TAG_SUM,     /* all reduce their ids */
    TAG_BARRIER, /* all but daemon 1 enter one */
    TAG_ABORT,
};

static void add(rc_buf *total, rc_bytes part, void *arg)
{
    (void)arg;
    rc_reader so_far = rc_read(rc_buf_bytes(total));
    rc_reader more = rc_read(part);
    uint32_t sum = rc_get_u32(&so_far) + rc_get_u32(&more);
    total->size = 0;
    rc_put_u32(total, sum);
}

static rc_status sum_ids(rc_overlay *overlay, rc_result_fn *done, void *arg)
{
    rc_buf id = {0};
    rc_put_u32(&id, rc_self(overlay));
    rc_status status = rc_reduce(overlay, NULL, rc_buf_bytes(&id), add, done, arg);
    rc_buf_free(&id);
    return status;
}

/* ---- The daemon ---- */

static void ignore_result(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay, (void)result, (void)arg;
}

static void obey(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)arg;
    if (message->tag == TAG_ECHO)
        rc_send(overlay, RC_ROOT, TAG_REPLY, message->bytes);
    else if (message->tag == TAG_FORWARD)
        rc_send(overlay, rc_size(overlay) - 1, TAG_ECHO, message->bytes);
    else if (message->tag == TAG_SUM)
        sum_ids(overlay, ignore_result, NULL);
    else if (message->tag == TAG_BARRIER && rc_self(overlay) != 1)
        rc_barrier(overlay, NULL, ignore_result, NULL);
    else if (message->tag == TAG_ABORT)
        rc_abort(overlay, "the disk is on fire");
}

static void on_daemon_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    (void)arg;
    if (event->kind == RC_EVENT_ENDED)
        rc_close(overlay, NULL, NULL);
}

static int be_daemon(void)
{
    struct event_base *base = event_base_new();
    rc_overlay *overlay = rc_join(base, on_daemon_event, NULL, NULL);
    for (rc_tag tag = TAG_ECHO; overlay && tag <= TAG_ABORT; tag++)
        rc_listen(overlay, tag, obey, NULL);
    event_base_dispatch(base);
    event_base_free(base);
    return !overlay;
}

/* ---- The root ---- */

struct root {
    struct event_base *base;
    rc_overlay *overlay;
    size_t events[RC_EVENT_ENDED + 1];
    rc_id subject;
    char reason[64];
    size_t replies, results;
    rc_id reply_from;
    rc_buf bytes; /* of all replies, or of the last result */
    rc_status status;
    rc_id lost;
};

static void on_root_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    (void)overlay;
    struct root *root = arg;
    root->events[event->kind]++;
    root->subject = event->daemon;
    strncpy(root->reason, event->reason ? event->reason : "", sizeof root->reason - 1);
}

static void on_reply(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)overlay;
    struct root *root = arg;
    root->replies++;
    root->reply_from = message->from;
    rc_put_raw(&root->bytes, message->bytes.data, message->bytes.size);
}

static void on_result(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay;
    struct root *root = arg;
    root->results++;
    root->status = result->status;
    root->lost = result->lost_count == 1 ? result->lost[0] : RC_NOBODY;
    root->bytes.size = 0;
    rc_put_raw(&root->bytes, result->bytes.data, result->bytes.size);
}

static void await(struct root *root, const size_t *counter, size_t count)
{
    while (*counter < count)
        event_base_loop(root->base, EVLOOP_ONCE);
}

static void launch(struct root *root, size_t count, char *program)
{
    rc_host hosts[DAEMONS];
    for (size_t i = 0; i < count; i++)
        hosts[i] = (rc_host){.name = "here"};
    rc_config *config = rc_config_new();
    assert_true(rc_config_set(config, "launcher", "local", NULL));
    assert_true(rc_config_set(config, "routing", "radix:2", NULL));
    assert_true(rc_config_set(config, "fanout", "3", NULL));
    alarm(DEADLINE_S);
    root->base = event_base_new();
    root->overlay = rc_launch(root->base, config, hosts, count, (char *[]){program, "daemon", NULL},
                              on_root_event, root, NULL);
    rc_config_free(config);
    assert_non_null(root->overlay);
    rc_listen(root->overlay, TAG_REPLY, on_reply, root);
}

static int prepare(void **state)
{
    *state = calloc(1, sizeof(struct root));
    return 0;
}

static int start(void **state)
{
    prepare(state);
    struct root *root = *state;
    launch(root, DAEMONS, "/proc/self/exe");
    await(root, &root->events[RC_EVENT_READY], 1);
    return 0;
}

/* The loop ends only if closing leaves no event behind. */
static int stop(void **state)
{
    struct root *root = *state;
    rc_close(root->overlay, NULL, NULL);
    event_base_dispatch(root->base);
    event_base_free(root->base);
    rc_buf_free(&root->bytes);
    free(root);
    return waitpid(-1, NULL, WNOHANG) == -1 ? 0 : -1;
}

static uint32_t sum_over_all(struct root *root)
{
    assert_int_equal(rc_broadcast(root->overlay, NULL, TAG_SUM, NOTHING), RC_OK);
    assert_int_equal(sum_ids(root->overlay, on_result, root), RC_OK);
    await(root, &root->results, root->results + 1);
    assert_int_equal(root->status, RC_OK);
    rc_reader result = rc_read(rc_buf_bytes(&root->bytes));
    return rc_get_u32(&result);
}

static void a_broadcast_reaches_every_daemon(void **state)
{
    struct root *root = *state;
    rc_broadcast(root->overlay, NULL, TAG_ECHO, (rc_bytes){(const uint8_t *)"x", 1});
    await(root, &root->replies, DAEMONS);
    assert_int_equal(root->bytes.size, DAEMONS);
    assert_memory_equal(root->bytes.data, "xxxxxxx", DAEMONS);
}

static void a_large_message_crosses_between_two_leaves(void **state)
{
    struct root *root = *state;
    rc_buf sent = {0};
    for (uint32_t i = 0; i < 1000003; i++)
        rc_put_u32(&sent, i);
    assert_int_equal(rc_send(root->overlay, 6, TAG_FORWARD, rc_buf_bytes(&sent)), RC_OK);
    await(root, &root->replies, 1);
    assert_int_equal(root->reply_from, DAEMONS);
    assert_int_equal(root->bytes.size, sent.size);
    assert_memory_equal(root->bytes.data, sent.data, sent.size);
    rc_buf_free(&sent);
}

static void a_full_queue_says_so_and_an_event_follows(void **state)
{
    static const uint8_t block[1 << 16];
    struct root *root = *state;
    rc_status status;
    while ((status = rc_send(root->overlay, 3, TAG_REPLY, (rc_bytes){block, sizeof block})) ==
           RC_OK)
        ;
    assert_int_equal(status, RC_FULL);
    await(root, &root->events[RC_EVENT_WRITABLE], 1);
    assert_int_equal(rc_send(root->overlay, 3, TAG_REPLY, NOTHING), RC_OK);
}

static void the_root_has_links_with_its_children_alone(void **state)
{
    size_t count;
    rc_link *links = rc_links(((struct root *)*state)->overlay, &count);
    assert_int_equal(count, 2);
    assert_int_equal(links[0].peer * links[1].peer, 2);
    assert_string_equal(links[0].transport, "tcp");
    assert_string_equal(links[0].address, "127.0.0.1");
    free(links);
}

static void bad_sends_are_refused(void **state)
{
    rc_overlay *overlay = ((struct root *)*state)->overlay;
    rc_bytes huge = {(const uint8_t *)"", RC_MAX_MESSAGE + 1};
    assert_int_equal(rc_send(overlay, DAEMONS + 1, TAG_ECHO, NOTHING), RC_INVALID);
    assert_int_equal(rc_send(overlay, 1, TAG_ECHO, huge), RC_TOO_BIG);
    assert_int_equal(rc_broadcast(overlay, NULL, TAG_ECHO, huge), RC_TOO_BIG);
    assert_int_equal(rc_stream_write(overlay, 1, TAG_ECHO, huge), RC_TOO_BIG);
    assert_int_equal(rc_expel(overlay, RC_ROOT), RC_INVALID);
}

static void a_loss_fails_the_open_collective_and_the_next_one_works(void **state)
{
    struct root *root = *state;
    assert_int_equal(sum_over_all(root), 28);
    rc_broadcast(root->overlay, NULL, TAG_BARRIER, NOTHING);
    rc_barrier(root->overlay, NULL, on_result, root);
    rc_broadcast(root->overlay, NULL, TAG_ECHO, NOTHING);
    await(root, &root->replies, DAEMONS);

    kill(rc_describe(root->overlay, 1)->pid, SIGKILL);
    await(root, &root->results, 2);
    assert_int_equal(root->status, RC_LOST);
    assert_int_equal(root->lost, 1);
    assert_int_equal(sum_over_all(root), 27);
    assert_int_equal(root->events[RC_EVENT_LOST], 1);
    assert_int_equal(rc_describe(root->overlay, 1)->cause, RC_CAUSE_DAEMON_EXITED);
    assert_int_equal(rc_describe(root->overlay, 3)->parent, RC_ROOT);
    assert_int_equal(rc_send(root->overlay, 1, TAG_ECHO, NOTHING), RC_LOST);
}

static void an_abort_from_a_leaf_reaches_the_root_with_its_reason(void **state)
{
    struct root *root = *state;
    rc_barrier(root->overlay, NULL, on_result, root);
    rc_send(root->overlay, DAEMONS, TAG_ABORT, NOTHING);
    await(root, &root->events[RC_EVENT_ENDED], 1);
    assert_string_equal(root->reason, "the disk is on fire");
    assert_int_equal(rc_send(root->overlay, 1, TAG_ECHO, NOTHING), RC_ENDED);

    rc_close(root->overlay, NULL, NULL);
    root->overlay = NULL;
    await(root, &root->results, 1);
    assert_int_equal(root->status, RC_ENDED);
}

static void no_callback_runs_inside_a_call_even_with_no_hosts(void **state)
{
    struct root *root = *state;
    launch(root, 0, "unused");
    rc_send(root->overlay, RC_ROOT, TAG_REPLY, NOTHING);
    rc_broadcast(root->overlay, NULL, TAG_REPLY, NOTHING);
    rc_stream_write(root->overlay, RC_ROOT, TAG_REPLY, NOTHING);
    rc_barrier(root->overlay, NULL, on_result, root);
    assert_int_equal(root->replies + root->results + root->events[RC_EVENT_READY], 0);
    await(root, &root->replies, 3);
    await(root, &root->results, 1);
    assert_int_equal(root->events[RC_EVENT_READY], 1);
    assert_string_equal(rc_describe(root->overlay, RC_ROOT)->contact, "");
}

static void a_missing_daemon_fails_on_every_host_below_the_first_too(void **state)
{
    struct root *root = *state;
    launch(root, DAEMONS, "/nonexistent/daemon");
    await(root, &root->events[RC_EVENT_FAILED], 1);
    for (rc_id id = 1; id <= DAEMONS; id++)
        assert_int_equal(rc_describe(root->overlay, id)->cause, RC_CAUSE_NOT_INSTALLED);
    assert_int_equal(root->events[RC_EVENT_READY], 0);
}

static void closing_during_the_roll_call_leaves_nothing(void **state)
{
    struct root *root = *state;
    launch(root, DAEMONS, "/proc/self/exe");
    while (!rc_describe(root->overlay, 1)->pid)
        event_base_loop(root->base, EVLOOP_ONCE);
    assert_int_equal(root->events[RC_EVENT_READY], 0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "daemon"))
        return be_daemon();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_broadcast_reaches_every_daemon, start, stop),
        cmocka_unit_test_setup_teardown(a_large_message_crosses_between_two_leaves, start, stop),
        cmocka_unit_test_setup_teardown(a_full_queue_says_so_and_an_event_follows, start, stop),
        cmocka_unit_test_setup_teardown(the_root_has_links_with_its_children_alone, start, stop),
        cmocka_unit_test_setup_teardown(bad_sends_are_refused, start, stop),
        cmocka_unit_test_setup_teardown(a_loss_fails_the_open_collective_and_the_next_one_works,
                                        start, stop),
        cmocka_unit_test_setup_teardown(an_abort_from_a_leaf_reaches_the_root_with_its_reason,
                                        start, stop),
        cmocka_unit_test_setup_teardown(no_callback_runs_inside_a_call_even_with_no_hosts, prepare,
                                        stop),
        cmocka_unit_test_setup_teardown(a_missing_daemon_fails_on_every_host_below_the_first_too,
                                        prepare, stop),
        cmocka_unit_test_setup_teardown(closing_during_the_roll_call_leaves_nothing, prepare, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
