#include "remains.h"

#include "../loop.h"
#include "family.h"
#include "litter.h"
#include "procfs.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define ROUNDS 200
#define ROUND_US 10000

/* A process can get the mark with a copy of the environment too, as through sbatch or at. But only
 * what a keeper left behind has been adopted, and a kept overlay's root, which is alive. */
static bool is_stray(pid_t pid)
{
    struct process process = procfs_process(pid);
    if (!process_is_alive(process) || process.user != getuid() ||
        !strncmp(process.name, "rollcall", strlen("rollcall")) ||
        (process.parent != 1 && strcmp(procfs_process(process.parent).name, "systemd") != 0))
        return false;
    char *mark = procfs_variable(pid, LITTER_VARIABLE);
    bool stray = mark && litter_is_orphaned(mark);
    free(mark);
    return stray;
}

/* Returns how many there were, and adds those that are new to `killed`. */
static uint32_t kill_strays(struct pids *killed)
{
    struct pids strays = {0};
    DIR *all = opendir("/proc");
    uint64_t pid;
    for (struct dirent *entry; all && (entry = readdir(all));)
        if (rc_parse_number(entry->d_name, 2, INT32_MAX, &pid) && is_stray((pid_t)pid))
            pids_add(&strays, (pid_t)pid);
    if (all)
        closedir(all);
    family_signal(&strays, SIGKILL);
    for (size_t i = 0; i < strays.count; i++)
        if (!pids_have(killed, strays.list[i]))
            pids_add(killed, strays.list[i]);
    free(strays.list);
    return (uint32_t)strays.count;
}

static uint32_t count_alive(const struct pids *pids)
{
    uint32_t alive = 0;
    for (size_t i = 0; i < pids->count; i++)
        alive += process_is_alive(procfs_process(pids->list[i]));
    return alive;
}

static void remove_processes(struct remains *remains)
{
    struct pids killed = {0};
    for (int round = 0; round < ROUNDS && (kill_strays(&killed) || count_alive(&killed)); round++)
        usleep(ROUND_US);
    uint32_t alive = count_alive(&killed);
    remains->stubborn += alive;
    remains->processes = (uint32_t)killed.count - alive;
    free(killed.list);
}

static void remove_directories(const char *parent, struct remains *remains)
{
    DIR *all = opendir(parent);
    if (!all)
        return;
    for (struct dirent *entry; (entry = readdir(all));) {
        if (!litter_is_orphaned(entry->d_name))
            continue;
        char *path = rc_format("%s/%s", parent, entry->d_name);
        struct stat status;
        if (!lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
            litter_remove_directory(path);
            ++*(access(path, F_OK) ? &remains->directories : &remains->stubborn);
        }
        free(path);
    }
    closedir(all);
}

struct remains remains_remove(void)
{
    struct remains remains = {0};
    remove_processes(&remains);
    remove_directories(litter_temporary_directory(), &remains);
    if (strcmp(litter_temporary_directory(), "/tmp") != 0)
        remove_directories("/tmp", &remains);
    remains.segments = litter_remove_segments(0);
    return remains;
}
