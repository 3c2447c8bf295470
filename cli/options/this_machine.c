#include "this_machine.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LOOK_UPS 2
#define LOOK_UP_MS 500

void this_machine_init(struct this_machine *machine, struct pool **pool)
{
    *machine = (struct this_machine){.name = "localhost", .pool = pool};
    char name[sizeof machine->name] = "";
    if (gethostname(name, sizeof name - 1) == 0 && rc_host_check(&(rc_host){.name = name}, NULL))
        memcpy(machine->name, name, sizeof name);
}

static void add_name(rc_hosts *names, const char *name)
{
    rc_hosts_add(names, &(rc_host){.name = name}, NULL);
}

static bool spell(const struct sockaddr *address, char text[NI_MAXHOST])
{
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
        return false;
    size_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    return getnameinfo(address, (socklen_t)size, text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST) == 0;
}

static bool is_own_address(const struct this_machine *machine, const char *text)
{
    struct in6_addr v6;
    struct in_addr v4;
    char usual[INET6_ADDRSTRLEN];
    if (inet_pton(AF_INET, text, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
               rc_hosts_find(machine->aliases, text);
    return inet_pton(AF_INET6, text, &v6) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&v6) ||
            rc_hosts_find(machine->aliases, inet_ntop(AF_INET6, &v6, usual, sizeof usual)));
}

static bool on_hosts_line(char *line, size_t number, void *arg, rc_error *error)
{
    (void)number, (void)error;
    struct this_machine *machine = arg;
    if (is_own_address(machine, strsep(&line, " \t")))
        while (line)
            add_name(machine->aliases, strsep(&line, " \t"));
    return true;
}

static void read_aliases(struct this_machine *machine)
{
    machine->aliases = pool_hosts(machine->pool);
    machine->looked_up = pool_hosts(machine->pool);
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) == 0) {
        char text[NI_MAXHOST];
        for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
            if (spell(at->ifa_addr, text))
                add_name(machine->aliases, text);
        freeifaddrs(interfaces);
    }
    rc_read_lines(_PATH_HOSTS, on_hosts_line, machine, NULL);
}

static bool resolves_here(const struct this_machine *machine, const char *name)
{
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    char text[NI_MAXHOST];
    bool here = spell(found->ai_addr, text) && is_own_address(machine, text);
    freeaddrinfo(found);
    return here;
}

/* In a child, because a look-up cannot be given a deadline and a child can. */
static bool ask_dns(const struct this_machine *machine, const char *name)
{
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        _exit(resolves_here(machine, name) && write(ends[1], "y", 1) != 1);
    close(ends[1]);
    char answer;
    bool here = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, LOOK_UP_MS) == 1 &&
                read(ends[0], &answer, 1) == 1;
    close(ends[0]);
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return here;
}

/* On "head", that is so of "head.example.org" and "head-ib", but not of "head2" or "head-2". */
static bool is_worth_asking(const struct this_machine *machine, const char *name)
{
    size_t length = strcspn(machine->name, "."), asked;
    rc_hosts_all(machine->looked_up, &asked);
    return strncasecmp(name, machine->name, length) == 0 &&
           (name[length] == '.' ||
            (name[length] == '-' && isalpha((unsigned char)name[length + 1]))) &&
           asked < MAX_LOOK_UPS && !rc_hosts_find(machine->looked_up, name);
}

bool this_machine_is(struct this_machine *machine, const char *name)
{
    size_t short_length = strcspn(machine->name, ".");
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, machine->name) == 0 ||
        (strlen(name) == short_length && strncasecmp(name, machine->name, short_length) == 0))
        return true;
    if (!machine->aliases)
        read_aliases(machine);
    if (rc_hosts_find(machine->aliases, name) || is_own_address(machine, name))
        return true;
    if (!is_worth_asking(machine, name))
        return false;
    add_name(machine->looked_up, name);
    if (!ask_dns(machine, name))
        return false;
    add_name(machine->aliases, name);
    return true;
}
