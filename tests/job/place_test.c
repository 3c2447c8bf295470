/* Mapping and binding on hwloc's synthetic topologies. */
#include "../../job/place.h"
#include "../../job/place/hardware.h"
#include "../../job/place/seat.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define BIG "pack:2 numa:2 l3:1 core:2 pu:2" /* 8 cores */
#define SMALL "pack:1 core:2 pu:1"
#define MAX_NODES 4

static rc_error error;

struct job {
    const char *machines[MAX_NODES]; /* nodes a, b, c and d */
    uint32_t slots[MAX_NODES];
    bool stated, oversubscribe;
    uint32_t ranks, per_node;
    const char *map_by, *rank_by, *bind_to;
    bool surveyed; /* set by map_of() */
};

/* Goes through the survey and the wire, as a real job does. */
static struct map *map_of(struct job *job)
{
    struct placement placement = {.oversubscribe = job->oversubscribe};
    struct node nodes[MAX_NODES];
    struct app app = {
        .argv = (char *[]){"x", NULL}, .ranks = job->ranks, .per_node = job->per_node};
    struct request request = {
        .apps = &app, .app_count = 1, .nodes = nodes, .placement = &placement};
    if (!policy_parse(&placement, job->map_by, job->rank_by, job->bind_to, &error))
        return NULL;
    for (uint32_t i = 0; i < MAX_NODES && job->machines[i]; i++, request.node_count++)
        nodes[i] = (struct node){{.name = (const char *[]){"a", "b", "c", "d"}[i],
                                  .slots = job->slots[i],
                                  .slots_stated = job->stated && job->slots[i]},
                                 i + 1};

    rc_buf question = {0}, replies[MAX_NODES] = {0}, packed = {0};
    rc_bytes answers[MAX_NODES];
    job->surveyed = place_needs_survey(&request);
    place_ask(&request, &question);
    for (uint32_t i = 0; job->surveyed && i < request.node_count; i++) {
        setenv("HWLOC_SYNTHETIC", job->machines[i], 1);
        place_answer(rc_buf_bytes(&question), &replies[i]);
        answers[i] = rc_buf_bytes(&replies[i]);
    }
    struct map *map = place_map(&request, job->surveyed ? answers : NULL, &error), *copy = NULL;
    if (map) {
        place_pack(map, &packed);
        rc_reader reader = rc_read(rc_buf_bytes(&packed));
        assert_non_null(copy = place_unpack(&reader));
        assert_memory_equal(copy->ranks, map->ranks, map->size * sizeof *map->ranks);
        reader = rc_read((rc_bytes){packed.data, packed.size - 1});
        assert_null(place_unpack(&reader));
    }
    place_free(map);
    for (int i = 0; i < MAX_NODES; i++)
        rc_buf_free(&replies[i]);
    rc_buf_free(&question);
    rc_buf_free(&packed);
    return copy;
}

/* `expected` has each rank's node. */
static void assert_map(struct job job, const char *expected)
{
    char found[64] = "";
    struct map *map = map_of(&job);
    for (uint32_t rank = 0; map && rank < map->size; rank++)
        found[rank] = (char)('a' + map->ranks[rank].node);
    assert_string_equal(map ? found : error.text, expected);
    place_free(map);
}

/* `expected` has the CPUs of the first node's ranks, or '-' for one that is not bound. */
static void assert_cpus(struct job job, const char *expected)
{
    char found[256] = "";
    job.machines[0] = job.machines[0] ? job.machines[0] : BIG;
    struct map *map = map_of(&job);
    assert_non_null(map);
    setenv("HWLOC_SYNTHETIC", job.machines[0], 1);
    struct binding *bindings = place_bind(map, 0, &error);
    for (uint32_t i = 0; bindings && i < map->size; i++) {
        assert_null(bindings[i].cpus); /* they are not this machine's */
        const char *cpus = strrchr(bindings[i].text, '(') ? strrchr(bindings[i].text, ' ') : " -";
        snprintf(strchr(found, '\0'), 32, "%.*s", (int)strcspn(cpus, ")"), cpus);
    }
    assert_string_equal(bindings ? found + 1 : error.text, expected);
    place_free_bindings(bindings, map->size);
    place_free(map);
}

static void assert_refused(struct job job, const char *words)
{
    job.machines[0] = job.machines[0] ? job.machines[0] : BIG;
    struct map *map = map_of(&job);
    setenv("HWLOC_SYNTHETIC", job.machines[0], 1);
    assert_true(!map || !place_bind(map, 0, &error));
    if (!strstr(error.text, words))
        fail_msg("\"%s\" does not say \"%s\"", error.text, words);
    place_free(map);
}

#define JOB(...) ((struct job){__VA_ARGS__})
#define UNLIKE .machines = {SMALL, BIG}

