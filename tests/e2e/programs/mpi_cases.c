/* Small MPI programs that check their own answers. The first argument chooses one, and the second
 * is the size that the world must have: a rank that finds no launcher would pass as a job of one.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static int rank, size;
static char **args; /* those after the size */
static char *program;

static void check(int holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, line %d: %s does not hold\n", rank, line, text);
    exit(99);
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* Every pair exchanges data, so every connection is made. */
static void all_to_all(MPI_Comm comm)
{
    int me, count, sum;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &count);
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == count * (count - 1) / 2);
    for (int step = 1; step < count; step++) {
        int to = (me + step) % count, from = (me + count - step) % count, got;
        MPI_Sendrecv(&me, 1, MPI_INT, to, 0, &got, 1, MPI_INT, from, 0, comm, MPI_STATUS_IGNORE);
        CHECK(got == from);
    }
}

static int attribute(int key)
{
    int *value, present;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &present);
    return present ? *value : -1;
}

static void hello(void)
{
    all_to_all(MPI_COMM_WORLD);
    MPI_Comm node;
    int neighbours;
    char host[256];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    gethostname(host, sizeof host);
    printf("rank %d of %d on %s with %d, app %d\n", rank, size, host, neighbours,
           attribute(MPI_APPNUM));
}

/* Only the last rank returns, once the others have no more need of it. */
static void wait_for_last_rank(void)
{
    all_to_all(MPI_COMM_WORLD);
    if (rank < size - 1) {
        MPI_Send(NULL, 0, MPI_INT, size - 1, 1, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int other = 0; other < size - 1; other++)
        MPI_Recv(NULL, 0, MPI_INT, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void last_aborts(void)
{
    wait_for_last_rank();
    printf("last words\n");
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, number(args[0]));
}

static void last_exits(void)
{
    wait_for_last_rank();
    exit(0);
}

static void last_crashes(void)
{
    wait_for_last_rank();
    raise(SIGKILL);
}

/* Stays in MPI, with a shared window open, until the file args[0] exists. */
static void hold(void)
{
    MPI_Comm node;
    MPI_Win window;
    int *base;
    all_to_all(MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Win_allocate_shared(1 << 20, sizeof *base, MPI_INFO_NULL, node, &base, &window);
    printf("ready %d of %d\n", rank, size);
    fflush(stdout);
    while (access(args[0], F_OK))
        usleep(20000);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

static void names(void)
{
    char port[MPI_MAX_PORT_NAME] = "somewhere";
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 0)
        CHECK(MPI_Publish_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    char found[MPI_MAX_PORT_NAME] = "";
    CHECK(MPI_Lookup_name("service", MPI_INFO_NULL, found) == MPI_SUCCESS);
    CHECK(!strcmp(found, port));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        CHECK(MPI_Unpublish_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(MPI_Lookup_name("service", MPI_INFO_NULL, found) != MPI_SUCCESS);
    printf("found %d of %d\n", rank, size);
}

static void talk_and_part(MPI_Comm both, int second, const char *role)
{
    MPI_Comm all;
    int total;
    char host[256];
    MPI_Intercomm_merge(both, second, &all);
    all_to_all(all);
    MPI_Comm_size(all, &total);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&both);
    gethostname(host, sizeof host);
    printf("%s %d of %d among %d on %s\n", role, rank, size, total, host);
}

/* The even ranks accept, and the odd ones connect. */
static void halves_connect(void)
{
    MPI_Comm half, both;
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank % 2)
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &both);
    else
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &both);
    talk_and_part(both, rank % 2, "peer");
}

/* Spawns args[1] ranks of the case args[0], on the host args[2] if there is one. */
static void spawn(void)
{
    MPI_Comm both;
    MPI_Info info;
    char *child_args[] = {args[0], args[1], "7", NULL};
    MPI_Info_create(&info);
    if (args[2])
        MPI_Info_set(info, "host", args[2]);
    MPI_Comm_spawn(program, child_args, number(args[1]), info, 0, MPI_COMM_WORLD, &both,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    talk_and_part(both, 0, "parent");
}

static void child(void)
{
    MPI_Comm both;
    MPI_Comm_get_parent(&both);
    CHECK(both != MPI_COMM_NULL);
    talk_and_part(both, 1, "child");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"hello", hello}, {"abort", last_aborts}, {"exit", last_exits}, {"crash", last_crashes},
        {"hold", hold},   {"names", names},       {"spawn", spawn},     {"connect", halves_connect},
        {"child", child},
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(argc >= 3 && size == number(argv[2]));
    program = argv[0];
    args = argv + 3;
    size_t i = 0;
    while (strcmp(cases[i].name, argv[1]) != 0)
        CHECK(++i < sizeof cases / sizeof *cases);
    cases[i].run();
    MPI_Finalize();
    return 0;
}
