#include "stack_tree.h"

#include "../../job/inspect/traces.h"
#include "../report/report.h"
#include "ranks.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_HOSTS 60

struct printer {
    FILE *to;
    rc_overlay *overlay;
    const rc_id *daemons;
};

/* Neighbouring traces that have come the same way. Their `frames` are what is yet to be printed. */
struct branch {
    struct trace *traces;
    size_t count, ranks;
};

static bool go_the_same_way(const struct trace *a, const struct trace *b)
{
    return !strncmp(a->frames, b->frames, strcspn(a->frames, "\n") + 1);
}

static bool has_daemon(const rc_daemon *daemon, const void *used)
{
    return ((const bool *)used)[daemon->id];
}

static void print_heading(const struct printer *printer, struct branch branch, int indent)
{
    uint32_t *ranks = rc_must(calloc(branch.ranks + 1, sizeof *ranks));
    bool *used = rc_must(calloc(rc_size(printer->overlay), sizeof *used));
    size_t count = 0;
    for (size_t i = 0; i < branch.count; i++) {
        for (rc_reader each = rc_read(branch.traces[i].ranks); each.left; count++) {
            ranks[count] = rc_get_u32(&each);
            used[printer->daemons[ranks[count]]] = true;
        }
    }
    char *list = ranks_fold(ranks, count), *hosts = names_of(printer->overlay, has_daemon, used);
    if (count == 1)
        fprintf(printer->to, "%*srank %s", indent, "", list);
    else
        fprintf(printer->to, "%*s%zu ranks (%s)", indent, "", count, list);
    if (strlen(hosts) <= LONGEST_HOSTS)
        fprintf(printer->to, " on %s", hosts);
    fputs(":\n", printer->to);
    free(hosts);
    free(list);
    free(used);
    free(ranks);
}

/* The fewest come last, where the eye rests. */
static int most_first(const void *a, const void *b)
{
    const struct branch *first = a, *second = b;
    if (first->ranks != second->ranks)
        return first->ranks < second->ranks ? 1 : -1;
    return first->traces < second->traces ? -1 : 1;
}

static void print_branches(const struct printer *printer, struct branch all, int indent);

static void print_branch(const struct printer *printer, struct branch branch, int indent)
{
    struct trace *first = branch.traces, *last = first + branch.count - 1;
    while (*first->frames && go_the_same_way(first, last)) {
        size_t length = strcspn(first->frames, "\n") + 1;
        fprintf(printer->to, "%*s%.*s", indent, "", (int)length, first->frames);
        for (struct trace *trace = first; trace <= last; trace++)
            trace->frames += length;
    }
    if (branch.count > 1)
        print_branches(printer, branch, indent);
}

static void print_branches(const struct printer *printer, struct branch all, int indent)
{
    struct branch *branches = rc_must(calloc(all.count + 1, sizeof *branches));
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        struct trace *trace = &all.traces[i];
        if (!i || !go_the_same_way(trace - 1, trace))
            branches[count++].traces = trace;
        branches[count - 1].count++;
        branches[count - 1].ranks += trace->ranks.size / sizeof(uint32_t);
    }
    qsort(branches, count, sizeof *branches, most_first);
    for (size_t i = 0; i < count; i++) {
        print_heading(printer, branches[i], indent);
        if (!*branches[i].traces->frames)
            fprintf(printer->to, "%*s(no further)\n", indent + 2, "");
        print_branch(printer, branches[i], indent + 2);
    }
    free(branches);
}

bool stack_tree_print(FILE *to, rc_bytes traces, rc_overlay *overlay, const rc_id *daemons)
{
    rc_buf list = {0};
    bool any = false;
    rc_reader reader = rc_read(traces);
    for (struct trace trace; traces_next(&reader, &trace);) {
        rc_put_raw(&list, &trace, sizeof trace);
        any |= trace.frames[0] != '(' || strchr(trace.frames, '\n')[1];
    }
    print_branches(&(struct printer){to, overlay, daemons},
                   (struct branch){(void *)list.data, list.size / sizeof(struct trace), 0}, 0);
    rc_buf_free(&list);
    return any;
}
