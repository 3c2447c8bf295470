/* The PMI-1 engine, with no sockets. */
#include "../../job/pmi/mapping.h"
#include "../../job/pmi/pmi1.h"
#include "../../job/pmi/spawn.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Ranks 0 and 1 are on node 0, and rank 2, of another app, on node 1. */
static struct place places[] = {{0, 0, 0}, {0, 0, 1}, {1, 1, 0}};
static const struct map map = {
    .ranks = places, .size = 3, .local_sizes = (uint32_t[]){2, 1}, .node_count = 2, .universe = 8};

struct node_under_test {
    struct pmi1 *pmi;
    char replies[2][2 * PMI1_MAX_LINE];
    char last_call[256];
    rc_buf *gathered;
};

static void on_reply(uint32_t local, const char *line, void *arg)
{
    struct node_under_test *node = arg;
    snprintf(node->replies[local], sizeof node->replies[local], "%s", line);
}

#define NOTE(arg, ...) snprintf(((struct node_under_test *)(arg))->last_call, 256, __VA_ARGS__)

static void on_step(uint32_t local, enum pmi1_step step, void *arg)
{
    NOTE(arg, "step %u %d", local, step);
}

static void on_abort(uint32_t local, int code, void *arg)
{
    NOTE(arg, "abort %u %d", local, code);
}

static void on_exchange(rc_bytes puts, void *arg)
{
    rc_buf *gathered = ((struct node_under_test *)arg)->gathered;
    rc_put_u32(gathered, 0);
    rc_put_bytes(gathered, puts);
}

static void on_name(uint32_t local, enum news kind, const char *service, const char *port,
                    void *arg)
{
    NOTE(arg, "%s %u %s %s", kind == NEWS_LOOKUP ? "lookup" : "change", local, service, port);
}

static void on_spawn(uint32_t local, const struct spawn *spawn, void *arg)
{
    const struct spawn_app *last = &spawn->apps[spawn->app_count - 1];
    NOTE(arg, "spawn %u: %u apps, %u of %zu words", local, spawn->app_count, last->ranks,
         last->argv.count);
}

static void on_chart(void *arg)
{
    NOTE(arg, "chart");
}

struct world_under_test {
    struct node_under_test nodes[2];
    rc_buf gathered;
};

static int set_up(void **state)
{
    struct world_under_test *world = *state = rc_must(calloc(1, sizeof *world));
    for (uint32_t i = 0; i < 2; i++) {
        struct node_under_test *node = &world->nodes[i];
        const struct pmi1_host host = {on_reply, on_step,  on_abort, on_exchange,
                                       on_name,  on_spawn, on_chart, node};
        node->pmi = pmi1_new(&host, "world", &map, i, NULL);
        node->gathered = &world->gathered;
    }
    return 0;
}

static int tear_down(void **state)
{
    struct world_under_test *world = *state;
    pmi1_free(world->nodes[0].pmi);
    pmi1_free(world->nodes[1].pmi);
    rc_buf_free(&world->gathered);
    free(world);
    return 0;
}

static bool feed(struct node_under_test *node, uint32_t local, const char *text)
{
    return pmi1_feed(node->pmi, local, (rc_bytes){(const uint8_t *)text, strlen(text)});
}

static void ask(struct node_under_test *node, uint32_t local, const char *text, const char *reply)
{
    node->replies[local][0] = '\0';
    assert_true(feed(node, local, text));
    assert_string_equal(node->replies[local], reply);
}

static void a_rank_learns_of_its_world(void **state)
{
    struct node_under_test *node = &((struct world_under_test *)*state)->nodes[1];
    ask(node, 0, "cmd=init pmi_ver", "");
    ask(node, 0, "sion=1 pmi_subversion=1\n",
        "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n");
    ask(node, 0, "cmd=get_appnum\n", "cmd=appnum appnum=1 rc=0\n");
    ask(node, 0, "cmd=get_universe_size\n", "cmd=universe_size size=8 rc=0\n");
    ask(node, 0, "cmd=get kvsname=world key=PMI_process_mapping\n",
        "cmd=get_result rc=0 msg=success value=(vector,(0,1,2),(1,1,1))\n");
}

