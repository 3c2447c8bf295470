/* Times one pattern through librollcall, and prints the microseconds that an operation took.
 * messages_mpi.c does the same in MPI.
 *
 *     messages HOSTS ROUTING PATTERN BYTES COUNT
 */
#include <event2/event.h>
#include <rollcall.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum tag {
    TAG_PLAN,
    TAG_DATA,
    TAG_ECHO
};

enum pattern {
    ROUND_TRIP,
    SEND,
    STREAM,
    BROADCAST,
    BARRIER,
    ALLGATHER,
    PATTERNS
};

static const char *const patterns[] = {"round-trip", "send",    "stream",
                                       "broadcast",  "barrier", "allgather"};

struct run {
    rc_overlay *overlay;
    enum pattern pattern;
    rc_bytes payload;
    uint32_t count, begun, done;
    double start_us;
    bool finished;
};

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void on_finish(rc_overlay *overlay, const rc_result *result, void *arg)
{
    struct run *run = arg;
    if (rc_self(overlay) != RC_ROOT || result->status != RC_OK)
        return;
    printf("%.3f\n", (now_us() - run->start_us) / run->count);
    run->finished = true;
    rc_close(overlay, NULL, NULL);
}

static void proceed(struct run *run);

static void count_one(struct run *run, bool correct)
{
    if (!correct)
        rc_abort(run->overlay, "something arrived with the wrong size");
    else if (++run->done == run->count)
        rc_barrier(run->overlay, NULL, on_finish, run);
    else if (run->pattern == ROUND_TRIP || run->pattern >= BARRIER)
        proceed(run);
}

static void on_collective(rc_overlay *overlay, const rc_result *result, void *arg)
{
    struct run *run = arg;
    size_t each = run->pattern == ALLGATHER ? 2 * sizeof(uint32_t) + run->payload.size : 0;
    count_one(run, result->status == RC_OK && result->bytes.size == each * rc_size(overlay));
}

static void on_data(rc_overlay *overlay, const rc_message *message, void *arg)
{
    struct run *run = arg;
    if (message->tag == TAG_ECHO)
        rc_send(overlay, RC_ROOT, TAG_DATA, message->bytes);
    else
        count_one(run, message->bytes.size == run->payload.size);
}

/* Begins the next operation, or as many as there is room for where none waits for an answer. */
static void proceed(struct run *run)
{
    rc_overlay *overlay = run->overlay;
    rc_id last = rc_size(overlay) - 1;
    if (run->pattern == BARRIER)
        rc_barrier(overlay, NULL, on_collective, run);
    else if (run->pattern == ALLGATHER)
        rc_allgather(overlay, NULL, run->payload, on_collective, run);
    else if (run->pattern == ROUND_TRIP)
        rc_send(overlay, last, TAG_ECHO, run->payload);
    for (; run->pattern > ROUND_TRIP && run->pattern < BARRIER && run->begun < run->count;
         run->begun++) {
        rc_status status = run->pattern == BROADCAST
                               ? rc_broadcast(overlay, NULL, TAG_DATA, run->payload)
                               : (run->pattern == SEND ? rc_send : rc_stream_write)(
                                     overlay, last, TAG_DATA, run->payload);
        if (status != RC_OK)
            return;
    }
}

static void on_start(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)result;
    struct run *run = arg;
    rc_id self = rc_self(overlay);
    rc_id counter = run->pattern == ROUND_TRIP ? RC_ROOT : rc_size(overlay) - 1;
    run->start_us = now_us();
    if (run->pattern < BROADCAST && self != counter)
        rc_barrier(overlay, NULL, on_finish, run);
    if (self == RC_ROOT || run->pattern >= BARRIER)
        proceed(run);
}

static void on_plan(rc_overlay *overlay, const rc_message *message, void *arg)
{
    struct run *run = arg;
    rc_reader plan = rc_read(message->bytes);
    run->pattern = rc_get_u32(&plan);
    run->payload.size = rc_get_u32(&plan);
    run->count = rc_get_u32(&plan);
    run->payload.data = memset(rc_must(malloc(run->payload.size + 1)), 'x', run->payload.size);
    rc_barrier(overlay, NULL, on_start, run);
}

static void on_event(rc_overlay *overlay, const rc_event *event, void *arg)
{
    if (event->kind == RC_EVENT_WRITABLE)
        proceed(arg);
    else if (event->kind == RC_EVENT_ENDED || event->kind == RC_EVENT_FAILED)
        rc_close(overlay, NULL, NULL);
    else if (event->kind == RC_EVENT_LOST)
        rc_abort(overlay, "a daemon was lost");
}

static rc_overlay *launch(struct event_base *base, char **argv, struct run *run, rc_error *error)
{
    uint32_t pattern = 0;
    while (pattern < PATTERNS && strcmp(patterns[pattern], argv[3]) != 0)
        pattern++;
    uint64_t size;
    uint64_t count;
    if (pattern == PATTERNS || !rc_parse_number(argv[4], 0, RC_MAX_MESSAGE, &size) ||
        !rc_parse_number(argv[5], 1, UINT32_MAX, &count)) {
        rc_fail(error, "usage: messages HOSTS ROUTING PATTERN BYTES COUNT");
        return NULL;
    }
    rc_config *config = rc_config_new();
    rc_overlay *overlay = rc_config_set(config, "routing", argv[2], error)
                              ? rc_launch_self(base, config, argv[1], on_event, run, error)
                              : NULL;
    rc_config_free(config);

    rc_buf plan = {0};
    rc_put_u32(&plan, pattern);
    rc_put_u32(&plan, (uint32_t)size);
    rc_put_u32(&plan, (uint32_t)count);
    if (overlay)
        rc_broadcast(overlay, NULL, TAG_PLAN, rc_buf_bytes(&plan));
    rc_buf_free(&plan);
    return overlay;
}

int main(int argc, char **argv)
{
    struct event_base *base = event_base_new();
    struct run run = {0};
    rc_error error;
    bool is_root = argc == 6;
    run.overlay =
        is_root ? launch(base, argv, &run, &error) : rc_join(base, on_event, &run, &error);
    if (!run.overlay) {
        fprintf(stderr, "messages: %s\n", error.text);
        return EXIT_FAILURE;
    }
    rc_listen(run.overlay, TAG_PLAN, on_plan, &run);
    rc_listen(run.overlay, TAG_DATA, on_data, &run);
    rc_listen(run.overlay, TAG_ECHO, on_data, &run);
    event_base_dispatch(base);
    event_base_free(base);
    free((void *)run.payload.data);
    return is_root && !run.finished;
}
