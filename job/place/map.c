/* Mapping and ranking: how many of an app's ranks each node gets, and which numbers they have. */
#include "pack.h"
#include "policy.h"
#include "survey.h"

#include <stdlib.h>
#include <sys/param.h>

#define UNLIMITED JOB_MAX_RANKS

/* What the survey found on a node, or zeroes. */
struct hardware {
    uint32_t units;          /* cores, or threads where they count as cores */
    uint32_t mapped, ranked; /* objects of the levels that are mapped and ranked by */
};

/* A node as one app sees it. Ranks are dealt to such hands like cards. */
struct hand {
    uint32_t node;
    uint32_t room;  /* what it takes at most */
    uint32_t step;  /* what it takes in one turn */
    uint32_t limit; /* what it takes in this deal */
    uint32_t count; /* what it has */
    uint32_t taken; /* what the apps before had, if they had the same list */
};

struct mapper {
    const struct request *request;
    const struct placement *placement;
    struct hardware *hardware;
    struct map *map;
    uint32_t app;
    struct hand *hands;
    uint32_t hand_count;
    rc_error *error;
};

static uint32_t less(uint32_t value, uint32_t amount)
{
    return value > amount ? value - amount : 0;
}

static bool read_hardware(struct mapper *mapper, const rc_bytes *answers, uint32_t node)
{
    const struct placement *placement = mapper->placement;
    const struct bind_rule *rule = &placement->rule;
    struct topology topology = {0};
    bool ok = survey_read(mapper->request, answers, node, &topology, mapper->error);
    if (ok && rule->per_object && !topology_has(&topology, rule->object, mapper->error))
        ok = rc_fail(mapper->error, "%s: %s", mapper->request->nodes[node].host.name,
                     mapper->error->text);
    mapper->hardware[node] =
        (struct hardware){topology.counts[rule_unit(rule)], topology.counts[rule->object],
                          topology.counts[rule->order]};
    topology_clear(&topology);
    return ok;
}

/* Returns 0 if it is one a core and there was no need to count them. */
static uint32_t slots_of(const struct mapper *mapper, struct share share)
{
    if (mapper->placement->slots_per_node)
        return mapper->placement->slots_per_node;
    uint32_t units = mapper->hardware[share.node].units;
    uint32_t width = rule_width(&mapper->placement->rule);
    uint32_t fit = units ? MAX(units / width, 1) : 0;
    if (!share.slots)
        return fit;
    return width > 1 && fit ? MIN(share.slots, fit) : share.slots;
}

static uint32_t capacity_of(const struct mapper *mapper, uint32_t node)
{
    const rc_host *host = &mapper->request->nodes[node].host;
    if (mapper->placement->no_oversubscribe)
        return host->slots ? host->slots : mapper->hardware[node].units;
    if (host->slots_stated && !mapper->placement->oversubscribe)
        return host->slots;
    return host->max_slots ? host->max_slots : UNLIMITED;
}

static const char *advice(const struct mapper *mapper)
{
    const struct placement *placement = mapper->placement;
    if (placement->no_oversubscribe)
        return "Oversubscribing was forbidden";
    return placement->oversubscribe ? "That is what max_slots allows"
                                    : "Pass --oversubscribe to run them anyway";
}

static bool add_ranks(struct mapper *mapper, uint32_t node, uint32_t count)
{
    struct map *map = mapper->map;
    uint32_t capacity = capacity_of(mapper, node);
    while (count--)
        map->ranks[map->size++] = (struct place){node, mapper->app, map->local_sizes[node]++};
    return map->local_sizes[node] <= capacity ||
           rc_fail(mapper->error, "too many ranks for %s, which has %u slot%s. %s",
                   mapper->request->nodes[node].host.name, capacity, capacity == 1 ? "" : "s",
                   advice(mapper));
}

