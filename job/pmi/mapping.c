#include "mapping.h"

#include "pmi1.h"

#include <stdlib.h>
#include <string.h>

/* MPICH wants no gaps in the nodes' numbers, so they are counted in order of first use. */
static uint32_t *number_nodes(const struct map *map)
{
    uint32_t *numbers = rc_must(calloc(map->node_count, sizeof *numbers));
    for (uint32_t rank = 0, next = 0; rank < map->size; rank++)
        if (map->ranks[rank].local_rank == 0)
            numbers[map->ranks[rank].node] = next++;
    return numbers;
}

static uint32_t run_length(const struct map *map, uint32_t from)
{
    uint32_t to = from;
    while (to < map->size && map->ranks[to].node == map->ranks[from].node)
        to++;
    return to - from;
}

char *mapping_describe(const struct map *map)
{
    uint32_t *numbers = number_nodes(map);
    char text[PMI1_MAX_VALUE + 64] = "(vector";
    size_t used = strlen(text);
    for (uint32_t rank = 0; rank < map->size && used < PMI1_MAX_VALUE;) {
        uint32_t first = numbers[map->ranks[rank].node], each = run_length(map, rank), nodes = 0;
        while (rank < map->size && numbers[map->ranks[rank].node] == first + nodes &&
               run_length(map, rank) == each) {
            nodes++;
            rank += each;
        }
        used +=
            (size_t)snprintf(text + used, sizeof text - used, ",(%u,%u,%u)", first, nodes, each);
    }
    free(numbers);
    return used + 1 < PMI1_MAX_VALUE ? rc_format("%s)", text) : NULL;
}
