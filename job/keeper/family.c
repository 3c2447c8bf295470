#include "family.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void pids_add(struct pids *pids, pid_t pid)
{
    if (pids->count == pids->capacity) {
        pids->capacity = 2 * pids->capacity + 16;
        pids->list = rc_must(reallocarray(pids->list, pids->capacity, sizeof pid));
    }
    pids->list[pids->count++] = pid;
}

void pids_remove(struct pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->list[i] == pid)
            pids->list[i] = pids->list[--pids->count];
}

bool pids_have(const struct pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->list[i] == pid)
            return true;
    return false;
}

pid_t family_fork(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

void family_close_the_rest(int *kept, size_t count)
{
    qsort(kept, count, sizeof *kept, ascending);
    int from = 0;
    for (size_t i = 0; i < count; i++) {
        for (; from < kept[i]; from++)
            close(from);
        from = kept[i] + 1;
    }
    closefrom(from);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void read_children(const char *tasks, const char *thread, struct pids *children)
{
    char *path = rc_format("%s/%s/children", tasks, thread), *word = NULL;
    FILE *file = fopen(path, "re");
    for (size_t size = 0; file && getdelim(&word, &size, ' ', file) > 0;) {
        long pid = strtol(word, NULL, 10);
        if (pid > 0)
            pids_add(children, (pid_t)pid);
    }
    if (file)
        fclose(file);
    free(word);
    free(path);
}

void family_children(pid_t parent, struct pids *children)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *tasks = opendir(path);
    if (!tasks)
        return;
    for (struct dirent *task; (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            read_children(path, task->d_name, children);
    closedir(tasks);
}

void family_own_children(struct pids *children)
{
    if (!waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL))
        family_children(getpid(), children);
}

/* Children are listed before their parent is signalled, since its end would move them. */
void family_signal(struct pids *family, int signal)
{
    for (size_t i = 0; i < family->count; i++) {
        family_children(family->list[i], family);
        kill(family->list[i], signal);
        if (signal == SIGTERM) /* a stopped process could not act on it */
            kill(family->list[i], SIGCONT);
    }
}
