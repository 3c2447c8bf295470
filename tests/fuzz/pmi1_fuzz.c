/* PMI-1 as two ranks on a node might speak it. A NUL in the input turns to the other rank, and
 * lets the answers that are owed arrive. Every reply must be one whole line. */
#include "job/pmi/pmi1.h"
#include "job/pmi/spawn.h"
#include "tests/fuzz/fuzz.h"

#define RANKS 2

struct server {
    bool hung_up[RANKS], owed[RANKS], exchanging, charting;
    rc_buf gathered;
};

static void on_reply(uint32_t local, const char *line, void *arg)
{
    (void)arg;
    require(local < RANKS && strchr(line, '\n') == line + strlen(line) - 1);
}

static void on_step(uint32_t local, enum pmi1_step step, void *arg)
{
    (void)step, (void)arg;
    require(local < RANKS);
}

static void on_abort(uint32_t local, int code, void *arg)
{
    (void)code, (void)arg;
    require(local < RANKS);
}

static void on_exchange(rc_bytes puts, void *arg)
{
    struct server *server = arg;
    server->exchanging = true;
    rc_put_u32(&server->gathered, 0);
    rc_put_bytes(&server->gathered, puts);
}

static void on_name(uint32_t local, enum news kind, const char *service, const char *port,
                    void *arg)
{
    (void)kind, (void)service, (void)port;
    ((struct server *)arg)->owed[local] = true;
}

static void on_spawn(uint32_t local, const struct spawn *spawn, void *arg)
{
    rc_buf packed = {0};
    spawn_pack(spawn, local, &packed);
    rc_buf_free(&packed);
    ((struct server *)arg)->owed[local] = true;
}

static void on_chart(void *arg)
{
    ((struct server *)arg)->charting = true;
}

static void answer(struct pmi1 *pmi, struct server *server, uint32_t local)
{
    if (server->exchanging)
        pmi1_release(pmi, true, rc_buf_bytes(&server->gathered));
    if (server->owed[local])
        pmi1_answer(pmi, local, local, (rc_bytes){(const uint8_t *)"port", sizeof "port"});
    if (server->charting)
        pmi1_chart(pmi, local ? "/a/file" : NULL);
    server->exchanging = server->charting = server->owed[local] = false;
    server->gathered.size = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct place places[RANKS] = {{.local_rank = 0}, {.local_rank = 1}};
    const struct map map = {.ranks = places,
                            .size = RANKS,
                            .local_sizes = (uint32_t[]){RANKS},
                            .node_count = 1,
                            .universe = RANKS};
    struct server server = {0};
    const struct pmi1_host host = {on_reply, on_step,  on_abort, on_exchange,
                                   on_name,  on_spawn, on_chart, &server};
    struct pmi1 *pmi = pmi1_new(&host, "w", &map, 0, NULL);
    rc_reader input = rc_read((rc_bytes){data, size});
    for (uint32_t local = 0; input.left; local = (local + 1) % RANKS) {
        rc_bytes said = rc_get_raw(&input, strnlen((const char *)input.at, input.left));
        rc_get_u8(&input);
        server.hung_up[local] = server.hung_up[local] || !pmi1_feed(pmi, local, said);
        answer(pmi, &server, local);
    }
    pmi1_free(pmi);
    rc_buf_free(&server.gathered);
    return 0;
}
