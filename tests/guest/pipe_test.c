/* What oob/pipe.h promises, of an RDMA pipe. Each end has a transport and a loop of its own, so an
 * end whose loop does not run is a stopped process. */
#include <errno.h>
#include <event2/event.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "oob/interfaces.h"
#include "oob/rdma/rdma.h"
#include "wire/basics.h"

#define TEST_SIZE 3000000

struct end {
    struct event_base *base;
    const struct transport *transport;
    struct pipe *pipe;
    bool stopped, woken, ended;
    int error;
    rc_buf received;
};

struct pair {
    struct end caller, callee;
    struct interfaces ours;
    struct listener *listener;
    struct endpoint at;
};

static void on_ready(void *owner, bool readable)
{
    struct end *end = owner;
    end->woken = true;
    if (!readable)
        return;
    uint8_t data[3001]; /* less than a slot, and no fraction of one */
    ssize_t count = end->pipe->ops->read(end->pipe, data, sizeof data);
    if (count > 0) {
        rc_put_raw(&end->received, data, (size_t)count);
        return;
    }
    end->ended = true;
    end->error = count ? errno : 0;
    end->pipe->ops->close(end->pipe);
    end->pipe = NULL;
}

static void own(void *owner, struct pipe *pipe)
{
    ((struct end *)owner)->pipe = pipe;
    pipe->ready = on_ready;
    pipe->owner = owner;
    on_ready(owner, false);
}

static void on_accepted(void *owner, struct pipe *pipe)
{
    own(owner, pipe);
    on_ready(owner, true);
}

static void turn(struct pair *pair)
{
    if (!pair->caller.stopped)
        event_base_loop(pair->caller.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    if (!pair->callee.stopped)
        event_base_loop(pair->callee.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static void dial(struct pair *pair)
{
    struct end *caller = &pair->caller;
    struct pipe *pipe =
        caller->transport->dial(caller->transport, caller->base, &pair->at, &pair->ours);
    assert_non_null(pipe);
    own(caller, pipe);
    for (caller->woken = false; !caller->woken;)
        turn(pair);
}

/* Writes the next bytes of a pattern, and counts those that were taken. */
static void write_some(struct end *end, size_t *written, size_t most)
{
    uint8_t data[50001];
    size_t size = MIN(sizeof data, most - *written);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)((*written + i) % 251);
    ssize_t count = size ? end->pipe->ops->write(end->pipe, data, size) : 0;
    assert_true(count >= 0 || errno == EAGAIN);
    *written += (size_t)MAX(count, 0);
}

static void assert_received(const struct end *end, size_t size)
{
    assert_int_equal(end->received.size, size);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(end->received.data[i], i % 251);
}

static void a_closed_port_refuses(void **state)
{
    struct pair *pair = *state;
    pair->listener->close(pair->listener);
    pair->listener = NULL;
    for (dial(pair); !pair->caller.ended;)
        turn(pair);
    assert_int_equal(pair->caller.error, ECONNREFUSED);
}

static void a_stopped_listeners_host_answers_and_the_call_waits(void **state)
{
    struct pair *pair = *state;
    pair->callee.stopped = true;
    dial(pair);
    assert_false(pair->caller.ended);
    assert_true(pair->caller.pipe->ops->inspect(pair->caller.pipe).answers);
    size_t written = 0;
    write_some(&pair->caller, &written, 100);
    for (pair->callee.stopped = false; !pair->callee.received.size;)
        turn(pair);
    assert_received(&pair->callee, 100);
}

static void both_ends_flood_and_neither_is_starved_of_credit(void **state)
{
    struct pair *pair = *state;
    size_t up = 0;
    size_t down = 0;
    for (dial(pair); MIN(pair->caller.received.size, pair->callee.received.size) < TEST_SIZE;
         turn(pair)) {
        write_some(&pair->caller, &up, TEST_SIZE);
        if (pair->callee.pipe)
            write_some(&pair->callee, &down, TEST_SIZE);
    }
    assert_received(&pair->caller, TEST_SIZE);
    assert_received(&pair->callee, TEST_SIZE);
}

static void close_caller(struct pair *pair)
{
    pair->caller.pipe->ops->close(pair->caller.pipe);
    pair->caller.pipe = NULL;
}

static void assert_orderly_end(struct pair *pair, size_t written)
{
    for (pair->callee.stopped = false; !pair->callee.ended;)
        turn(pair);
    assert_int_equal(pair->callee.error, 0);
    assert_received(&pair->callee, written);
}

static void a_close_with_full_buffers_delivers_them_and_then_the_end(void **state)
{
    struct pair *pair = *state;
    size_t written = 0;
    for (dial(pair); written < TEST_SIZE / 10; turn(pair))
        write_some(&pair->caller, &written, SIZE_MAX);
    for (int i = 0; i < 10; i++)
        write_some(&pair->caller, &written, SIZE_MAX);
    close_caller(pair);
    assert_orderly_end(pair, written);
}

static void last_words_reach_a_stopped_end_that_has_no_credit_out(void **state)
{
    struct pair *pair = *state;
    size_t written = 0;
    dial(pair);
    for (write_some(&pair->caller, &written, 1); !pair->callee.pipe;)
        turn(pair);
    for (pair->callee.stopped = true; written < 100; turn(pair))
        write_some(&pair->caller, &written, written + 1);
    close_caller(pair);
    pair->caller.transport->close(pair->caller.transport);
    pair->caller.transport = NULL;
    assert_orderly_end(pair, written);
}

static void open_end(struct end *end)
{
    end->base = event_base_new();
    end->transport = rdma_transport_open(NULL);
    assert_non_null(end->transport);
}

static void close_end(struct end *end)
{
    if (end->pipe)
        end->pipe->ops->close(end->pipe);
    if (end->transport)
        end->transport->close(end->transport);
    event_base_free(end->base);
    rc_buf_free(&end->received);
}

static int set_up(void **state)
{
    struct pair *pair = *state = zeroes(1, sizeof *pair);
    open_end(&pair->caller);
    open_end(&pair->callee);
    const struct transport *transport = pair->callee.transport;
    assert_true(interfaces_find(&pair->ours, (struct interface_filter){"", ""}, NULL));
    transport->vet(transport, &pair->ours);
    pair->at.address = pair->ours.at[0].address;
    pair->listener = transport->listen(transport, pair->callee.base, &pair->at);
    assert_non_null(pair->listener);
    pair->listener->accepted = on_accepted;
    pair->listener->owner = &pair->callee;
    return 0;
}

static int tear_down(void **state)
{
    struct pair *pair = *state;
    if (pair->listener)
        pair->listener->close(pair->listener);
    close_end(&pair->caller);
    close_end(&pair->callee);
    free(pair->ours.at);
    free(pair);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_closed_port_refuses),
        TEST(a_stopped_listeners_host_answers_and_the_call_waits),
        TEST(both_ends_flood_and_neither_is_starved_of_credit),
        TEST(a_close_with_full_buffers_delivers_them_and_then_the_end),
        TEST(last_words_reach_a_stopped_end_that_has_no_credit_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
