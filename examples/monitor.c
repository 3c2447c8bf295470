/* Prints a cluster's load once a second, and carries on when hosts fail. The figures are combined
 * on their way up the tree, so the root's work does not grow with the cluster.
 *
 *     cc monitor.c -o monitor $(pkg-config --cflags --libs rollcall)
 *     ./monitor 'node[1-64]' [SAMPLES]
 */
#include <event2/event.h>
#include <rollcall.h>
#include <stdio.h>
#include <stdlib.h>

#define TAG_SAMPLE 0

struct monitor {
    rc_overlay *overlay;
    struct event *next_sample;
    uint64_t samples_left;
};

/* Loads are in hundredths. */
struct load {
    uint32_t hosts, sum, highest;
    rc_id busiest;
};

static void pack(rc_buf *buf, struct load load)
{
    rc_put_u32(buf, load.hosts);
    rc_put_u32(buf, load.sum);
    rc_put_u32(buf, load.highest);
    rc_put_u32(buf, load.busiest);
}

static struct load unpack(rc_bytes bytes)
{
    rc_reader reader = rc_read(bytes);
    struct load load = {.hosts = rc_get_u32(&reader)};
    load.sum = rc_get_u32(&reader);
    load.highest = rc_get_u32(&reader);
    load.busiest = rc_get_u32(&reader);
    return load;
}

static void combine(rc_buf *total, rc_bytes part, void *arg)
{
    (void)arg;
    struct load a = unpack(rc_buf_bytes(total));
    struct load b = unpack(part);
    struct load busier = a.hosts && a.highest >= b.highest ? a : b;
    total->size = 0;
    pack(total, (struct load){a.hosts + b.hosts, a.sum + b.sum, busier.highest, busier.busiest});
}

static void on_total(rc_overlay *overlay, const rc_result *result, void *arg)
{
    struct monitor *monitor = arg;
    if (rc_self(overlay) != RC_ROOT || result->status == RC_ENDED)
        return;
    /* A sample that a loss interrupted is dropped. The next one covers those that are left. */
    struct load load = unpack(result->bytes);
    if (load.hosts)
        printf("%u hosts, mean load %.2f, highest %.2f on %s\n", load.hosts,
               load.sum / 100.0 / load.hosts, load.highest / 100.0,
               rc_describe(overlay, load.busiest)->host);
    if (--monitor->samples_left)
        evtimer_add(monitor->next_sample, &(struct timeval){.tv_sec = 1});
    else
        rc_close(overlay, NULL, NULL);
}

/* The root takes part too, with nothing to add. */
static void on_sample(rc_overlay *overlay, const rc_message *message, void *arg)
{
    (void)message;
    struct load load = {0};
    double average;
    if (rc_self(overlay) != RC_ROOT && getloadavg(&average, 1) == 1) {
        uint32_t hundredths = (uint32_t)(average * 100);
        load = (struct load){1, hundredths, hundredths, rc_self(overlay)};
    }
    rc_buf part = {0};
    pack(&part, load);
    rc_reduce(overlay, NULL, rc_buf_bytes(&part), combine, on_total, arg);
    rc_buf_free(&part);
}

static void ask_for_sample(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    rc_broadcast(((struct monitor *)arg)->overlay, NULL, TAG_SAMPLE, (rc_bytes){0});
}

static void tell_if_down(const rc_daemon *daemon)
{
    if (daemon && daemon->cause)
        printf("%s is down: %s\n", daemon->host, rc_cause_name(daemon->cause));
}

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    struct monitor *monitor = arg;
    if (event->kind == RC_EVENT_READY || event->kind == RC_EVENT_FAILED) {
        for (rc_id id = 1; id < rc_size(overlay); id++)
            tell_if_down(rc_describe(overlay, id));
        event_active(monitor->next_sample, EV_TIMEOUT, 1);
    } else if (event->kind == RC_EVENT_LOST) {
        tell_if_down(rc_describe(overlay, event->daemon));
    } else if (event->kind == RC_EVENT_ENDED) {
        event_del(monitor->next_sample);
        rc_close(overlay, NULL, NULL);
    }
}

int main(int argc, char **argv)
{
    struct monitor monitor = {.samples_left = UINT64_MAX};
    if (argc > 2 && !rc_parse_number(argv[2], 1, UINT64_MAX, &monitor.samples_left)) {
        fputs("usage: monitor HOSTS [SAMPLES]\n", stderr);
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct event_base *base = event_base_new();
    monitor.next_sample = evtimer_new(base, ask_for_sample, &monitor);
    rc_error error;
    monitor.overlay = argc > 1 ? rc_launch_self(base, NULL, argv[1], on_event, &monitor, &error)
                               : rc_join(base, on_event, &monitor, &error);
    if (monitor.overlay)
        rc_listen(monitor.overlay, TAG_SAMPLE, on_sample, &monitor);
    else
        fprintf(stderr, "monitor: %s\n", error.text);
    event_base_dispatch(base);
    event_free(monitor.next_sample);
    event_base_free(base);
    return monitor.overlay ? EXIT_SUCCESS : EXIT_FAILURE;
}
