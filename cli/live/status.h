/* A live overlay. The root describes it in JSON, and the command draws that. */
#ifndef CLI_LIVE_STATUS_H
#define CLI_LIVE_STATUS_H

#include "../../job/inspect/census.h"
#include "../root.h"

#include <jansson.h>

/* status_json.c. `census` is NULL while the roll is being called. */
json_t *status_json(const struct root *root, const struct census *census);

/* status_tree.c */
void status_print_tree(FILE *to, const json_t *status, bool unfolded);
void status_print_dot(FILE *to, const json_t *status);

/* status_jobs.c */
void status_print_jobs(FILE *to, const json_t *status, bool unfolded);

static inline const char *status_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline long long status_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

#endif