static void ranks_wait_for_one_search_for_the_topology(void **state)
{
    static const char question[] = "cmd=get kvsname=world key=PMI_hwloc_xmlfile\n";
    static const char found[] = "cmd=get_result rc=0 msg=success value=/a/file\n";
    struct world_under_test *world = *state;
    struct node_under_test *a = &world->nodes[0], *b = &world->nodes[1];
    ask(a, 1, question, "");
    assert_string_equal(a->last_call, "chart");
    pmi1_chart(a->pmi, "/a/file");
    assert_string_equal(a->replies[1], found);
    assert_string_equal(a->replies[0], "");
    ask(a, 0, question, found);

    ask(b, 0, question, "");
    pmi1_chart(b->pmi, NULL);
    assert_string_equal(b->replies[0], "cmd=get_result rc=-1 msg=key_not_found value=unknown\n");
}

static void a_barrier_carries_values_to_other_nodes(void **state)
{
    struct world_under_test *world = *state;
    struct node_under_test *a = &world->nodes[0], *b = &world->nodes[1];
    ask(a, 1, "cmd=put kvsname=world key=k value=a b key=c\n", "cmd=put_result rc=0 msg=success\n");
    ask(b, 0, "cmd=get key=k\n", "cmd=get_result rc=-1 msg=key_not_found value=unknown\n");
    ask(a, 0, "cmd=barrier_in\n", "");
    assert_int_equal(world->gathered.size, 0);
    ask(a, 1, "cmd=barrier_in\n", "");
    ask(b, 0, "cmd=barrier_in\n", "");
    pmi1_release(b->pmi, true, rc_buf_bytes(&world->gathered));
    assert_string_equal(b->replies[0], "cmd=barrier_out rc=0\n");
    ask(b, 0, "cmd=get key=k\n", "cmd=get_result rc=0 msg=success value=a b key=c\n");
    pmi1_release(a->pmi, false, (rc_bytes){0});
    assert_string_equal(a->replies[1], "cmd=barrier_out rc=-1\n");
}

static void requests_reach_the_host(void **state)
{
    struct node_under_test *node = ((struct world_under_test *)*state)->nodes;
    ask(node, 1, "cmd=abort exitcode=-3\n", "");
    assert_string_equal(node->last_call, "abort 1 -3");
    ask(node, 0, "cmd=lookup_name service=s\n", "");
    assert_string_equal(node->last_call, "lookup 0 s ");
    pmi1_answer(node->pmi, 0, true, (rc_bytes){(const uint8_t *)"here", 4});
    assert_string_equal(node->replies[0], "cmd=lookup_result port=here info=ok rc=0\n");
    ask(node, 1, "mcmd=spawn\nnprocs=1\nexecname=a\ntotspawns=2\nendcmd\n", "");
    assert_string_equal(node->last_call, "lookup 0 s ");
    ask(node, 1, "mcmd=spawn\nnprocs=5\nexecname=b\ntotspawns=2\narg1=x\nargcnt=1\nendcmd\n", "");
    assert_string_equal(node->last_call, "spawn 1: 2 apps, 5 of 2 words");
}

static void what_is_not_served_gets_an_error(void **state)
{
    struct node_under_test *node = ((struct world_under_test *)*state)->nodes;
    ask(node, 0, "cmd=dance\n", "cmd=dance_result rc=-1 msg=unknown_command\n");
    ask(node, 0, "cmd=init pmi_version=2\n",
        "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=-1\n");
    char *put = rc_format("cmd=put key=k value=%0*d\n", PMI1_MAX_VALUE + 1, 0);
    ask(node, 0, put, "cmd=put_result rc=-1 msg=out_of_bounds\n");
    free(put);
    char *endless = rc_format("cmd=%0*d", PMI1_MAX_LINE, 0);
    assert_false(feed(node, 0, endless));
    free(endless);
    assert_false(feed(node, 1, "hello\n"));
}

static void a_mapping_has_no_gaps_and_is_left_out_when_too_long(void **state)
{
    (void)state;
    struct place ranks[400];
    for (uint32_t rank = 0; rank < 400; rank++)
        ranks[rank] = (struct place){.node = rank % 2 ? 1 : 4, .local_rank = rank / 2};
    struct map dealt = {.ranks = ranks, .size = 5, .node_count = 5};
    char *mapping = mapping_describe(&dealt);
    assert_string_equal(mapping, "(vector,(0,2,1),(0,2,1),(0,1,1))");
    free(mapping);
    dealt.size = 400;
    assert_null(mapping_describe(&dealt));
}

#define WITH_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_WORLD(a_rank_learns_of_its_world),
        WITH_WORLD(ranks_wait_for_one_search_for_the_topology),
        WITH_WORLD(a_barrier_carries_values_to_other_nodes),
        WITH_WORLD(requests_reach_the_host),
        WITH_WORLD(what_is_not_served_gets_an_error),
        cmocka_unit_test(a_mapping_has_no_gaps_and_is_left_out_when_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
