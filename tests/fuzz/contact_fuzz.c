/* Contact strings: what parses can be ranked, and formats to a string that means the same. */
#include "oob/state.h"
#include "tests/fuzz/fuzz.h"

static void use(const struct contact *contact)
{
    struct contact again;
    char *first = contact_format(contact);
    require(contact_parse(first, &again));
    char *second = contact_format(&again);
    require(!strcmp(first, second));
    free(first);
    free(second);

    struct local_address ours = {{AF_INET, 8, {10, 0, 0, 1}, "eth0"}, STANDING_ORDINARY};
    struct candidate ranked[MAX_CANDIDATES];
    size_t count = rank_addresses(contact, &(struct interfaces){.at = &ours, .count = 1},
                                  &ours.address, ranked);
    require(count <= contact->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    struct contact contact;
    if (contact_parse(text, &contact))
        use(&contact);
    interface_list_check(text, &(rc_error){0});
    free(text);
    return 0;
}
