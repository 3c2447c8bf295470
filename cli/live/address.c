#include "address.h"

#include "../../job/failure.h"
#include "../../job/loop.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* "rollcall/UID/RANDOM/PID/NAME" */
#define PREFIX "rollcall/%u/"
#define SOCKETS "/proc/net/unix"
#define LISTENING " 00010000 " /* in that file's column of flags */
#define BUSY_TRIES 100
#define BUSY_US 10000

struct search {
    const char *on;
    struct sighting *found;
    size_t count;
    bool saw_busy; /* one that takes no connection now, so we cannot tell whose it is */
};

bool address_check_name(const char *name, rc_error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("._-", name[length])))
        length++;
    if (name[length] || length > MAX_NAME || !name[strspn(name, "0123456789")])
        return rc_fail(error,
                       "an overlay cannot be named '%.200s': use up to %d letters, digits, '.', "
                       "'_' and '-', and not digits alone",
                       name, MAX_NAME);
    return true;
}

bool address_is_own(int fd, pid_t *pid)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
        return false;
    *pid = peer.pid;
    return peer.uid == geteuid();
}

/* Returns a new socket after bind() or connect(), or -1 with errno. */
static int socket_at(const char *path, bool binding)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", path);
    socklen_t size =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const struct sockaddr *any = (struct sockaddr *)&address;
    if (fd < 0 ||
        !(binding ? bind(fd, any, size) || listen(fd, SOMAXCONN) : connect(fd, any, size)))
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* ---- Finding --------------------------------------------------------------------------------- */

/* Another user can put a newline in a socket's name, and so make any line appear again. */
static bool is_known(const struct search *search, pid_t pid)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->found[i].pid == pid)
            return true;
    return false;
}

static void consider(struct search *search, const char *path)
{
    char pid[12], name[MAX_NAME + 1] = "";
    if (sscanf(path, "rollcall/%*[0-9]/%*[0-9a-f]/%11[0-9]/%48s", pid, name) < 1 ||
        (search->on && strcmp(search->on, pid) != 0 && strcmp(search->on, name) != 0))
        return;
    struct sighting sighting = {.fd = socket_at(path, false)};
    search->saw_busy |= sighting.fd < 0 && errno == EAGAIN;
    if (sighting.fd < 0)
        return;
    if (!address_is_own(sighting.fd, &sighting.pid) || sighting.pid == getpid() ||
        is_known(search, sighting.pid)) {
        close(sighting.fd);
        return;
    }
    memcpy(sighting.name, name, sizeof name);
    search->found = rc_must(reallocarray(search->found, search->count + 1, sizeof sighting));
    search->found[search->count++] = sighting;
}

static bool look(struct search *search, rc_error *error)
{
    FILE *sockets = fopen(SOCKETS, "re");
    if (!sockets)
        return rc_fail(error, "cannot read " SOCKETS ": %s", describe_errno(errno));
    char *prefix = rc_format(" @" PREFIX, geteuid()), *line = NULL;
    search->saw_busy = false;
    for (size_t size = 0; getline(&line, &size, sockets) > 0;) {
        *strchrnul(line, '\n') = '\0';
        const char *path = strstr(line, prefix);
        if (path && strstr(line, LISTENING))
            consider(search, path + strlen(" @"));
    }
    free(line);
    free(prefix);
    fclose(sockets);
    return true;
}

static void end_search(struct search *search)
{
    for (size_t i = 0; i < search->count; i++)
        close(search->found[i].fd);
    free(search->found);
    *search = (struct search){0};
}

static char *list_overlays(void)
{
    struct search all = {0};
    look(&all, NULL);
    char *list = rc_format("%s", "");
    for (const struct sighting *at = all.found; at && at < all.found + all.count; at++) {
        const char *separator = *list ? ", " : "";
        char *longer = *at->name ? rc_format("%s%s%s", list, separator, at->name)
                                 : rc_format("%s%s%d", list, separator, at->pid);
        free(list);
        list = longer;
    }
    end_search(&all);
    return list;
}

static void explain(const struct search *search, rc_error *error)
{
    char *list = list_overlays();
    if (search->count)
        rc_fail(error, "you have %zu overlays on this host. Choose one with --on: %s",
                search->count, list);
    else if (search->on && *list)
        rc_fail(error, "you have no overlay '%s' on this host, only: %s", search->on, list);
    else if (search->on)
        rc_fail(error, "you have no overlay '%s' on this host, nor any other", search->on);
    else
        rc_fail(error, "you have no overlay on this host");
    free(list);
}

bool address_find(const char *on, struct sighting *found, rc_error *error)
{
    struct search search = {.on = on};
    bool ok = look(&search, error);
    for (int tries = 0; ok && !search.count && search.saw_busy && tries < BUSY_TRIES; tries++) {
        usleep(BUSY_US);
        ok = look(&search, error);
    }
    if (ok && search.count != 1)
        explain(&search, error);
    ok = ok && search.count == 1;
    if (ok)
        *found = search.found[--search.count];
    end_search(&search);
    return ok;
}

/* ---- Listening ------------------------------------------------------------------------------- */

/* Asked once we listen ourselves, so of two that start at once, at least one sees the other. */
static bool is_free(const char *name, rc_error *error)
{
    struct search search = {.on = name};
    bool ok = look(&search, error) &&
              (!search.count || rc_fail(error, "you have an overlay '%s' already (pid %d)", name,
                                        search.found->pid));
    end_search(&search);
    return ok;
}

int address_listen(const char *name, rc_error *error)
{
    uint64_t random = random_u64();
    char *path =
        rc_format(PREFIX "%016" PRIx64 "/%d/%s", geteuid(), random, getpid(), name ? name : "");
    int fd = socket_at(path, true);
    if (fd < 0)
        rc_fail(error, "cannot listen for commands: %s", describe_errno(errno));
    free(path);
    if (fd < 0 || !name || is_free(name, error))
        return fd;
    close(fd);
    return -1;
}
