#include "addresses.h"

#include "../pmi/store.h"

#include <stdlib.h>
#include <string.h>

/* A contact is a port and then words such as "10.0.0.1/16/eth0". `seen` has for each address the
 * first contact with it, or "" once it is known to be shared. */
static void take_contact(const char *contact, struct store *seen, struct env *shared)
{
    for (const char *word = strchr(contact, ' '); word; word = strchr(word + 1, ' ')) {
        char *address = rc_must(strndup(word + 1, strcspn(word + 1, "/ ")));
        const char *first = store_get(seen, address);
        /* One machine under two names has two daemons, which differ only in their ports. */
        const char *addresses = strchr(contact, ' ');
        if (!first) {
            store_put(seen, address, addresses);
        } else if (*first && strcmp(first, addresses) != 0) {
            env_add(shared, "%s", address);
            store_put(seen, address, "");
        }
        free(address);
    }
}

void addresses_find_shared(rc_overlay *overlay, const struct request *request, struct env *shared)
{
    struct store seen = {0};
    for (uint32_t node = 0; request->node_count > 1 && node < request->node_count; node++)
        take_contact(rc_describe(overlay, request->nodes[node].daemon)->contact, &seen, shared);
    store_free(&seen);
}
