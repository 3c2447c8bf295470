/* Host lists, host files, allocations, and folding names. */
#include <rollcall.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static rc_error error;
static char path[32];

/* Makes a file at `path`, in place of the last. */
static const char *file_of(const char *content, size_t size)
{
    static int fd = -1;
    if (fd >= 0)
        close(fd);
    fd = memfd_create("hosts", 0);
    assert_int_equal(write(fd, content, size), size);
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    return path;
}

/* Frees the list. A host is shown as user@name:slots, then '!' if stated, /max_slots and #port. */
static void assert_hosts(rc_hosts *hosts, bool ok, const char *expected)
{
    char *text;
    size_t size, count;
    FILE *out = open_memstream(&text, &size);
    const rc_host *all = rc_hosts_all(hosts, &count);
    for (const rc_host *host = all; ok && host < all + count; host++) {
        fprintf(out, "%s%s%s%s:%u%s", host > all ? " " : "", host->user ? host->user : "",
                host->user ? "@" : "", host->name, host->slots, host->slots_stated ? "!" : "");
        if (host->max_slots)
            fprintf(out, "/%u", host->max_slots);
        if (host->port)
            fprintf(out, "#%u", host->port);
    }
    fclose(out);
    assert_string_equal(ok ? text : error.text, expected);
    free(text);
    rc_hosts_free(hosts);
}

static void assert_refused(rc_hosts *hosts, bool ok, const char *words)
{
    assert_false(ok);
    if (!strstr(error.text, words))
        fail_msg("\"%s\" does not say \"%s\"", error.text, words);
    rc_hosts_free(hosts);
}

typedef void assert_fn(rc_hosts *hosts, bool ok, const char *expected);

static void list(const char *text, assert_fn *check, const char *expected)
{
    rc_hosts *hosts = rc_hosts_new();
    check(hosts, rc_hosts_parse(hosts, text, &error), expected);
}

static void file(const char *text, assert_fn *check, const char *expected)
{
    rc_hosts *hosts = rc_hosts_new();
    check(hosts, rc_hosts_read(hosts, file_of(text, strlen(text)), &error), expected);
}

static void allocation(const char *name, assert_fn *check, const char *expected)
{
    const char *system;
    rc_hosts *hosts = rc_hosts_new();
    check(hosts, rc_hosts_read_allocation(hosts, &system, &error), expected);
    assert_string_equal(system ? system : "none", name);
    clearenv();
}

static void lists_have_counts_users_and_ranges(void **state)
{
    (void)state;
    list("a,b:4", assert_hosts, "a:0 b:4");
    list(" a, b ,,c,", assert_hosts, "a:0 b:0 c:0");
    list("a,b,A,a:2", assert_hosts, "a:4 b:0");
    list("me@a:2,me@realm@b", assert_hosts, "me@a:2 me@realm@b:0");
    list("n[08-10,3]:2,x", assert_hosts, "n08:2 n09:2 n10:2 n3:2 x:0");
    list("r[1-2]n[9-10].lab", assert_hosts, "r1n9.lab:0 r1n10.lab:0 r2n9.lab:0 r2n10.lab:0");
    list("[1-2]a", assert_hosts, "1a:0 2a:0");
}

static void ipv6_is_bare_or_in_brackets(void **state)
{
    (void)state;
    list("fd00::1:4,[fd00::1]:4", assert_hosts, "fd00::1:4:0 fd00::1:4");
    list("me@[::1],fe80::1%eth0,fe80::2%eth0:3", assert_hosts,
         "me@::1:0 fe80::1%eth0:0 fe80::2%eth0:3");
    list("[::1]x", assert_refused, "'x' after its address");
}

static void bad_lists_are_refused(void **state)
{
    (void)state;
    list(" , ", assert_refused, "empty");
    list("-oProxyCommand=x", assert_refused, "begins with '-'");
    list("-l@a", assert_refused, "user name '-l' begins with '-'");
    list("a$(id)", assert_refused, "cannot hold '$'");
    list("a\x1b[2J", assert_refused, "bad range");
    list("@a", assert_refused, "user name is empty");
    list("a:0", assert_refused, "'0' is not a number of slots");
    list("a:", assert_refused, "'' is not a number of slots");
    list("a:4:2", assert_refused, "'4:2' is not a number of slots");
    list("a:16777216,a", assert_refused, "more than 16777216 slots");
    list("me@a,you@a", assert_refused, "two users");
    list("n[1-", assert_refused, "bad range");
    list("n[]", assert_refused, "bad range");
    list("n[a-c]", assert_refused, "bad range");
    list("n1]", assert_refused, "cannot hold ']'");
    list("n[4-1]", assert_refused, "backwards");
}

static void a_name_has_a_limit_after_expansion_too(void **state)
{
    (void)state;
    char name[700];
    memset(name, 'a', sizeof name);
    snprintf(name + 600, 100, "[1-2]b[1-2]");
    list(name, assert_refused, "longer than 255");
    snprintf(name + 254, 100, "[9-10]");
    list(name, assert_refused, "longer than 255");
}

