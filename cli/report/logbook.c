/* syslog(3) waits for as long as the log's daemon does not read, so this sends the datagrams. */
#include "logbook.h"

#include "../../job/loop.h"
#include "outcome.h"
#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

struct logbook {
    int socket;    /* or -1 */
    json_t *hosts; /* an object with a key for each host that has its line */
    json_t *lines; /* an array */
    size_t sent;
};

struct logbook *logbook_new(void)
{
    struct logbook *book = rc_must(malloc(sizeof *book));
    *book = (struct logbook){
        .socket = -1, .hosts = rc_must(json_object()), .lines = rc_must(json_array())};
    return book;
}

static bool hang_up(struct logbook *book)
{
    int cause = errno;
    if (book->socket >= 0)
        close(book->socket);
    book->socket = -1;
    errno = cause;
    return false;
}

static bool dial(struct logbook *book)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = _PATH_LOG};
    book->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (book->socket >= 0 &&
            !connect(book->socket, (const struct sockaddr *)&address, sizeof address)) ||
           hang_up(book);
}

/* Returns false with errno if some are left. */
static bool send_lines(struct logbook *book)
{
    for (; book->sent < json_array_size(book->lines); book->sent++) {
        const char *line = json_string_value(json_array_get(book->lines, book->sent));
        if (book->socket < 0 && !dial(book))
            return false;
        if (send(book->socket, line, strlen(line), MSG_NOSIGNAL) < 0)
            return errno != EAGAIN && hang_up(book);
    }
    hang_up(book); /* the daemon may be restarted before the next line */
    return true;
}

/* Returns whether it was not in the set yet. */
static bool add_host(json_t *hosts, const char *host)
{
    return !json_object_get(hosts, host) && !json_object_set_new_nocheck(hosts, host, json_true());
}

static void add_line(struct logbook *book, int level, const char *host, const char *cause,
                     const char *text)
{
    char stamp[16];
    struct tm now = {0};
    localtime_r(&(time_t){time(NULL)}, &now);
    strftime(stamp, sizeof stamp, "%b %e %T", &now);
    char *line = rc_format("<%d>%s rollcall[%d]: host=%s cause=%s uid=%u: %.600s", LOG_USER | level,
                           stamp, getpid(), host, cause, getuid(), text);
    for (char *at = line; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    json_array_append_new(book->lines, report_text_json(line));
    free(line);
    send_lines(book);
}

void logbook_host(struct logbook *book, const char *host, const char *cause, const char *text)
{
    if (book && add_host(book->hosts, host))
        add_line(book, LOG_ERR, host, cause, text);
}

static void add_daemon(struct logbook *book, rc_overlay *overlay, rc_id id)
{
    const rc_daemon *daemon = rc_describe(overlay, id);
    if (!daemon->cause)
        return;
    char *text = report_sentence(overlay, daemon);
    logbook_host(book, name_of(overlay, id), rc_cause_name(daemon->cause), text);
    free(text);
}

void logbook_event(struct logbook *book, rc_overlay *overlay, const rc_event *event)
{
    if (book && event->kind == RC_EVENT_LOST)
        add_daemon(book, overlay, event->daemon);
    else if (event->kind == RC_EVENT_FAILED)
        logbook_daemons(book, overlay);
}

void logbook_daemons(struct logbook *book, rc_overlay *overlay)
{
    for (rc_id id = RC_ROOT; book && overlay && id < rc_size(overlay); id++)
        add_daemon(book, overlay, id);
}

/* A rank's failure is most often its program's fault, so it gets a lower level than a host's. The
 * host may serve more jobs, so it is noted for this one only. */
void logbook_outcome(struct logbook *book, const struct outcome *outcome)
{
    if (!book || !outcome->failure_count)
        return;
    json_t *report = json_object(), *hosts = json_copy(book->hosts), *failure;
    outcome_to_json(report, outcome);
    size_t i;
    json_array_foreach(json_object_get(report, "job_failures"), i, failure)
    {
        const char *host, *cause, *text;
        int level = json_object_get(failure, "rank") ? LOG_NOTICE : LOG_ERR;
        if (!json_unpack(failure, "{s:s, s:s, s:s}", "host", &host, "cause", &cause, "message",
                         &text) &&
            add_host(hosts, host))
            add_line(book, level, host, cause, text);
    }
    json_decref(hosts);
    json_decref(report);
}

void logbook_flush(struct logbook *book, uint32_t patience_ms, FILE *complaints)
{
    if (!book)
        return;
    uint64_t deadline = clock_ms() + patience_ms;
    while (!send_lines(book)) {
        const char *why = errno == EAGAIN ? "its daemon is not reading" : strerror(errno);
        uint64_t now = clock_ms();
        size_t count = json_array_size(book->lines);
        if (book->socket < 0 || now >= deadline) {
            fprintf(complaints, "rollcall: %zu of %zu lines did not reach syslog (%s): %s\n",
                    count - book->sent, count, _PATH_LOG, why);
            break;
        }
        poll(&(struct pollfd){.fd = book->socket, .events = POLLOUT}, 1, (int)(deadline - now));
    }
    json_array_clear(book->lines);
    book->sent = 0;
}

void logbook_free(struct logbook *book)
{
    if (!book)
        return;
    hang_up(book);
    json_decref(book->hosts);
    json_decref(book->lines);
    free(book);
}
