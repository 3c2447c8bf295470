#include "tests/sim/scale.h"

#include <inttypes.h>
#include <malloc.h>

#define SMALLEST 16
#define GROWTH 16
#define LONGEST_REPORTING_LINE 256 /* N messages along a line are N * N / 2 frames */
#define BETWEEN_TICKS (300 * MS)   /* so that no heartbeat is in the way when a phase begins */

/* The program is linked with --wrap=free, so what a daemon kept is what freeing it gives back. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __real_free(void *memory);
void __wrap_free(void *memory);

static size_t *freed;

void __wrap_free(void *memory)
{
    if (freed && memory)
        *freed += malloc_usable_size(memory);
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static size_t weigh(struct daemon *daemon)
{
    size_t size = 0;
    freed = &size;
    grpcomm_free(daemon->grpcomm);
    rml_free(daemon->rml);
    freed = NULL;
    daemon->grpcomm = NULL;
    daemon->rml = NULL;
    return size;
}

struct progress {
    uint32_t count;
    uint64_t last_at;
};

static void count(struct daemon *daemon)
{
    struct progress *progress = daemon->world->setup.arg;
    progress->count++;
    progress->last_at = daemon->world->clock.now;
}

static void on_message(struct daemon *daemon, enum service service, const rc_message *message)
{
    (void)service, (void)message;
    count(daemon);
}

static void on_broadcast(struct daemon *daemon, const rc_message *message)
{
    if (message->bytes.size == BROADCAST_SIZE)
        count(daemon);
}

static void on_barrier(rc_overlay *overlay, const rc_result *result, void *daemon)
{
    (void)overlay;
    if (result->status == RC_OK)
        count(daemon);
}

static void begin(struct daemon *daemon, enum phase phase)
{
    static const uint8_t bytes[BROADCAST_SIZE];
    if (phase == PHASE_REPORT)
        rml_send(daemon->rml, RC_ROOT, SERVICE_MESSAGE, 0, NO_BYTES);
    else if (phase != PHASE_BROADCAST)
        grpcomm_reduce(
            daemon->grpcomm, NULL,
            &(struct contribution){NO_BYTES, NULL, phase == PHASE_BARRIER, on_barrier, daemon});
    else if (daemon->id == RC_ROOT)
        grpcomm_broadcast(daemon->grpcomm, NULL, 0, (rc_bytes){bytes, sizeof bytes});
}

/* A hop takes one microsecond, so the time is the number of hops. */
static struct cost measure(struct world *world, enum phase phase)
{
    struct progress *progress = world->setup.arg;
    uint64_t start = world->clock.now;
    *progress = (struct progress){0};
    for (rc_id id = 0; id < world->size; id++)
        begin(&world->daemons[id], phase);
    world_run(world, SECOND + (phase == PHASE_WIRE_UP ? BETWEEN_TICKS : 0)); /* for the acks */
    if (progress->count != world->size || routes_epoch(world_routes(world))) {
        fprintf(stderr, "phase %u reached %u of %u daemons\n", phase, progress->count, world->size);
        abort();
    }

    struct cost cost = {.hops = progress->last_at - start, .root = world->daemons->load};
    for (rc_id id = 0; id < world->size; id++) {
        struct load *load = &world->daemons[id].load;
        cost.total.frames += load->frames;
        cost.total.bytes += load->bytes;
        if (id != RC_ROOT && load->bytes > cost.busiest.bytes)
            cost.busiest = *load;
        *load = (struct load){0};
    }
    cost.total = (struct load){cost.total.frames / 2, cost.total.bytes / 2}; /* both ends count */
    return cost;
}

struct scale scale_measure(const char *routing, uint32_t size)
{
    static const struct program program = {.deliver = on_message, .broadcast = on_broadcast};
    struct progress progress;
    struct setup setup = setup_of(routing, size);
    setup.program = &program;
    setup.arg = &progress;
    struct world *world = world_new(&setup);
    struct scale scale = {0};
    bool reports = setup.tree.radix != 1 || size <= LONGEST_REPORTING_LINE;
    for (enum phase phase = 0; phase < (reports ? PHASES : PHASE_REPORT); phase++)
        scale.phases[phase] = measure(world, phase);
    for (rc_id id = 0; id < size; id++) {
        size_t memory = weigh(&world->daemons[id]);
        scale.total_memory += memory;
        if (id == RC_ROOT)
            scale.root_memory = memory;
        else
            scale.busiest_memory = MAX(scale.busiest_memory, memory);
    }
    world_free(world);
    return scale;
}

struct row {
    const char *tree;
    uint32_t size;
    struct scale scale;
};

static void print_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    printf(" %.3g %s |", amount, units[unit]);
}

static void print_phase(const struct queue *rows, enum phase phase)
{
    static const char *const titles[PHASES] = {"Wire-up", "Broadcast", "Barrier", "Report"};
    printf("## %s\n\n| tree | daemons | hops | all: frames | bytes | root: frames | bytes | "
           "busiest other: frames | bytes |\n| --- | --: | --: | --: | --: | --: | --: | --: | --: "
           "|\n",
           titles[phase]);
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = queue_at(rows, i);
        const struct cost *cost = &row->scale.phases[phase];
        if (!cost->hops)
            continue;
        printf("| %s | %u | %" PRIu64 " |", row->tree, row->size, cost->hops);
        const struct load loads[] = {cost->total, cost->root, cost->busiest};
        for (size_t column = 0; column < COUNT_OF(loads); column++) {
            printf(" %" PRIu64 " |", loads[column].frames);
            print_bytes(loads[column].bytes);
        }
        putchar('\n');
    }
    putchar('\n');
}

static void print_memory(const struct queue *rows)
{
    puts("## Memory\n\n| tree | daemons | all | root | largest other |\n"
         "| --- | --: | --: | --: | --: |");
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = queue_at(rows, i);
        printf("| %s | %u |", row->tree, row->size);
        print_bytes(row->scale.total_memory);
        print_bytes(row->scale.root_memory);
        print_bytes(row->scale.busiest_memory);
        putchar('\n');
    }
}

void scale_print(uint32_t largest)
{
    static const char *const trees[] = {"radix", "binomial", "direct", "linear"};
    struct queue rows = {0};
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        for (uint32_t size = SMALLEST; size <= largest; size *= GROWTH) {
            struct row *row = zeroes(1, sizeof *row);
            *row = (struct row){trees[i], size, scale_measure(trees[i], size)};
            queue_push(&rows, row);
        }
    }
    for (enum phase phase = 0; phase < PHASES; phase++)
        print_phase(&rows, phase);
    print_memory(&rows);
    queue_clear(&rows, free);
}
