#include "check_report.h"

#include <stdlib.h>
#include <string.h>

#include "../../job/loop.h"
#include "../columns.h"

/* ---- Each host ---- */

static const rc_attempt *working_attempt(const struct reach *reach)
{
    if (attempt_works(&reach->from_root))
        return &reach->from_root;
    return attempt_works(&reach->to_root) ? &reach->to_root : NULL;
}

/* Each end knows only its own limit, and a packet has to fit both. */
static uint32_t packet_size_of(const struct reach *reach)
{
    uint32_t up = attempt_works(&reach->to_root) ? reach->to_root.packet_size : UINT32_MAX;
    uint32_t down = attempt_works(&reach->from_root) ? reach->from_root.packet_size : UINT32_MAX;
    return up < down ? up : down;
}

/* The address that the head reached, or else the one that it tried first. */
static char *address_of(const struct reach *reach)
{
    const rc_attempt *attempt = &reach->from_root;
    return attempt->port ? rc_format("%s (%s)", attempt->address, attempt->interface) : NULL;
}

static char *directions_of(rc_overlay *overlay, const rc_daemon *daemon, const struct reach *reach)
{
    bool up = attempt_works(&reach->to_root);
    bool down = attempt_works(&reach->from_root);
    if (up && down)
        return rc_format("both ways");
    if (up || down)
        return rc_format("only %s %s", up ? "to" : "from", name_of(overlay, RC_ROOT));
    if (daemon->tunnelled)
        return rc_format("only by tunnel");
    return rc_format("only through %s", name_of(overlay, daemon->parent));
}

static void add_host_row(struct columns *table, rc_overlay *overlay, rc_id id,
                         const struct reach *reach)
{
    const rc_daemon *daemon = rc_describe(overlay, id);
    const rc_attempt *working = daemon->cause ? NULL : working_attempt(reach);
    columns_add(table, rc_format("%s", daemon->host));
    columns_add(table, daemon->pid ? rc_format("%u ms", daemon->login_ms) : NULL);
    columns_add(table, *daemon->version ? rc_format("%s", daemon->version) : NULL);
    columns_add(table, address_of(reach));
    columns_add(table, daemon->cause ? NULL : directions_of(overlay, daemon, reach));
    columns_add(table, working ? rc_format("%.2f ms", working->round_trip_us / 1000.0) : NULL);
    columns_add(table, working ? rc_format("%u", packet_size_of(reach)) : NULL);
    columns_add(table, rc_format("%s", daemon->cause ? rc_cause_name(daemon->cause) : "ok"));
}

void check_print_table(FILE *to, const struct findings *findings)
{
    struct columns table = columns_new((const char *[]){
        "HOST", "LOGIN", "VERSION", "ADDRESS", "CONNECTS", "ROUND TRIP", "PACKET", "RESULT", NULL});
    for (rc_id id = 1; id < rc_size(findings->overlay); id++)
        add_host_row(&table, findings->overlay, id, &findings->reach[id]);
    columns_print(&table, to);
}

json_t *check_hosts_json(const struct findings *findings)
{
    json_t *hosts = json_array();
    for (rc_id id = 1; id < rc_size(findings->overlay); id++) {
        const rc_daemon *daemon = rc_describe(findings->overlay, id);
        const struct reach *reach = &findings->reach[id];
        const rc_attempt *working = working_attempt(reach);
        if (daemon->cause)
            continue;
        json_t *host = json_object();
        json_object_set_new(host, "host", report_text_json(daemon->host));
        json_object_set_new(host, "login_ms", json_integer(daemon->login_ms));
        json_object_set_new(host, "version", json_string(daemon->version));
        json_object_set_new(host, "address", json_string(reach->from_root.address));
        json_object_set_new(host, "to_head", json_boolean(attempt_works(&reach->to_root)));
        json_object_set_new(host, "from_head", json_boolean(attempt_works(&reach->from_root)));
        json_object_set_new(host, "round_trip_us",
                            working ? json_integer(working->round_trip_us) : json_null());
        json_object_set_new(host, "packet_size",
                            working ? json_integer(packet_size_of(reach)) : json_null());
        json_array_append_new(hosts, host);
    }
    return hosts;
}

/* ---- Pairs ---- */

struct pair_query {
    const struct findings *findings;
    rc_id from;
    bool itself_too;
};

