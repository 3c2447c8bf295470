/* Draws an overlay's tree: as a table in which what is all alike is folded, or for Graphviz. */
#include "status.h"

#include "../columns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FOLD_ABOVE 8
#define DEEPEST_INDENT 60 /* a linear tree would run off the screen */
#define WIDEST_NAMES 44

/* A daemon. Ids are indexes, and since the root is nobody's child, 0 means none. */
struct twig {
    const json_t *daemon;
    size_t first_child, next_sibling;
    size_t size;  /* of its subtree */
    bool uniform; /* all of which is in one state */
    bool folded;
};

/* One daemon or many. The figures are the worst among their links. */
struct row {
    const json_t *first;
    rc_buf names; /* pointers */
    const char *transport;
    long long round_trip_us, silence_ms, queued;
};

struct drawing {
    struct twig *twigs;
    struct columns table;
    bool unfolded;
};

static const char *detail_of(const json_t *daemon)
{
    return status_text(daemon, *status_text(daemon, "cause") ? "cause" : "step");
}

static bool are_alike(const struct twig *a, const struct twig *b)
{
    return !strcmp(status_text(a->daemon, "state"), status_text(b->daemon, "state")) &&
           !strcmp(detail_of(a->daemon), detail_of(b->daemon));
}

static struct twig *grow_twigs(const json_t *daemons)
{
    size_t count = json_array_size(daemons);
    struct twig *twigs = rc_must(calloc(count + 1, sizeof *twigs));
    for (size_t id = 0; id < count; id++)
        twigs[id] = (struct twig){json_array_get(daemons, id), .size = 1, .uniform = true};
    for (size_t id = count; id-- > 1;) { /* a parent's id is lower */
        struct twig *parent = &twigs[(size_t)status_number(twigs[id].daemon, "parent") % id];
        twigs[id].next_sibling = parent->first_child;
        parent->first_child = id;
        parent->size += twigs[id].size;
        parent->uniform = parent->uniform && twigs[id].uniform && are_alike(parent, &twigs[id]);
    }
    return twigs;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static void include(struct row *row, const json_t *daemon)
{
    const char *host = status_text(daemon, "host");
    rc_put_raw(&row->names, &host, sizeof host);
    row->first = row->first ? row->first : daemon;
    const json_t *link = json_object_get(daemon, "link");
    if (!json_is_object(link))
        return;
    const char *transport = status_text(link, "transport");
    row->transport = !row->transport || !strcmp(row->transport, transport) ? transport : "mixed";
    row->round_trip_us = MAX(row->round_trip_us, status_number(link, "round_trip_us"));
    row->silence_ms = MAX(row->silence_ms, status_number(link, "silence_ms"));
    row->queued = MAX(row->queued, status_number(link, "queued"));
}

static void include_subtree(struct row *row, const struct twig *twigs, size_t id)
{
    include(row, twigs[id].daemon);
    for (size_t child = twigs[id].first_child; child; child = twigs[child].next_sibling)
        include_subtree(row, twigs, child);
}

static void add_link(struct columns *table, const struct row *row, bool is_one)
{
    const char *address = status_text(json_object_get(row->first, "link"), "address");
    const char *most = is_one ? "" : "<= ";
    bool known = row->transport;
    columns_add(table, known ? rc_format("%s", row->transport) : NULL);
    columns_add(table, is_one && *address ? rc_format("%s", address) : NULL);
    columns_add(table,
                known ? rc_format("%s%.2f ms", most, (double)row->round_trip_us / 1e3) : NULL);
    columns_add(table, known ? rc_format("%s%.1f s", most, (double)row->silence_ms / 1e3) : NULL);
    columns_add(table, known ? rc_format("%s%lld B", most, row->queued) : NULL);
}

static void add_row(struct columns *table, struct row *row, const char *indent, const char *stem)
{
    size_t count = row->names.size / sizeof(char *);
    char *names = rc_fold_names((void *)row->names.data, count);
    if (count == 1)
        columns_add(table, rc_format("%s%s%s", indent, stem, names));
    else
        columns_add(table, rc_format("%s%s%.*s%s (%zu)", indent, stem, WIDEST_NAMES, names,
                                     strlen(names) > WIDEST_NAMES ? "..." : "", count));
    long long pid = count == 1 ? status_number(row->first, "pid") : 0;
    columns_add(table, pid ? rc_format("%lld", pid) : NULL);
    const char *state = status_text(row->first, "state"), *detail = detail_of(row->first);
    columns_add(table, *detail ? rc_format("%s (%s)", state, detail) : rc_format("%s", state));
    add_link(table, row, count == 1);
    free(names);
    rc_buf_free(&row->names);
}

/* ---- The tree -------------------------------------------------------------------------------- */

static bool folds_with(const struct twig *a, const struct twig *b)
{
    return a->uniform && b->uniform && are_alike(a, b);
}

/* Puts a daemon's subtree in the row, with those of its later siblings that are in the same state,
 * if they are many. A silent daemon keeps a row of its own, as the one to look at. */
static bool fold(struct drawing *drawing, size_t id, struct row *row)
{
    struct twig *twigs = drawing->twigs;
    if (drawing->unfolded || !strcmp(status_text(twigs[id].daemon, "state"), "silent"))
        return false;
    size_t count = 0;
    for (size_t other = id; other; other = twigs[other].next_sibling)
        count += folds_with(&twigs[id], &twigs[other]) ? twigs[other].size : 0;
    for (size_t other = id; count > FOLD_ABOVE && other; other = twigs[other].next_sibling) {
        if (folds_with(&twigs[id], &twigs[other])) {
            twigs[other].folded = true;
            include_subtree(row, twigs, other);
        }
    }
    return count > FOLD_ABOVE;
}

static size_t next_to_draw(const struct twig *twigs, size_t id)
{
    do
        id = twigs[id].next_sibling;
    while (id && twigs[id].folded);
    return id;
}

static void draw_children(struct drawing *drawing, size_t parent, const char *indent)
{
    const struct twig *twigs = drawing->twigs;
    for (size_t id = twigs[parent].first_child; id; id = next_to_draw(twigs, id)) {
        struct row row = {0};
        bool folded = fold(drawing, id, &row), is_last = !next_to_draw(twigs, id);
        if (!folded)
            include(&row, twigs[id].daemon);
        add_row(&drawing->table, &row, indent, is_last ? "`- " : "|- ");
        char *deeper = rc_format("%.*s%s", DEEPEST_INDENT, indent, is_last ? "   " : "|  ");
        if (!folded)
            draw_children(drawing, id, deeper);
        free(deeper);
    }
}

void status_print_tree(FILE *to, const json_t *status, bool unfolded)
{
    struct drawing drawing = {
        .twigs = grow_twigs(json_object_get(status, "daemons")),
        .table = columns_new((const char *[]){"DAEMON", "PID", "STATE", "LINK", "ADDRESS",
                                              "ROUND TRIP", "SILENCE", "QUEUE", NULL}),
        .unfolded = unfolded,
    };
    struct row root = {0};
    include(&root, drawing.twigs->daemon);
    add_row(&drawing.table, &root, "", "");
    draw_children(&drawing, 0, "");
    columns_print(&drawing.table, to);
    free(drawing.twigs);
}

/* ---- Graphviz -------------------------------------------------------------------------------- */

static void print_quoted(FILE *to, const char *text)
{
    for (; *text; text++)
        fprintf(to, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
}

void status_print_dot(FILE *to, const json_t *status)
{
    const json_t *daemons = json_object_get(status, "daemons");
    fputs("digraph overlay {\n    node [shape=box];\n", to);
    for (size_t id = 0; id < json_array_size(daemons); id++) {
        const json_t *daemon = json_array_get(daemons, id);
        const json_t *link = json_object_get(daemon, "link");
        const char *state = status_text(daemon, "state");
        fprintf(to, "    %zu [label=\"", id);
        print_quoted(to, status_text(daemon, "host"));
        fprintf(to, "\\n%s\"%s];\n", state, strcmp(state, "up") ? ", color=red" : "");
        if (!id)
            continue;
        fprintf(to, "    %lld -> %zu [", status_number(daemon, "parent"), id);
        if (json_is_object(link))
            fprintf(to, "label=\"%s %.2f ms\"];\n", status_text(link, "transport"),
                    (double)status_number(link, "round_trip_us") / 1e3);
        else
            fputs("style=dashed];\n", to);
    }
    fputs("}\n", to);
}
