/* Which of a peer's addresses to dial first. The order only saves time: all are tried. */
#include "oob/state.h"

enum score {
    SCORE_VIRTUAL,
    SCORE_LINK_LOCAL,
    SCORE_ROUTED,
    SCORE_SHARED_SUBNET,
    SCORE_PREFERRED, /* the last link used it, or the login came from it */
};

static bool any_of_ours(const struct interfaces *ours, const struct address *address,
                        bool (*matches)(const struct address *, const struct address *))
{
    for (size_t i = 0; i < ours->count; i++) {
        enum standing standing = ours->at[i].standing;
        if (standing != STANDING_DOWN && matches(address, &ours->at[i].address))
            return true;
    }
    return false;
}

static enum score score(const struct address *address, const struct interfaces *ours,
                        const struct address *preferred)
{
    if (address_equal(address, preferred))
        return SCORE_PREFERRED;
    if (interface_is_virtual(address->interface))
        return SCORE_VIRTUAL;
    if (address_is_link_local(address))
        return SCORE_LINK_LOCAL;
    return any_of_ours(ours, address, address_in_subnet) ? SCORE_SHARED_SUBNET : SCORE_ROUTED;
}

static void insert(struct candidate *candidates, size_t *count, struct candidate candidate)
{
    if (*count == MAX_CANDIDATES && candidates[*count - 1].score >= candidate.score)
        return;
    *count = MIN(*count, MAX_CANDIDATES - 1); /* the worst makes way */
    size_t place = (*count)++;
    for (; place && candidates[place - 1].score < candidate.score; place--)
        candidates[place] = candidates[place - 1];
    candidates[place] = candidate;
}

/* A link-local address says nothing of the interface that leads to it, so each of ours is tried. */
static void insert_on_each_link(struct candidate *candidates, size_t *count,
                                struct candidate candidate, const struct interfaces *ours)
{
    for (size_t i = 0; i < ours->count && ours->at[i].standing < STANDING_UNUSED; i++) {
        if (address_is_link_local(&ours->at[i].address)) {
            candidate.endpoint.scope = if_nametoindex(ours->at[i].address.interface);
            insert(candidates, count, candidate);
        }
    }
}

size_t rank_addresses(const struct contact *contact, const struct interfaces *ours,
                      const struct address *preferred, struct candidate candidates[MAX_CANDIDATES])
{
    /* An address that this host has too leads back here, which is right only if all of them do. */
    bool same_host = true;
    for (size_t i = 0; i < contact->count; i++)
        same_host = same_host && any_of_ours(ours, &contact->addresses[i], address_equal);

    size_t count = 0;
    for (size_t i = 0; i < contact->count; i++) {
        const struct address *address = &contact->addresses[i];
        struct candidate candidate = {.endpoint = {*address, contact->port, 0},
                                      .score = (int)score(address, ours, preferred),
                                      .is_ours = same_host};
        if (!same_host && any_of_ours(ours, address, address_equal))
            continue;
        if (address_is_link_local(address))
            insert_on_each_link(candidates, &count, candidate, ours);
        else
            insert(candidates, &count, candidate);
    }
    for (size_t i = 0; i < count; i++)
        candidates[i].likely = candidates[i].score == candidates[0].score;
    return count;
}