static bool is_unreached(const rc_daemon *to, const void *arg)
{
    const struct pair_query *query = arg;
    const struct findings *findings = query->findings;
    const struct reach *reach = &findings->reach[query->from];
    if (to->id == query->from || to->cause)
        return query->itself_too && !to->cause;
    if (query->from == RC_ROOT)
        return !attempt_works(&findings->reach[to->id].from_root);
    if (to->id == RC_ROOT)
        return findings->root_is_node && !attempt_works(&reach->to_root);
    return bsearch(&to->id, reach->unreached, reach->unreached_count, sizeof to->id, compare_u32);
}

static const rc_attempt *example_of(const struct findings *findings, rc_id from)
{
    const struct reach *reach = &findings->reach[from];
    if (from != RC_ROOT)
        return reach->unreached_count ? &reach->example : &reach->to_root;
    rc_id to = 1;
    while (!is_unreached(rc_describe(findings->overlay, to),
                         &(struct pair_query){findings, from, false}))
        to++;
    return &findings->reach[to].from_root;
}

static void join(json_t *groups, const char *unreached, rc_id member)
{
    if (!json_object_get(groups, unreached))
        json_object_set_new_nocheck(groups, unreached, json_array());
    json_array_append_new(json_object_get(groups, unreached), json_integer(member));
}

static json_t *describe_group(const struct findings *findings, const char *unreached,
                              const json_t *members)
{
    size_t count = json_array_size(members);
    const char **names = rc_must(calloc(count, sizeof *names));
    for (size_t i = 0; i < count; i++)
        names[i] =
            name_of(findings->overlay, (rc_id)json_integer_value(json_array_get(members, i)));
    char *from = rc_fold_names(names, count);
    rc_id first = (rc_id)json_integer_value(json_array_get(members, 0));
    json_t *examples = report_attempts_json(findings->overlay, example_of(findings, first), 1);
    json_t *group = json_pack("{s:o, s:o, s:O}", "from", report_text_json(from), "to",
                              report_text_json(unreached), "example", json_array_get(examples, 0));
    json_decref(examples);
    free(from);
    free(names);
    return group;
}

/* Hosts that cannot reach each other each miss a different set, so a host is first counted among
 * those that it misses, and stays so if that gives it company. */
static json_t *group_by_unreached(const struct findings *findings, const json_t *with_itself)
{
    rc_overlay *overlay = findings->overlay;
    json_t *groups = json_object();
    for (rc_id id = findings->root_is_node ? 0 : 1; id < rc_size(overlay); id++) {
        if (rc_describe(overlay, id)->cause)
            continue;
        char *others = names_of(overlay, is_unreached, &(struct pair_query){findings, id, false});
        char *all = names_of(overlay, is_unreached, &(struct pair_query){findings, id, true});
        bool alone = with_itself && json_array_size(json_object_get(with_itself, all)) == 1;
        if (*others)
            join(groups, alone ? others : all, id);
        free(others);
        free(all);
    }
    return groups;
}

json_t *check_failed_pairs(const struct findings *findings)
{
    json_t *with_itself = group_by_unreached(findings, NULL);
    json_t *groups = group_by_unreached(findings, with_itself);
    json_t *pairs = json_array();
    const char *unreached;
    json_t *members;
    json_object_foreach (groups, unreached, members)
        json_array_append_new(pairs, describe_group(findings, unreached, members));
    json_decref(groups);
    json_decref(with_itself);
    return pairs;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void check_print_pairs(FILE *to, const json_t *failed_pairs)
{
    if (!json_array_size(failed_pairs))
        fputs("Every host that reported back can reach every other.\n", to);
    for (size_t i = 0; i < json_array_size(failed_pairs); i++) {
        const json_t *group = json_array_get(failed_pairs, i);
        const json_t *example = json_object_get(group, "example");
        bool mutual = !strcmp(text_at(group, "from"), text_at(group, "to"));
        fprintf(to, "%s cannot reach %s (%s -> %s: %s)\n", text_at(group, "from"),
                mutual ? "each other" : text_at(group, "to"), text_at(example, "from"),
                text_at(example, "to"), text_at(example, "outcome"));
    }
}

void check_log_pairs(struct logbook *book, const struct findings *findings)
{
    rc_overlay *overlay = findings->overlay;
    for (rc_id id = findings->root_is_node ? 0 : 1; book && id < rc_size(overlay); id++) {
        if (rc_describe(overlay, id)->cause) /* it has no findings to search */
            continue;
        char *others = names_of(overlay, is_unreached, &(struct pair_query){findings, id, false});
        char *text = rc_format("It cannot reach %s", others);
        if (*others)
            logbook_host(book, name_of(overlay, id), "failed-pair", text);
        free(text);
        free(others);
    }
}
