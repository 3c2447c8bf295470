#include "launch/login.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/basics.h"

#define MAX_WORDS 2048

struct login {
    const struct login_events *events;
    void *arg;
    pid_t pid; /* 0 once reaped */
    struct channel *channel;
    struct event *complaints, *exit; /* each owns its descriptor */
    rc_buf words;
};

static void on_greeting(void *arg, const struct greeting *greeting)
{
    const struct login *login = arg;
    login->events->greeting(login->arg, greeting);
}

static void on_frame(void *arg, struct frame *frame)
{
    const struct login *login = arg;
    login->events->frame(login->arg, frame);
}

/* These words end up on the user's terminal, so they lose their control characters. */
static void on_noise(void *arg, rc_bytes text)
{
    rc_buf *words = &((struct login *)arg)->words;
    for (size_t i = text.size - MIN(text.size, MAX_WORDS); i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte != '\r')
            rc_put_u8(words, byte == '\n' || (byte >= ' ' && byte != '\x7f') ? byte : ' ');
    }
    rc_buf_drop(words, words->size - MIN(words->size, MAX_WORDS));
}

const char *login_words(struct login *login)
{
    uint8_t *end = rc_buf_room(&login->words, 1);
    *end = '\0';
    return (const char *)login->words.data;
}

static bool read_complaint(struct login *login)
{
    uint8_t text[16 << 10];
    ssize_t count = read(event_get_fd(login->complaints), text, sizeof text);
    if (count > 0)
        on_noise(login, (rc_bytes){text, (size_t)count});
    else if (count == 0)
        event_del(login->complaints);
    return count > 0;
}

static void on_complaint(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    read_complaint(arg);
}

/* The exit ends a login, not the end of its output, which a shared ssh connection can hold open. */
static void on_exit_of_process(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct login *login = arg;
    int status = 0;
    waitpid(login->pid, &status, 0);
    login->pid = 0;
    channel_drain(login->channel);
    for (int reads = 0; reads < DRAIN_READS && read_complaint(login);)
        reads++;
    login->events->ended(login->arg, status);
}

static struct event *watch(struct event_base *base, int fd, short what, event_callback_fn callback,
                           void *arg)
{
    struct event *event = rc_must(event_new(base, fd, what, callback, arg));
    event_add(event, NULL);
    return event;
}

static void unwatch(struct event *event)
{
    int fd = event_get_fd(event);
    event_free(event);
    close(fd);
}

struct login *login_start(struct event_base *base, char *const *argv, char *const *envp,
                          int orphan_signal, const struct login_events *events, void *arg)
{
    static const struct channel_events channel_events = {{on_greeting, on_frame, on_noise}, NULL};
    int talk[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t pid = -1;
    char *path = rc_find_program(argv[0], getenv("PATH"));
    if (path && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) &&
        !pipe2(errors, O_CLOEXEC))
        pid = rc_spawn(&(rc_command){path, argv, envp, (int[]){talk[1], talk[1], errors[1]}, 3,
                                     .orphan_signal = orphan_signal});
    free(path);
    close_quietly(talk[1]);
    close_quietly(errors[1]);

    int pidfd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0) {
        if (pid > 0 && !kill(pid, SIGKILL))
            waitpid(pid, NULL, 0);
        close_quietly(talk[0]);
        close_quietly(errors[0]);
        return NULL;
    }
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    struct login *login = zeroes(1, sizeof *login);
    *login = (struct login){
        .events = events,
        .arg = arg,
        .pid = pid,
        .channel = channel_new(base, talk[0], talk[0], LABEL_ALL, &channel_events, login),
        .complaints = watch(base, errors[0], EV_READ | EV_PERSIST, on_complaint, login),
        .exit = watch(base, pidfd, EV_READ, on_exit_of_process, login)};
    return login;
}

void login_send(struct login *login, uint32_t label, const struct frame *frame)
{
    channel_send(login->channel, label, frame);
}

void login_kill(struct login *login)
{
    if (login->pid)
        kill(-login->pid, SIGKILL);
}

void login_free(struct login *login)
{
    if (!login)
        return;
    if (login->pid)
        waitpid(login->pid, NULL, WNOHANG);
    channel_free(login->channel);
    unwatch(login->complaints);
    unwatch(login->exit);
    rc_buf_free(&login->words);
    free(login);
}
