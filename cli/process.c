#include "process.h"

#include "../job/failure.h"
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define KEPT_MEMORY (16 << 20)

/* Or else the first socket would become stdout. Writes to the stand-in fail, as they should. */
void process_occupy_stdio(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

/* Links use an OpenSSL context of their own, to which none of this applies, so it is only delay. */
static void trim_openssl(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT |
                            OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ADD_ALL_CIPHERS |
                            OPENSSL_INIT_NO_ADD_ALL_DIGESTS,
                        NULL);
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_SSL_STRINGS, NULL);
}

/* Bulk output is freed and allocated again all the time. By default each round goes through the
 * kernel, which then has to clear and map every page anew. */
static void keep_freed_memory(void)
{
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 4);
}

/* Short of descriptors, libevent does not return an error. It exits, by default with status 1. */
static void on_libevent_failure(int error)
{
    (void)error;
    fputs("rollcall: the event loop has failed\n", stderr);
    _exit(EXIT_ROLLCALL);
}

struct event_base *process_prepare(struct rlimit *files)
{
    process_occupy_stdio();
    trim_openssl();
    keep_freed_memory();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    getrlimit(RLIMIT_NOFILE, files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files->rlim_max, files->rlim_max});

    event_set_fatal_callback(on_libevent_failure);
    struct event_base *base = event_base_new();
    if (!base)
        fprintf(stderr, "rollcall: cannot make an event loop: %s\n", describe_errno(errno));
    return base;
}

struct event *process_catch(struct event_base *base, int signal, event_callback_fn fn, void *arg)
{
    struct event *event = rc_must(evsignal_new(base, signal, fn, arg));
    event_add(event, NULL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    return event;
}
