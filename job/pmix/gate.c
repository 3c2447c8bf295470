#include "gate.h"

#include "../failure.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_WORD_SECONDS 30

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int close_and_fail(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
    return -1;
}

int gate_listen(uint16_t *port)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        return close_and_fail(fd);
    /* libpmix does nothing else while it waits for a client's first words. */
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){FIRST_WORD_SECONDS}, sizeof(int));
    *port = ntohs(address.sin_port);
    return fd;
}

/* ---- Who is there ---------------------------------------------------------------------------- */

/* Asks the kernel about the socket at `near` that is connected to `far`, or listens. */
static bool look_up(struct sockaddr_in near, struct sockaddr_in far, struct inet_diag_msg *found)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {.nlmsg_len = sizeof question,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_INET,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = UINT32_MAX,
         .id = {.idiag_sport = near.sin_port,
                .idiag_dport = far.sin_port,
                .idiag_src = {near.sin_addr.s_addr},
                .idiag_dst = {far.sin_addr.s_addr},
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool ok = send(fd, &question, sizeof question, 0) > 0 &&
              recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
              answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    if (ok)
        *found = answer.body;
    errno = ENOENT;
    return ok;
}

/* A socket that its owner has closed is shown as root's, so only an open one counts. */
static bool is_ours(const struct inet_diag_msg *socket)
{
    return socket->idiag_state == TCP_ESTABLISHED && socket->idiag_inode &&
           socket->idiag_uid == geteuid();
}

int gate_accept(int listener, rc_error *error)
{
    struct sockaddr_in us, peer;
    socklen_t size = sizeof us;
    getsockname(listener, (struct sockaddr *)&us, &size);
    int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC);
    if (fd < 0) {
        rc_fail(error, "cannot accept a rank's PMIx connection: %s", describe_errno(errno));
        if (errno == ECONNABORTED)
            errno = EAGAIN;
        return -1;
    }
    struct inet_diag_msg socket;
    bool found = look_up(peer, us, &socket);
    if (found && is_ours(&socket))
        return fd;
    if (found || look_up(us, (struct sockaddr_in){0}, &socket))
        errno = EAGAIN;
    else
        rc_fail(error, "cannot learn who owns a PMIx connection: %s",
                errno == ENOENT ? "the kernel has no tcp_diag module" : describe_errno(errno));
    return close_and_fail(fd);
}

/* ---- Handing over ---------------------------------------------------------------------------- */

/* A pipe of descriptor numbers, from the loop to libpmix's listening thread. It is process-wide
 * because accept() has no other argument to carry it. */
static int lobby_entrance = -1;
static _Atomic int lobby_exit = -1;

/* libpmix has no way to be given a connection, or to refuse one. So this takes the place of the C
 * library's accept(), which nothing else in the program calls. Whoever connects to libpmix's own
 * port is hung up on, and serves only as a knock: the next connection from the lobby comes in. */
int accept(int fd, __SOCKADDR_ARG addr, socklen_t *restrict addr_len)
{
    int knock = accept4(fd, addr, addr_len, SOCK_CLOEXEC);
    if (knock < 0)
        return -1;
    close(knock);
    int connection;
    if (read(lobby_exit, &connection, sizeof connection) == sizeof connection)
        return connection;
    errno = ECONNABORTED;
    return -1;
}

static bool open_lobby(void)
{
    int ends[2];
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC))
        return false;
    lobby_exit = ends[0];
    lobby_entrance = ends[1];
    return true;
}

bool gate_hand_over(int connection, uint16_t port, rc_error *error)
{
    const struct sockaddr_in address = loopback(port);
    int knock = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool queued = knock >= 0 && (lobby_entrance >= 0 || open_lobby()) &&
                  write(lobby_entrance, &connection, sizeof connection) > 0;
    bool ok = queued && !connect(knock, (const struct sockaddr *)&address, sizeof address);
    if (!ok)
        rc_fail(error, "cannot pass a connection to libpmix: %s", describe_errno(errno));
    if (!queued)
        close(connection);
    if (knock >= 0)
        close(knock);
    return ok;
}