static bool make_room(struct mapper *mapper, uint64_t count)
{
    struct map *map = mapper->map;
    if (!count)
        return rc_fail(mapper->error, "no slot is left for %s; give it -n",
                       mapper->request->apps[mapper->app].argv[0]);
    if (count > JOB_MAX_RANKS - map->size)
        return rc_fail(mapper->error, "a job cannot have more than %u ranks", JOB_MAX_RANKS);
    map->ranks = rc_must(reallocarray(map->ranks, map->size + count, sizeof *map->ranks));
    return true;
}

/* Goes round the hands until `*left` ranks are dealt or all have reached their limits. With
 * `numbering`, each rank that is dealt becomes the job's next. */
static bool deal(struct mapper *mapper, uint32_t *left, bool numbering)
{
    uint32_t open = mapper->hand_count;
    struct hand **turns = rc_must(calloc(open, sizeof(struct hand *)));
    for (uint32_t i = 0; i < open; i++)
        turns[i] = &mapper->hands[i];

    bool ok = true;
    while (ok && open && *left) {
        uint32_t still_open = 0;
        for (uint32_t i = 0; ok && i < open; i++) {
            struct hand *hand = turns[i];
            uint32_t count = MIN(MIN(MAX(hand->step, 1), *left), less(hand->limit, hand->count));
            hand->count += count;
            *left -= count;
            ok = !numbering || add_ranks(mapper, hand->node, count);
            if (hand->count < hand->limit)
                turns[still_open++] = hand;
        }
        open = still_open;
    }
    free(turns);
    return ok;
}

static uint32_t step_of(enum spread spread, uint32_t objects)
{
    if (spread == SPREAD_BY_SLOT)
        return UNLIMITED;
    return spread == SPREAD_SPAN ? objects : 1;
}

/* How many ranks -N or ppr puts on a node, or 0 if it goes by slots. */
static uint32_t fixed_count(const struct mapper *mapper, const struct app *app, uint32_t node)
{
    uint32_t per_node = app_per_node(mapper->request, app);
    uint64_t by_object =
        (uint64_t)mapper->placement->rule.per_object * mapper->hardware[node].mapped;
    return per_node ? per_node : (uint32_t)MIN(by_object, UNLIMITED);
}

/* Returns how many ranks they take without being oversubscribed. */
static uint64_t open_hands(struct mapper *mapper, const struct app *app)
{
    if (!mapper->app || app->shares != app[-1].shares) {
        free(mapper->hands);
        mapper->hand_count = app_share_count(mapper->request, app);
        mapper->hands = rc_must(calloc(mapper->hand_count, sizeof *mapper->hands));
    }
    uint64_t offered = 0;
    for (uint32_t i = 0; i < mapper->hand_count; i++) {
        struct hand *hand = &mapper->hands[i];
        struct share share = app_share(mapper->request, app, i);
        uint32_t fixed = fixed_count(mapper, app, share.node);
        *hand = (struct hand){.node = share.node, .taken = hand->taken + hand->count};
        uint32_t offer = fixed ? fixed : less(slots_of(mapper, share), hand->taken);
        hand->room = less(capacity_of(mapper, share.node), mapper->map->local_sizes[share.node]);
        /* A count that the user gave for a node is kept or refused, never lowered. */
        bool promised = fixed || mapper->placement->slots_per_node ||
                        (!app->ranks && share.slots > capacity_of(mapper, share.node));
        hand->limit = promised ? offer : MIN(offer, hand->room);
        hand->step = step_of(mapper->placement->mapping, mapper->hardware[share.node].mapped);
        offered += hand->limit;
    }
    return offered;
}

static uint32_t lap_of(const struct mapper *mapper, const struct app *app, uint32_t index)
{
    return slots_of(mapper, app_share(mapper->request, app, index));
}