/* It must come first, while hwloc has not been loaded. */
static void common_jobs_do_not_load_hwloc(void **state)
{
    (void)state;
    struct topology counts = {0};
    assert_true(hardware_count(&counts, &error));
    for (uint32_t ranks = 1; ranks <= counts.counts[LEVEL_THREAD] + 1; ranks++) {
        if (ranks > 1 && ranks == counts.counts[LEVEL_CORE])
            continue;
        struct map *map = map_of(&JOB(.machines = {SMALL}, .per_node = ranks));
        struct binding *bindings = place_bind(map, 0, &error);
        assert_null(bindings[0].cpus);
        place_free_bindings(bindings, ranks);
        place_free(map);
    }
    assert_null(dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_NOLOAD));

    struct topology loaded = {0};
    assert_true(hardware_load(&loaded, &error));
    assert_non_null(dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_NOLOAD));
    assert_int_equal(loaded.counts[LEVEL_CORE], counts.counts[LEVEL_CORE]);
    assert_int_equal(loaded.counts[LEVEL_THREAD], counts.counts[LEVEL_THREAD]);
    assert_null(getenv("HWLOC_PLUGINS_PATH"));
    topology_clear(&loaded);
}

static bool is_surveyed(struct job job)
{
    place_free(map_of(&job));
    return job.surveyed;
}

static void nodes_are_surveyed_only_if_the_map_depends_on_them(void **state)
{
    (void)state;
    assert_false(is_surveyed(JOB(UNLIKE, .per_node = 2, .bind_to = "core")));
    assert_false(is_surveyed(JOB(UNLIKE, .map_by = "ppr:2:node:PE=1")));
    assert_false(is_surveyed(JOB(UNLIKE, .slots = {1, 2}, .map_by = "socket")));
    assert_false(is_surveyed(JOB(.machines = {BIG}, .ranks = 3)));
    assert_true(is_surveyed(JOB(.machines = {BIG})));
    assert_true(is_surveyed(JOB(UNLIKE, .slots = {1, 0}, .ranks = 3)));
    assert_true(is_surveyed(JOB(UNLIKE, .slots = {1, 2}, .map_by = "ppr:1:socket")));
}

static void unlike_nodes_get_what_each_holds(void **state)
{
    (void)state;
    assert_map(JOB(UNLIKE), "aabbbbbbbb");
    assert_map(JOB(UNLIKE, .ranks = 3), "aab");
    assert_map(JOB(UNLIKE, .map_by = "node"), "ababbbbbbb");
    assert_map(JOB(UNLIKE, .map_by = "hwthread"), "aabbbbbbbbbbbbbbbb");
    assert_map(JOB(UNLIKE, .map_by = "slot:PE=2"), "abbbb");
    assert_map(JOB(UNLIKE, .slots = {2, 2}, .map_by = "slot:PE=2"), "abb");
    assert_map(JOB(UNLIKE, .map_by = "ppr:1:package"), "abb");
    assert_map(JOB(UNLIKE, .map_by = "ppr:1:numa"), "abbbb");
    assert_map(JOB(UNLIKE, .map_by = "package:span", .ranks = 7), "abbabbb");
    assert_map(JOB(UNLIKE, .per_node = 2, .ranks = 3), "aab");
}

static void ranking_changes_numbers_and_not_counts(void **state)
{
    (void)state;
    assert_map(JOB(UNLIKE, .ranks = 5, .rank_by = "node"), "ababb");
    assert_map(JOB(UNLIKE, .ranks = 4, .map_by = "node", .rank_by = "slot"), "aabb");
    assert_map(JOB(UNLIKE, .map_by = "ppr:2:socket", .rank_by = "span"), "abbabb");
}

static void only_stated_slots_are_a_limit(void **state)
{
    (void)state;
    assert_map(JOB(UNLIKE, .slots = {1, 2}, .ranks = 6), "aaabbb");
    assert_map(JOB(UNLIKE, .slots = {1, 0}, .stated = true, .ranks = 11), "abbbbbbbbbb");
    assert_map(JOB(UNLIKE, .slots = {1, 2}, .stated = true, .ranks = 5, .oversubscribe = true),
               "aabbb");
    assert_refused(JOB(UNLIKE, .slots = {1, 2}, .stated = true, .ranks = 4),
                   "4 ranks do not fit in the 3 free slots. Pass --oversubscribe");
    assert_refused(JOB(UNLIKE, .slots = {2, 1}, .stated = true, .per_node = 2),
                   "too many ranks for b, which has 1 slot");
    assert_refused(JOB(UNLIKE, .per_node = 2, .ranks = 5), "-N allows 4 on 2 nodes");
    assert_refused(JOB(.ranks = 9, .map_by = ":nooversubscribe"), "forbidden");
    assert_refused(JOB(UNLIKE, .per_node = JOB_MAX_RANKS), "more than 16777216 ranks");
}

