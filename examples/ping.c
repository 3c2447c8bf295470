/* Broadcasts a ping to a daemon on each host, and prints who answers.
 *
 *     cc ping.c -o ping $(pkg-config --cflags --libs rollcall)
 *     ./ping 'node[1-4]'
 */
#include <event2/event.h>
#include <rollcall.h>
#include <stdio.h>

enum {
    TAG_PING,
    TAG_PONG
};

static void on_ping(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)arg;
    rc_send(overlay, message->from, TAG_PONG, message->bytes);
}

static void on_pong(rc_overlay *overlay, const rc_message *message, void *arg)
{
    uint32_t *unanswered = arg;
    printf("%s answers\n", rc_describe(overlay, message->from)->host);
    if (--*unanswered == 0)
        rc_close(overlay, NULL, NULL);
}

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    uint32_t *unanswered = arg;
    if (event->kind == RC_EVENT_READY) {
        *unanswered = rc_size(overlay) - 1;
        rc_listen(overlay, TAG_PONG, on_pong, unanswered);
        rc_broadcast(overlay, NULL, TAG_PING, (rc_bytes){0});
    } else if (event->kind == RC_EVENT_FAILED || event->kind == RC_EVENT_LOST) {
        rc_abort(overlay, "a daemon did not report back; rollcall check says why");
    } else if (event->kind == RC_EVENT_ENDED) {
        if (event->reason)
            fprintf(stderr, "ping: %s\n", event->reason);
        rc_close(overlay, NULL, NULL);
    }
}

int main(int argc, char **argv)
{
    struct event_base *base = event_base_new();
    uint32_t unanswered = 1;
    rc_error error;
    rc_overlay *overlay = argc > 1
                              ? rc_launch_self(base, NULL, argv[1], on_event, &unanswered, &error)
                              : rc_join(base, on_event, NULL, &error);
    if (!overlay)
        fprintf(stderr, "ping: %s\n", error.text);
    else if (argc == 1)
        rc_listen(overlay, TAG_PING, on_ping, NULL);
    event_base_dispatch(base);
    event_base_free(base);
    return !overlay || (argc > 1 && unanswered);
}