static bool oversubscribe(struct mapper *mapper, const struct app *app, uint32_t left)
{
    if (fixed_count(mapper, app, mapper->hands[0].node))
        return rc_fail(mapper->error, "%u ranks do not fit: %s allows %u on %u node%s", app->ranks,
                       app->per_node ? "-N" : "ppr", app->ranks - left, mapper->hand_count,
                       mapper->hand_count == 1 ? "" : "s");
    for (uint32_t i = 0; i < mapper->hand_count; i++) {
        mapper->hands[i].limit = mapper->hands[i].room;
        mapper->hands[i].step = mapper->placement->wrap ? lap_of(mapper, app, i) : 1;
    }
    deal(mapper, &left, false);
    return !left ||
           rc_fail(mapper->error, "%u ranks do not fit in the %u free slot%s. %s", app->ranks,
                   app->ranks - left, app->ranks - left == 1 ? "" : "s", advice(mapper));
}

static bool number_ranks(struct mapper *mapper, const struct app *app, uint32_t count, bool wrapped)
{
    enum spread ranking = mapper->placement->ranking;
    for (uint32_t i = 0; i < mapper->hand_count; i++) {
        struct hand *hand = &mapper->hands[i];
        hand->limit = hand->count;
        hand->count = 0;
        hand->step = wrapped && ranking == SPREAD_BY_SLOT
                         ? lap_of(mapper, app, i)
                         : step_of(ranking, mapper->hardware[hand->node].ranked);
    }
    return deal(mapper, &count, true);
}

static bool map_by_policy(struct mapper *mapper, const struct app *app)
{
    uint64_t offered = open_hands(mapper, app);
    uint64_t count = app->ranks ? app->ranks : offered;
    if (!make_room(mapper, count))
        return false;
    uint32_t left = (uint32_t)count;
    deal(mapper, &left, false);
    return (!left || oversubscribe(mapper, app, left)) &&
           number_ranks(mapper, app, (uint32_t)count, left && mapper->placement->wrap);
}

static bool map_as_listed(struct mapper *mapper, const struct app *app)
{
    const struct placement *placement = mapper->placement;
    uint32_t listed = placement->rank_node_count - mapper->map->size;
    if (app->ranks > listed)
        return rc_fail(mapper->error, "%s has no place for rank %u",
                       placement->rank_file ? placement->rank_file : "the host list",
                       placement->rank_node_count);
    uint32_t count = app->ranks ? app->ranks : listed;
    bool ok = make_room(mapper, count);
    while (ok && count--)
        ok = add_ranks(mapper, placement->rank_nodes[mapper->map->size], 1);
    return ok;
}

static uint32_t count_universe(const struct mapper *mapper)
{
    uint64_t slots = 0;
    for (uint32_t node = 0; node < mapper->request->node_count; node++) {
        struct share whole = {node, mapper->request->nodes[node].host.slots};
        slots += MAX(slots_of(mapper, whole), mapper->map->local_sizes[node]);
    }
    return (uint32_t)MIN(slots, JOB_MAX_RANKS);
}

struct map *place_map(const struct request *request, const rc_bytes *answers, rc_error *error)
{
    struct mapper mapper = {
        .request = request,
        .placement = policy_of(request),
        .hardware = rc_must(calloc(request->node_count, sizeof *mapper.hardware)),
        .map = map_new(request->node_count),
        .error = error,
    };
    bool ok = true;
    for (uint32_t node = 0; ok && answers && node < request->node_count; node++)
        ok = read_hardware(&mapper, answers, node);
    for (; ok && mapper.app < request->app_count; mapper.app++) {
        const struct app *app = &request->apps[mapper.app];
        ok = mapper.placement->rank_nodes ? map_as_listed(&mapper, app)
                                          : map_by_policy(&mapper, app);
    }
    mapper.map->universe = count_universe(&mapper);
    map_copy_rule(mapper.map, &mapper.placement->rule);
    free(mapper.hands);
    free(mapper.hardware);
    if (ok)
        return mapper.map;
    place_free(mapper.map);
    return NULL;
}