static void ranks_are_bound_by_default_only_where_they_fill_the_cores(void **state)
{
    (void)state;
    assert_cpus(JOB(.ranks = 8), "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15");
    assert_cpus(JOB(.ranks = 7), "- - - - - - -");
    assert_cpus(JOB(.ranks = 9), "- - - - - - - - -");
    assert_cpus(JOB(.ranks = 8, .bind_to = "none"), "- - - - - - - -");
}

static void ranks_are_bound_at_each_level(void **state)
{
    (void)state;
    assert_cpus(JOB(.ranks = 3, .bind_to = "hwthread"), "0 1 2");
    assert_cpus(JOB(.ranks = 3, .bind_to = "core"), "0-1 2-3 4-5");
    assert_cpus(JOB(.ranks = 3, .bind_to = "L3cache"), "0-3 4-7 8-11");
    assert_cpus(JOB(.ranks = 3, .map_by = "numa"), "0-3 4-7 8-11");
    assert_cpus(JOB(.ranks = 3, .bind_to = "socket"), "0-7 8-15 0-7");
    assert_cpus(JOB(.ranks = 3, .map_by = "core", .bind_to = "socket"), "0-7 0-7 0-7");
    assert_cpus(JOB(.ranks = 3, .map_by = "socket", .bind_to = "core"), "0-1 8-9 2-3");
    assert_cpus(JOB(.ranks = 3, .map_by = "core", .bind_to = "hwthread"), "0 2 4");
    assert_cpus(JOB(.machines = {"pack:1 core:2 pu:2(indexes=0,2,1,3)"}, .ranks = 2), "0,2 1,3");
}

static void wide_ranks_get_several_cores(void **state)
{
    (void)state;
    assert_cpus(JOB(.map_by = "slot:PE=3"), "0-5 6-11");
    assert_cpus(JOB(.ranks = 2, .map_by = "core:pe=2"), "0-3 4-7");
    assert_cpus(JOB(.ranks = 2, .bind_to = "core:2"), "0-3 4-7");
    assert_cpus(JOB(.ranks = 3, .map_by = "socket:PE=2"), "0-3 8-11 4-7");
    assert_cpus(JOB(.map_by = "ppr:1:socket:PE=3"), "0-5 8-13");
    assert_cpus(JOB(.ranks = 2, .map_by = "slot:PE=3:hwtcpus"), "0-2 3-5");
}

static void local_ranks_follow_the_ranking(void **state)
{
    (void)state;
    assert_cpus(JOB(.map_by = "ppr:2:socket", .bind_to = "core"), "0-1 2-3 8-9 10-11");
    assert_cpus(JOB(.map_by = "ppr:2:socket", .bind_to = "core", .rank_by = "socket"),
                "0-1 8-9 2-3 10-11");
    assert_cpus(JOB(.ranks = 3, .map_by = "socket", .rank_by = "fill"), "0-7 0-7 8-15");
    assert_cpus(JOB(.ranks = 3, .map_by = "socket", .rank_by = "core", .bind_to = "core"),
                "0-1 2-3 8-9");
}

static void sharing_a_core_must_be_asked_for(void **state)
{
    (void)state;
    assert_refused(JOB(.machines = {SMALL}, .ranks = 3, .bind_to = "core"), "would share a core");
    assert_refused(JOB(.map_by = "ppr:3:socket:PE=2"), "would share a core");
    assert_cpus(JOB(.machines = {SMALL}, .ranks = 3, .bind_to = "core:overload-allowed"), "0 1 0");
    assert_cpus(JOB(.machines = {SMALL}, .ranks = 3, .bind_to = "core", .oversubscribe = true),
                "0 1 0");
    assert_cpus(JOB(.machines = {SMALL}, .ranks = 3, .bind_to = "core:if-supported"), "- - -");
    assert_cpus(JOB(.machines = {SMALL}, .ranks = 3, .map_by = "core"), "- - -");
    assert_cpus(
        JOB(.machines = {SMALL}, .ranks = 2, .map_by = ":PE=2", .bind_to = ":overload-allowed"),
        "0-1 0-1");
}

