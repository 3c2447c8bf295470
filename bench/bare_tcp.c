/* The floor of a round trip between processes that sleep while they wait: 8 bytes over a TCP
 * socket and nothing else. Prints the microseconds that one took.
 *
 *     ssh HOST bare_tcp | bare_tcp HOST COUNT
 */
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void echo(int listener)
{
    struct sockaddr_in at = {0};
    if (listen(listener, 1) || getsockname(listener, (void *)&at, &(socklen_t){sizeof at}))
        err(EXIT_FAILURE, "listen");
    printf("%u", ntohs(at.sin_port));
    fflush(stdout);
    int peer = accept(listener, NULL, NULL);
    for (uint64_t word; read(peer, &word, sizeof word) > 0;)
        if (write(peer, &word, sizeof word) < 0)
            err(EXIT_FAILURE, "write");
}

static void ask(int peer, const char *host, long count)
{
    char port[8] = "";
    struct addrinfo *at;
    if (read(STDIN_FILENO, port, sizeof port - 1) <= 0 ||
        getaddrinfo(host, port, &(struct addrinfo){.ai_family = AF_INET}, &at) ||
        connect(peer, at->ai_addr, at->ai_addrlen))
        errx(EXIT_FAILURE, "cannot connect to %s", host);
    freeaddrinfo(at);
    double start_us = now_us();
    for (long sent = 0, back; sent < count; sent++)
        if (write(peer, &sent, sizeof sent) < 0 || read(peer, &back, sizeof back) <= 0 ||
            back != sent)
            errx(EXIT_FAILURE, "the echo is wrong");
    printf("%.3f\n", (now_us() - start_us) / (double)count);
}

int main(int argc, char **argv)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (argc == 3)
        ask(fd, argv[1], strtol(argv[2], NULL, 10));
    else
        echo(fd);
    return EXIT_SUCCESS;
}
