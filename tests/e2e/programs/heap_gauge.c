/* Preloaded: after SIGWINCH, an event loop writes how much of its heap is in use to
 * $HEAP_FOLDER/PID. Resident memory is too coarse to show a leak of a few bytes a job. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile sig_atomic_t wanted;

static void on_signal(int number)
{
    wanted = number;
}

__attribute__((constructor)) static void begin(void)
{
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_signal}, NULL);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int epoll_wait(int fd, struct epoll_event *events, int count, int timeout)
{
    if (wanted) {
        wanted = 0;
        struct mallinfo2 heap = mallinfo2();
        char path[4096];
        snprintf(path, sizeof path, "%s/%d", getenv("HEAP_FOLDER"), getpid());
        FILE *file = fopen(path, "we");
        fprintf(file, "%zu", heap.uordblks + heap.hblkhd);
        fclose(file);
    }
    return epoll_pwait(fd, events, count, timeout, NULL);
}