static void what_cannot_be_done_is_named(void **state)
{
    (void)state;
    assert_refused(JOB(.map_by = "dist"), "--map-by dist: 'dist' is not supported");
    assert_refused(JOB(.map_by = "core:inherit"), "'inherit' is not supported");
    assert_refused(JOB(.map_by = "ppr:2"), "ppr:N needs one of");
    assert_refused(JOB(.map_by = "ppr:0:node"), "'0' is not a number");
    assert_refused(JOB(.rank_by = "luck"), "--rank-by luck");
    assert_refused(JOB(.bind_to = "user:0,1"), "'user' is not supported");
    assert_refused(JOB(.map_by = "slot:PE=2", .bind_to = "socket"), "need --bind-to core");
    assert_refused(JOB(.map_by = "socket:PE=5"), "a rank needs 5 cores, and a package has 4");
    assert_refused(JOB(.map_by = "ppr:1:l2cache"), "a: hwloc finds no L2 cache");
    assert_refused(JOB(.bind_to = "l1cache"), "hwloc finds no L1 cache");
}

/* A cpuset can leave packages of any sizes. */
static struct topology random_topology(unsigned *seed)
{
    struct topology topology = {.cpus = calloc(64, sizeof *topology.cpus)};
    uint32_t *counts = topology.counts;
    counts[LEVEL_NODE] = 1;
    for (int packages = 1 + rand_r(seed) % 4; packages--; counts[LEVEL_PACKAGE]++) {
        for (int cores = 1 + rand_r(seed) % 6; cores--; counts[LEVEL_CORE]++) {
            for (int threads = 1 + rand_r(seed) % 2; threads--; counts[LEVEL_THREAD]++) {
                struct cpu *cpu = &topology.cpus[counts[LEVEL_THREAD]];
                memcpy(cpu->in, counts, sizeof cpu->in);
                cpu->in[LEVEL_NODE] = 0;
            }
        }
    }
    return topology;
}

static void ranks_that_fit_never_share_a_core(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned seed = trial;
        struct topology topology = random_topology(&seed);
        const enum level levels[] = {LEVEL_NODE, LEVEL_PACKAGE, LEVEL_CORE};
        struct bind_rule rule = {.when = BIND_OR_FAIL, .target = LEVEL_CORE};
        rule.object = levels[rand_r(&seed) % 3];
        rule.order = levels[rand_r(&seed) % 3];
        uint32_t cores = topology.counts[LEVEL_CORE];
        uint32_t count = cores - cores * (uint32_t)(rand_r(&seed) % 100) / 100;
        struct stretch cpus[32];
        bool used[64] = {0};
        assert_false(seat_ranks(&topology, &rule, cores + 1, cpus, &error));
        assert_true(seat_ranks(&topology, &rule, count, cpus, &error));
        for (uint32_t i = 0; i < count; i++) {
            struct stretch core = topology_objects(&topology, LEVEL_CORE, cpus[i]);
            assert_int_equal(core.end, core.first + 1);
            assert_false(used[core.first]);
            used[core.first] = true;
        }
        topology_clear(&topology);
    }
}

static void ranks_fit_exactly_when_there_are_slots(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned seed = trial;
        struct job job = {.machines = {BIG, BIG, BIG, BIG}, .stated = true};
        uint32_t total = 0, seen[MAX_NODES] = {0};
        for (int i = 0; i < MAX_NODES; i++)
            total += job.slots[i] = 1 + (uint32_t)rand_r(&seed) % 9;
        job.ranks = 1 + (uint32_t)rand_r(&seed) % 30;
        job.map_by = rand_r(&seed) % 2 ? "node" : "slot";
        job.rank_by = rand_r(&seed) % 2 ? "node" : "slot";
        struct map *map = map_of(&job);
        assert_int_equal(map ? map->size : 0, job.ranks <= total ? job.ranks : 0);
        for (uint32_t rank = 0; map && rank < map->size; rank++) {
            assert_int_equal(map->ranks[rank].local_rank, seen[map->ranks[rank].node]++);
            assert_true(map->ranks[rank].local_rank < job.slots[map->ranks[rank].node]);
            assert_int_equal(map->universe, total);
        }
        place_free(map);
    }
}

int main(void)
{
    clearenv();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_jobs_do_not_load_hwloc),
        cmocka_unit_test(nodes_are_surveyed_only_if_the_map_depends_on_them),
        cmocka_unit_test(unlike_nodes_get_what_each_holds),
        cmocka_unit_test(ranking_changes_numbers_and_not_counts),
        cmocka_unit_test(only_stated_slots_are_a_limit),
        cmocka_unit_test(ranks_are_bound_by_default_only_where_they_fill_the_cores),
        cmocka_unit_test(ranks_are_bound_at_each_level),
        cmocka_unit_test(wide_ranks_get_several_cores),
        cmocka_unit_test(local_ranks_follow_the_ranking),
        cmocka_unit_test(sharing_a_core_must_be_asked_for),
        cmocka_unit_test(what_cannot_be_done_is_named),
        cmocka_unit_test(ranks_that_fit_never_share_a_core),
        cmocka_unit_test(ranks_fit_exactly_when_there_are_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
