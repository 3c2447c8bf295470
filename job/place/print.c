/* The table of a dry run. */
#include "bind.h"
#include "survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool describe_node(const struct request *request, const struct map *map,
                          const rc_bytes *answers, uint32_t node, const uint32_t *ranks,
                          char **texts, rc_error *error)
{
    const char *host = request->nodes[node].host.name;
    uint32_t count = map->local_sizes[node];
    struct topology topology = {0};
    struct binding *bindings = NULL;
    if (survey_read(request, answers, node, &topology, error)) {
        if (!topology.cpus)
            rc_fail(error, "%s did not say what CPUs it has", host);
        else if (!(bindings = bind_on(&topology, map->rule, ranks, count, error)))
            rc_fail(error, "%s: %s", host, error->text);
    }
    for (uint32_t i = 0; bindings && i < count; i++) {
        texts[ranks[i]] = bindings[i].text;
        bindings[i].text = NULL;
    }
    bool ok = bindings != NULL;
    place_free_bindings(bindings, count);
    topology_clear(&topology);
    return ok;
}

/* Fills in each rank's binding in words. */
static bool describe(const struct request *request, const struct map *map, const rc_bytes *answers,
                     char **texts, rc_error *error)
{
    uint32_t *by_node = place_ranks_by_node(map);
    bool ok = true;
    for (uint32_t node = 0, at = 0; ok && node < map->node_count; at += map->local_sizes[node++])
        ok = describe_node(request, map, answers, node, by_node + at, texts, error);
    free(by_node);
    return ok;
}

static void print_table(FILE *out, const struct request *request, const struct map *map,
                        char *const *texts)
{
    int rank_width = MAX(snprintf(NULL, 0, "%u", map->size - 1), (int)strlen("RANK"));
    int host_width = (int)strlen("HOST");
    int program_width = texts[0] ? (int)strlen("PROGRAM") : 0;
    for (uint32_t node = 0; node < request->node_count; node++)
        host_width = MAX(host_width, (int)strlen(request->nodes[node].host.name));
    for (uint32_t app = 0; texts[0] && app < request->app_count; app++)
        program_width = MAX(program_width, (int)strlen(request->apps[app].argv[0]));

    fprintf(out, "%*s  %-*s  LOCAL  %-*s%s\n", rank_width, "RANK", host_width, "HOST",
            program_width, "PROGRAM", texts[0] ? "  BINDING" : "");
    for (uint32_t rank = 0; rank < map->size; rank++) {
        const struct place *place = &map->ranks[rank];
        fprintf(out, "%*u  %-*s  %5u  %-*s", rank_width, rank, host_width,
                request->nodes[place->node].host.name, place->local_rank, program_width,
                request->apps[place->app].argv[0]);
        if (texts[rank])
            fprintf(out, "  %s", texts[rank]);
        fputc('\n', out);
    }
}

bool place_print(FILE *out, const struct request *request, const struct map *map,
                 const rc_bytes *answers, rc_error *error)
{
    char **texts = rc_must(calloc(map->size, sizeof *texts));
    bool ok = !answers || describe(request, map, answers, texts, error);
    if (ok)
        print_table(out, request, map, texts);
    for (uint32_t rank = 0; rank < map->size; rank++)
        free(texts[rank]);
    free(texts);
    return ok;
}
