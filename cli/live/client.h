/* A command's connection to the root of one of this user's overlays. */
#ifndef CLI_LIVE_CLIENT_H
#define CLI_LIVE_CLIENT_H

#include "../../job/request.h"
#include "address.h"
#include "line.h"
#include "talk.h"

struct client {
    struct event_base *base;
    struct line *line;
    struct sighting root;
    char *title; /* "the overlay 'work' (pid 812)" */

    enum standing standing;
    struct node *nodes; /* if it is open */
    uint32_t node_count;
    rc_buf hello; /* that their names lie in */

    /* How long a stopped root is waited for. It is counted in our own ticks, so a command that was
     * itself stopped blames nobody. */
    uint32_t patience_ms;
    uint32_t stopped_ms, waited_ms;
    struct event *tick;
};

/* Finds the overlay as address_find() does, and reads its greeting. Returns NULL on failure. */
struct client *client_open(const char *on, rc_error *error);
void client_free(struct client *client);

/* Waits for the next message. Fails if the root is gone or stays stopped, or if `limit_ms` is not 0
 * and has passed. */
bool client_receive(struct client *client, uint32_t limit_ms, rc_reader *message, rc_error *error);

#endif
