#include "pmi1_sockets.h"

#include "../loop.h"
#include "../pmi/pmi1.h"
#include "chart.h"
#include "news.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static struct rank *rank_at(void *crew, uint32_t local)
{
    return &((struct crew *)crew)->ranks[local];
}

/* A client waits for each reply, so one that lets its socket fill up has left the protocol. */
static void on_reply(uint32_t local, const char *line, void *arg)
{
    const struct rank *rank = rank_at(arg, local);
    if (!rank->pmi_socket)
        return;
    int fd = event_get_fd(rank->pmi_socket);
    if (send(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL) != (ssize_t)strlen(line))
        shutdown(fd, SHUT_RDWR);
}

static void on_step(uint32_t local, enum pmi1_step step, void *arg)
{
    if (step == PMI1_JOINED)
        rank_joined(rank_at(arg, local));
    else if (step == PMI1_AT_BARRIER)
        rank_came_to_meeting(rank_at(arg, local));
    else
        rank_finalized(rank_at(arg, local));
}

static void on_abort(uint32_t local, int code, void *arg)
{
    rank_aborted(rank_at(arg, local), code, NULL);
}

static void on_gathered(bool ok, rc_bytes gathered, void *arg)
{
    pmi1_release(((struct crew *)arg)->pmi1, ok, gathered);
}

static void on_exchange(rc_bytes puts, void *arg)
{
    struct crew *crew = arg;
    post_allgather(crew->agent->post, crew->group, puts, crew, on_gathered, crew);
}

static void on_answer(bool ok, rc_bytes answer, void *arg)
{
    const struct rank *rank = arg;
    pmi1_answer(rank->crew->pmi1, rank_local(rank), ok, answer);
}

static void on_name(uint32_t local, enum news kind, const char *service, const char *port,
                    void *arg)
{
    rc_bytes value = {(const uint8_t *)port, strlen(port)};
    if (kind == NEWS_PUBLISH)
        ask_publish(arg, service, value, false, on_answer, rank_at(arg, local));
    else if (kind == NEWS_LOOKUP)
        ask_lookup(arg, service, 0, on_answer, rank_at(arg, local));
    else
        ask_unpublish(arg, service, on_answer, rank_at(arg, local));
}

static void on_spawn(uint32_t local, const struct spawn *spawn, void *arg)
{
    ask_spawn(rank_at(arg, local), spawn, on_answer, rank_at(arg, local));
}

static void on_charted(const char *path, struct crew *crew)
{
    pmi1_chart(crew->pmi1, path);
}

static void on_chart(void *arg)
{
    struct crew *crew = arg;
    crew->chart = chart_new(crew, on_charted);
    if (!crew->chart)
        on_charted(NULL, crew);
}

static struct pmi1 *engine(struct crew *crew)
{
    if (!crew->pmi1) {
        const struct plan *plan = crew->plan;
        const struct pmi1_host host = {on_reply, on_step,  on_abort, on_exchange,
                                       on_name,  on_spawn, on_chart, crew};
        char world[WORLD_NAME_SIZE];
        plan_world_name(plan, plan->world, world);
        crew->pmi1 = pmi1_new(&host, world, plan->map, crew->node, plan->inheritance);
    }
    return crew->pmi1;
}

/* Returns whether there may be more. */
static bool read_socket(struct rank *rank)
{
    uint8_t data[PMI1_MAX_LINE];
    ssize_t size = recv(event_get_fd(rank->pmi_socket), data, sizeof data, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size > 0 && pmi1_feed(engine(rank->crew), rank_local(rank), (rc_bytes){data, (size_t)size}))
        return true;
    if (size > 0)
        tell_notice(rank->crew, "not PMI-1",
                    "rollcall: a rank wrote something other than PMI-1 to PMI_FD, now closed\n");
    watch_close(&rank->pmi_socket);
    return false;
}

static void on_readable(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    read_socket(arg);
}

int pmi1_socket_open(struct rank *rank)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    rank->pmi_socket = watch_new(rank->crew->agent->base, ends[0], on_readable, rank);
    return ends[1];
}

void pmi1_socket_close(struct rank *rank)
{
    if (!rank->pmi_socket)
        return;
    shutdown(event_get_fd(rank->pmi_socket), SHUT_RD); /* its children may still be writing */
    while (read_socket(rank))
        continue;
    watch_close(&rank->pmi_socket);
}

void pmi1_sockets_free(struct crew *crew)
{
    for (uint32_t local = 0; local < crew->count; local++)
        watch_close(&crew->ranks[local].pmi_socket);
    chart_free(crew->chart);
    pmi1_free(crew->pmi1);
}
