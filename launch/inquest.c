/* A link was reset, and dialling again is refused. Either the daemon has died, or a firewall
 * rejects it; from the parent's side the two look alike. So the root asks the daemon through its
 * launch channel, and it is lost only if it does not answer there either. */
#include "launch/entry.h"

#define ANSWER_WITHIN_MS 1000

void inquest_open(struct entry *entry)
{
    if (entry->shown.cause || table_get(&entry->roll->inquests, entry->shown.id))
        return;
    table_put(&entry->roll->inquests, entry->shown.id, entry);
    entry->asked_ms = 0;
    entry_tell(entry, NOTE_PING, NO_BYTES);
    overlay_wake(entry->roll->overlay);
}

void inquest_close(struct entry *entry)
{
    table_take(&entry->roll->inquests, entry->shown.id);
}

void inquests_tick(struct roll *roll, uint32_t interval_ms)
{
    struct entry *entry;
    TABLE_FOREACH (entry, &roll->inquests) {
        entry->asked_ms += interval_ms;
        if (entry->asked_ms < ANSWER_WITHIN_MS)
            continue;
        inquest_close(entry);
        if (!entry->shown.cause)
            roll_found(roll, entry->shown.id, FINDING_EXITED, 0);
    }
}
