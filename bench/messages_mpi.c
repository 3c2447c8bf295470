/* messages.c's patterns in MPI, with rank 0 as the root: messages_mpi PATTERN BYTES COUNT */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct world {
    int rank, last;
    char *buffer; /* one part to send, and then one from each rank */
    int bytes;
};

static void pass(const struct world *world, int from, int to)
{
    if (world->rank == from)
        MPI_Send(world->buffer, world->bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    else if (world->rank == to)
        MPI_Recv(world->buffer, world->bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void operate(const struct world *world, const char *pattern)
{
    if (!strcmp(pattern, "broadcast")) {
        MPI_Bcast(world->buffer, world->bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    } else if (!strcmp(pattern, "barrier")) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (!strcmp(pattern, "allgather")) {
        MPI_Allgather(world->buffer, world->bytes, MPI_BYTE, world->buffer + world->bytes,
                      world->bytes, MPI_BYTE, MPI_COMM_WORLD);
    } else {
        pass(world, 0, world->last);
        if (!strcmp(pattern, "round-trip"))
            pass(world, world->last, 0);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    struct world world = {.bytes = (int)strtol(argv[2], NULL, 10)};
    long count = strtol(argv[3], NULL, 10);
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < 2)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    world.last = size - 1;
    world.buffer = calloc((size_t)size + 1, (size_t)world.bytes + 1);

    operate(&world, argv[1]); /* MPI connects at the first use */
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long i = 0; i < count; i++)
        operate(&world, argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world.rank == 0)
        printf("%.3f\n", (MPI_Wtime() - start) * 1e6 / (double)count);
    free(world.buffer);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
