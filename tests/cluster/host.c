/* The test cluster's hosts. One program, which acts on the name that it is called by:
 *
 *   host NAME [DIR...]      be a host until the cluster ends; DIRs stay visible under its own /tmp
 *   on HOST COMMAND...      run a command on a host, with this environment and directory
 *   ssh [OPTIONS] HOST ...  stand in for ssh: the login shell, in the login environment
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STATE "/run/cluster"

enum {
    SSH_FAILED = 255,
    MAX_SHARED = 32,
};

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(SSH_FAILED);
}

static void make_directories(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    mkdir(path, 0755);
}

static void mount_empty(const char *directory, const char *options)
{
    if (mount("tmpfs", directory, "tmpfs", 0, options))
        die(directory);
}

static void mount_own_files(char **shared, int count)
{
    int hidden[MAX_SHARED];
    for (int i = 0; i < count; i++) {
        hidden[i] = open(shared[i], O_PATH | O_CLOEXEC);
        if (hidden[i] < 0)
            die(shared[i]);
    }
    if (getpid() == 1)
        mount_empty("/run", "mode=755");
    mount_empty("/tmp", "mode=1777");
    mount_empty("/dev/shm", "mode=1777");
    if (mount("sysfs", "/sys", "sysfs", 0, NULL))
        die("/sys");
    for (int i = 0; i < count; i++) {
        char source[64];
        snprintf(source, sizeof source, "/proc/self/fd/%d", hidden[i]);
        make_directories(shared[i]);
        if (mount(source, shared[i], NULL, MS_BIND | MS_REC, NULL))
            die(shared[i]);
        close(hidden[i]);
    }
}

/* Tests open these in firewalls and listen on them, so the kernel must not pick one by chance. */
static void reserve_ports(void)
{
    FILE *setting = fopen("/proc/sys/net/ipv4/ip_local_reserved_ports", "we");
    if (!setting || fputs("50000-50100\n", setting) < 0 || fclose(setting))
        die("ip_local_reserved_ports");
}

/* The head is process 1, so it inherits all orphans, and the cluster ends when its stdin does. */
static int host(const char *name, char **shared, int count)
{
    umask(022);
    if (unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWNS) || sethostname(name, strlen(name)))
        die("unshare");
    reserve_ports();
    mount_own_files(shared, count);
    signal(SIGCHLD, SIG_IGN);

    pid_t pid = getpid() == 1 ? 1 : fork();
    if (pid < 0)
        die("fork");
    if (pid > 0) {
        printf("%d\n", pid);
        fflush(stdout);
    }
    if (pid == 0) {
        closefrom(0);
        for (;;)
            pause();
    }
    if (pid == 1)
        (void)getchar();
    return 0;
}

static void enter(const char *name)
{
    static const char *const kinds[] = {"net", "uts", "mnt"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, STATE "/hosts/%s/ns/%s", name, kinds[i]);
        int namespace = open(path, O_RDONLY | O_CLOEXEC);
        if (namespace < 0) {
            fprintf(stderr, "ssh: Could not resolve hostname %s: Name or service not known\n",
                    name);
            exit(SSH_FAILED);
        }
        if (setns(namespace, 0))
            die("setns");
        close(namespace);
    }
}

static int on(const char *name, char **command)
{
    char directory[PATH_MAX];
    if (!getcwd(directory, sizeof directory))
        die("getcwd");
    enter(name);
    if (chdir(directory) && errno != ENOENT)
        die(directory);
    execvp(command[0], command);
    die(command[0]);
}

static char **skip_options(char **argv)
{
    for (; *argv && **argv == '-'; argv++) {
        if (strcmp(*argv, "--") == 0)
            return argv + 1;
        if (strlen(*argv) == 2 && strchr("bcEeFIiJLlmOoPpRSWw", (*argv)[1]) && argv[1])
            argv++;
    }
    return argv;
}

static char *join(char **words)
{
    char *joined = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&joined, &size);
    if (!stream)
        die("ssh");
    for (; *words; words++)
        fprintf(stream, "%s%s", *words, words[1] ? " " : "");
    fclose(stream);
    return joined;
}

static void load_login_environment(void)
{
    static char text[1 << 16];
    FILE *file = fopen(STATE "/login-environment", "re");
    if (!file)
        die("login-environment");
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    clearenv();
    for (char *variable = text; variable < text + size; variable += strlen(variable) + 1)
        putenv(variable);
}

static _Noreturn void log_in(const char *name, char **command)
{
    enter(name);
    setsid();
    closefrom(3);
    if (chdir(STATE "/home"))
        die("home");
    execl(STATE "/login/sh", "sh", "-c", join(command), (char *)NULL);
    die("login shell");
}

static int ssh(char **argv)
{
    argv = skip_options(argv);
    if (!*argv)
        return SSH_FAILED;
    const char *at = strchr(*argv, '@');

    load_login_environment();
    const char *delay = getenv("CLUSTER_LOGIN_MS");
    if (delay) {
        long ms = strtol(delay, NULL, 10);
        nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    }

    /* As with the real ssh, the remote command outlives this process. */
    pid_t pid = fork();
    if (pid == 0)
        log_in(at ? at + 1 : *argv, skip_options(argv + 1));
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        die("ssh");
    return WIFEXITED(status) ? WEXITSTATUS(status) : SSH_FAILED;
}

int main(int argc, char **argv)
{
    const char *role = basename(argv[0]);
    if (strcmp(role, "host") == 0 && argc >= 2 && argc - 2 <= MAX_SHARED)
        return host(argv[1], argv + 2, argc - 2);
    if (strcmp(role, "on") == 0 && argc >= 3)
        return on(argv[1], argv + 2);
    if (strcmp(role, "ssh") == 0)
        return ssh(argv + 1);
    fputs("usage: on HOST COMMAND [ARG...]\n", stderr);
    return 2;
}