static void a_huge_range_adds_nothing(void **state)
{
    (void)state;
    const char *ranges[] = {"n[0-1048575]", "n[1-2000]x[1-2000]", "n[0-999999999999999999]"};
    for (size_t i = 0; i < 3; i++) {
        size_t count;
        rc_hosts *hosts = rc_hosts_new();
        bool ok = rc_hosts_parse(hosts, ranges[i], &error);
        rc_hosts_all(hosts, &count);
        assert_int_equal(count, 0);
        assert_refused(hosts, ok, "more than 1048575 hosts");
    }
}

static void files_have_every_form(void **state)
{
    (void)state;
    file("a\nb\nb\nc:3\n", assert_hosts, "a:0 b:2! c:3!");
    file("a slots=2 max_slots=4 port=2222\n", assert_hosts, "a:2!/4#2222");
    file("a max-slots=4\nb cpu=2\nc count=3\nd 5\n", assert_hosts, "a:4!/4 b:2! c:3! d:5!");
    file("a slots=2\na slots=3\n", assert_hosts, "a:5!");
    file("me@a\nb user=you\n", assert_hosts, "me@a:0 you@b:0");
    file("n[1-2, 4], x slots=2\n", assert_hosts, "n1:2! n2:2! n4:2! x:2!");
    file("fd00::1 slots=2\n[fd00::2]:3\n", assert_hosts, "fd00::1:2! fd00::2:3!");
}

static void files_are_read_as_people_save_them(void **state)
{
    (void)state;
    const char *saved[] = {
        "a slots=2\nb",
        "\xef\xbb\xbf"
        "a slots=2\r\nb\r\n",
        "a slots=2\rb\r",
        "# it's ours\n\n  a\tSLOTS = 2  # fast\n \t\nb# slow\n\n",
        "a\xc2\xa0slots=2\n\xef\xbb\xbf"
        "b\n",
    };
    for (size_t i = 0; i < sizeof saved / sizeof *saved; i++)
        file(saved[i], assert_hosts, "a:2! b:0");
}

static void a_bad_line_is_named_with_its_word(void **state)
{
    (void)state;
    file("a\r\n\r\nb slotz=2\r\n", assert_refused, ":3: 'slotz' is none of");
    assert_memory_equal(error.text, path, strlen(path));
    file("a b\n", assert_refused, ":1: 'b' is none of");
    file("a slots=two\n", assert_refused, ":1: 'two' is not a number of slots");
    file("a slots=2 slots=3\n", assert_refused, "'3' is a second number");
    file("a:2 slots=3\n", assert_refused, "both :2 and slots=3");
    file("a slots=4 max_slots=2\n", assert_refused, "'max_slots=2' is less");
    file("a port=65536\n", assert_refused, "'65536' is not a port");
    file("a port=1\na port=2\n", assert_refused, ":2: a is named with two ports");
    file("a,4\n", assert_refused, "'4' is not a host name");
    file("slots=2\n", assert_refused, "cannot hold '='");
    file("n\xc3\xb6"
         "de\n",
         assert_refused, "byte 0xc3, which follows 'n'");
    file("# nothing\n", assert_refused, "names no host");
}

static void what_is_no_text_file_is_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {file_of("\xff\xfe"
                 "a\0\n\0",
                 6),
         "UTF-16"},
        {"/dev/zero", "not plain text"},
        {"/", "cannot read /: Is a directory"},
        {"/no/such", "cannot read /no/such: No such file"},
    };
    for (size_t i = 0; i < 4; i++) {
        rc_hosts *hosts = rc_hosts_new();
        assert_refused(hosts, rc_hosts_read(hosts, cases[i][0], &error), cases[i][1]);
    }
}

static void slurm_gives_hosts_and_tasks(void **state)
{
    (void)state;
    allocation("none", assert_hosts, "");
    setenv("SLURM_JOB_NODELIST", "a,n[1-2]", 1);
    setenv("SLURM_TASKS_PER_NODE", "2,1(x2)", 1);
    setenv("SLURM_JOB_CPUS_PER_NODE", "8(x3)", 1);
    allocation("Slurm", assert_hosts, "a:2! n1:1! n2:1!");

    setenv("SLURM_JOB_NODELIST", "n[1-2]", 1);
    setenv("SLURM_TASKS_PER_NODE", "1", 1); /* in a step on one node */
    setenv("SLURM_JOB_CPUS_PER_NODE", "8(x2)", 1);
    allocation("Slurm", assert_hosts, "n1:8! n2:8!");

    setenv("SLURM_JOB_NODELIST", "n[1-2]", 1);
    setenv("SLURM_TASKS_PER_NODE", "1(x3)", 1);
    allocation("Slurm", assert_refused, "'1(x3)', which does not fit its 2 hosts");
}

