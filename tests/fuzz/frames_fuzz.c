/* Frames as one daemon's rml and grpcomm receive them, among link events, ticks and its own calls.
 * Every call that it makes must complete exactly once. */
#include "grpcomm/grpcomm.h"
#include "tests/fuzz/fuzz.h"

#define SIZE 8

struct daemon {
    struct rml *rml;
    struct grpcomm *grpcomm;
    uint64_t numbers[SIZE][LANES]; /* of the next DATA frame from each */
    unsigned open_calls;
};

static void send_frame(void *arg, rc_id peer, struct frame *frame)
{
    (void)arg;
    require(peer < SIZE);
    touch((rc_bytes){frame->bytes, frame->size});
}

static void learn(void *arg, rc_id peer, const char *contact)
{
    (void)arg;
    require(peer < SIZE && contact);
}

static void seek(void *arg, rc_id peer, bool wanted)
{
    (void)arg, (void)wanted;
    require(peer < SIZE);
}

static void drop(void *arg, rc_id peer)
{
    seek(arg, peer, false);
}

static bool answers(void *arg, rc_id peer)
{
    (void)arg;
    return peer % 2;
}

static void ignore(void *arg)
{
    (void)arg;
}

static void deliver_broadcast(void *arg, const rc_message *message)
{
    (void)arg;
    touch(message->bytes);
}

static void deliver(void *arg, enum service service, const rc_message *message)
{
    touch(message->bytes);
    if (service == SERVICE_GRPCOMM)
        grpcomm_receive(((struct daemon *)arg)->grpcomm, message);
}

static void rerouted(void *arg, uint32_t since_epoch)
{
    (void)since_epoch;
    grpcomm_rerouted(((struct daemon *)arg)->grpcomm);
}

static void ended(void *arg, const char *reason, bool alone)
{
    (void)arg, (void)reason, (void)alone;
}

static void found(void *arg, rc_id daemon, enum finding finding, uint32_t quiet_ms)
{
    (void)arg, (void)quiet_ms;
    require(daemon < SIZE && finding < FINDINGS);
}

static const char *contact(void *arg, rc_id daemon)
{
    (void)arg;
    require(daemon < SIZE);
    return "";
}

static void on_result(rc_overlay *overlay, const rc_result *result, void *arg)
{
    (void)overlay;
    require(((struct daemon *)arg)->open_calls-- > 0);
    touch(result->bytes);
    touch((rc_bytes){(const uint8_t *)result->lost, result->lost_count * sizeof(rc_id)});
}

static void receive(struct daemon *daemon, rc_id peer, struct frame *frame)
{
    if (frame && rml_is_linked(daemon->rml, peer))
        rml_receive(daemon->rml, peer, frame);
    frame_release(frame);
}

static struct frame *any_frame(rc_reader *input)
{
    struct frame_header header = {.type = rc_get_u8(input) % FRAME_TYPES};
    header.lane = rc_get_u8(input) % LANES;
    header.from = rc_get_u8(input);
    header.to = rc_get_u8(input);
    return frame_new(header, next_piece(input), NO_BYTES);
}

/* Numbered correctly, so that its payload reaches a service. */
static struct frame *next_data(struct daemon *daemon, rc_reader *input)
{
    rc_id from = rc_get_u8(input) % SIZE;
    uint8_t service = rc_get_u8(input) % SERVICES;
    enum lane lane = service == SERVICE_CHUNK ? LANE_BULK : LANE_MESSAGES;
    rc_buf head = {0};
    rc_put_u64(&head, daemon->numbers[from][lane]++);
    rc_put_u8(&head, service);
    rc_put_u32(&head, rc_get_u8(input));
    rc_put_u32(&head, 0);
    struct frame_header header = {FRAME_DATA, lane, from, rml_self(daemon->rml)};
    struct frame *frame = frame_new(header, rc_buf_bytes(&head), next_piece(input));
    rc_buf_free(&head);
    return frame;
}

static void call(struct daemon *daemon, rc_id peer, rc_reader *input)
{
    uint8_t choice = rc_get_u8(input);
    struct contribution call = {next_piece(input), NULL, choice & 4, on_result, daemon};
    if (rml_room(daemon->rml, RC_ROOT) != RC_OK)
        return;
    if (choice % 4 == 0)
        daemon->open_calls += grpcomm_reduce(daemon->grpcomm, NULL, &call) == RC_OK;
    else if (choice % 4 == 1)
        grpcomm_broadcast(daemon->grpcomm, NULL, 0, call.part);
    else if (choice % 4 == 2)
        rml_stream_write(daemon->rml, peer, 0, call.part);
    else
        rml_stream_pause(daemon->rml, 0, call.to_all);
}

static void take_step(struct daemon *daemon, rc_reader *input)
{
    uint8_t step = rc_get_u8(input);
    rc_id peer = step % SIZE;
    rc_id self = rml_self(daemon->rml);
    switch (step / SIZE % 8) {
    case 0:
        if (peer > self || (peer < self && rml_accepts(daemon->rml, peer)))
            rml_linked(daemon->rml, peer);
        break;
    case 1:
        rml_unlinked(daemon->rml, peer, step & 64);
        rml_refused(daemon->rml, peer);
        break;
    case 2:
        rml_tick(daemon->rml, rml_tick_ms(daemon->rml));
        break;
    case 3:
        call(daemon, peer, input);
        break;
    case 4:
        receive(daemon, peer, frame_parse(next_piece(input)));
        break;
    case 5:
        receive(daemon, peer, any_frame(input));
        break;
    default:
        receive(daemon, peer, next_data(daemon, input));
    }
    rml_run(daemon->rml);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct rml_host rml_host = {.send = send_frame,
                                             .learn = learn,
                                             .seek = seek,
                                             .drop = drop,
                                             .answers = answers,
                                             .wake = ignore,
                                             .deliver = deliver,
                                             .rerouted = rerouted,
                                             .writable = ignore,
                                             .ended = ended,
                                             .found = found,
                                             .contact = contact};
    static const struct grpcomm_host grpcomm_host = {deliver_broadcast, ignore};
    rc_reader input = rc_read((rc_bytes){data, size});
    uint8_t place = rc_get_u8(&input);
    struct rml_options options = {place % 4, {place / 4 % 3, SIZE}, 500, 500, 500};
    struct daemon daemon = {0};
    daemon.rml = rml_new(&options, &rml_host, &daemon);
    daemon.grpcomm = grpcomm_new(daemon.rml, &grpcomm_host, NULL, &daemon);
    while (input.left)
        take_step(&daemon, &input);
    grpcomm_free(daemon.grpcomm);
    rml_free(daemon.rml);
    require(!daemon.open_calls);
    return 0;
}
