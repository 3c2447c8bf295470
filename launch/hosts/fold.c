/* Many names in few characters: "head,node[1-4,7]". */
#include <ctype.h>
#include <inttypes.h>
#include <rollcall.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DIGITS 18

/* A name, split around the number that may be folded. */
struct split {
    const char *name, *suffix;
    int prefix, digits; /* lengths */
    uint64_t number;
};

/* That number is the last one before the domain, or the last of an IPv4 address. */
static struct split split(const char *name)
{
    const char *end = strchrnul(name, isdigit((unsigned char)*name) ? '\0' : '.');
    while (end > name && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end || end - start > MAX_DIGITS || strchr(name, ':'))
        start = end = strchr(name, '\0');
    return (struct split){name, end, (int)(start - name), (int)(end - start),
                          strtoull(start, NULL, 10)};
}

/* Names of one family share a pair of brackets. */
static int compare_families(const struct split *a, const struct split *b)
{
    int order = strncmp(a->name, b->name, (size_t)(a->prefix < b->prefix ? a->prefix : b->prefix));
    if (!order)
        order = a->prefix - b->prefix;
    if (!order)
        order = strcmp(a->suffix, b->suffix);
    return order ? order : !b->digits - !a->digits;
}

static int compare(const void *left, const void *right)
{
    const struct split *a = left, *b = right;
    int order = compare_families(a, b);
    if (!order)
        order = a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Whether `next` is what the range from `first` to `last` would be expanded to next. */
static bool continues(const struct split *first, const struct split *last, const struct split *next)
{
    return next->number == last->number + 1 &&
           (next->digits == first->digits || next->name[next->prefix] != '0');
}

static void print_family(FILE *out, const struct split *family, const struct split *end)
{
    if (end - family == 1) {
        fputs(family->name, out);
        return;
    }
    fprintf(out, "%.*s", family->prefix, family->name);
    for (const struct split *first = family, *last; first < end; first = last + 1) {
        for (last = first; last + 1 < end && continues(first, last, last + 1);)
            last++;
        fprintf(out, "%c%0*" PRIu64, first == family ? '[' : ',', first->digits, first->number);
        if (last != first)
            fprintf(out, "-%0*" PRIu64, last->digits, last->number);
    }
    fprintf(out, "]%s", family->suffix);
}

char *rc_fold_names(const char *const *names, size_t count)
{
    struct split *all = rc_must(calloc(count + 1, sizeof *all));
    for (size_t i = 0; i < count; i++)
        all[i] = split(names[i]);
    qsort(all, count, sizeof *all, compare);
    struct split *end = all;
    for (size_t i = 0; i < count; i++)
        if (end == all || compare(end - 1, &all[i]) != 0)
            *end++ = all[i];

    char *text;
    size_t size;
    FILE *out = rc_must(open_memstream(&text, &size));
    for (const struct split *family = all, *next; family < end; family = next) {
        for (next = family + 1; next < end && compare_families(family, next) == 0;)
            next++;
        fputs(family == all ? "" : ",", out);
        print_family(out, family, next);
    }
    fclose(out);
    free(all);
    return rc_must(text);
}