static void pbs_lsf_and_sge_give_hosts_and_slots(void **state)
{
    (void)state;
    setenv("PBS_NODEFILE", file_of("a\na\nb\n", 6), 1);
    allocation("PBS", assert_hosts, "a:2! b:1!");
    setenv("LSB_DJOB_HOSTFILE", path, 1);
    allocation("LSF", assert_hosts, "a:2! b:1!");
    setenv("LSB_MCPU_HOSTS", "a 4 b 2 ", 1);
    allocation("LSF", assert_hosts, "a:4! b:2!");
    setenv("LSB_MCPU_HOSTS", "a 4 b", 1);
    allocation("LSF", assert_refused, "LSB_MCPU_HOSTS: 'b' has no number");
    const char *queues = "a 4 all.q@a UNDEFINED\nb 1 all.q@b 0,1\na 2 big.q@a <NULL>\n";
    setenv("PE_HOSTFILE", file_of(queues, strlen(queues)), 1);
    allocation("SGE", assert_hosts, "a:6! b:1!");
    setenv("PBS_NODEFILE", file_of("", 0), 1);
    allocation("PBS", assert_refused, "PBS_NODEFILE names no host");
}

static void assert_folds(const char *const *names, const char *expected)
{
    size_t count = 0;
    while (names[count])
        count++;
    char *folded = rc_fold_names(names, count);
    assert_string_equal(folded, expected);
    free(folded);
}

#define NAMES(...) ((const char *[]){__VA_ARGS__, NULL})

static void names_fold(void **state)
{
    (void)state;
    assert_folds((const char *[]){NULL}, "");
    assert_folds(NAMES("node7", "node2", "head", "node1", "node3", "node2"), "head,node[1-3,7]");
    assert_folds(NAMES("n9", "n10", "n", "m08", "m09", "m10"), "m[08-10],n,n[9-10]");
    assert_folds(NAMES("n1", "n02"), "n[1,02]");
    assert_folds(NAMES("n1.lab2", "n2.lab2", "10.0.0.1", "10.0.0.2"), "10.0.0.[1-2],n[1-2].lab2");
    assert_folds(NAMES("fd00::1", "fd00::2"), "fd00::1,fd00::2");
}

static void assert_round_trip(rc_hosts *hosts)
{
    size_t count, again_count;
    const rc_host *all = rc_hosts_all(hosts, &count);
    const char **names = calloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = all[i].name;
    char *folded = rc_fold_names(names, count);
    rc_hosts *again = rc_hosts_new();
    assert_true(rc_hosts_parse(again, folded, &error));
    rc_hosts_order(again, &again_count);
    assert_int_equal(again_count, count);
    for (size_t i = 0; i < count; i++)
        assert_non_null(rc_hosts_find(again, names[i]));
    rc_hosts_free(again);
    rc_hosts_free(hosts);
    free(folded);
    free(names);
}

static void folded_names_parse_to_the_same_hosts(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 300; trial++) {
        unsigned seed = trial;
        rc_hosts *hosts = rc_hosts_new();
        for (int left = 1 + rand_r(&seed) % 200; left--;) {
            const char *prefix = NAMES("n", "n1x", "nn")[rand_r(&seed) % 3];
            const char *suffix = NAMES("", "", "-ib", ".lab1")[rand_r(&seed) % 4];
            int width = rand_r(&seed) % 4;
            char *name = rc_format("%s%0*d%s", prefix, width, rand_r(&seed) % 110, suffix);
            assert_true(rc_hosts_add(hosts, &(rc_host){.name = name}, &error));
            free(name);
        }
        assert_round_trip(hosts);
    }
}

static void a_list_takes_100000_hosts(void **state)
{
    (void)state;
    size_t count;
    rc_hosts *hosts = rc_hosts_new();
    assert_true(rc_hosts_parse(hosts, "n[1-100000],N[1-100000]", &error));
    assert_int_equal(rc_hosts_all(hosts, &count)[99999].slots, 2);
    assert_int_equal(count, 100000);
    assert_int_equal(rc_hosts_order(hosts, &count)[100001], 1);
    assert_round_trip(hosts);
}

int main(void)
{
    clearenv();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_have_counts_users_and_ranges),
        cmocka_unit_test(ipv6_is_bare_or_in_brackets),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(a_name_has_a_limit_after_expansion_too),
        cmocka_unit_test(a_huge_range_adds_nothing),
        cmocka_unit_test(files_have_every_form),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(a_bad_line_is_named_with_its_word),
        cmocka_unit_test(what_is_no_text_file_is_refused),
        cmocka_unit_test(slurm_gives_hosts_and_tasks),
        cmocka_unit_test(pbs_lsf_and_sge_give_hosts_and_slots),
        cmocka_unit_test(names_fold),
        cmocka_unit_test(folded_names_parse_to_the_same_hosts),
        cmocka_unit_test(a_list_takes_100000_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
