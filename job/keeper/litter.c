#include "litter.h"

#include "../loop.h"
#include "procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OPEN_DIRECTORIES 16
#define REMOVAL_TRIES 8
#define PREFIX_SIZE 24
#define OPENMP_SEGMENT "__KMP_REGISTERED_LIB_" /* then a pid. Its owner does not keep it open */

/* MPICH and UCX cannot be told where to put these. They unlink them once all ranks have attached,
 * so a kill at the wrong moment strands them. */
static const char *const segment_names[] = {
    "mpich_shar_tmp", "mpich_shm_", "mpich_vci_", "ucx_shm_posix_", "vader_segment.", "sm_segment.",
    "open_mpi.",      "osc_sm.",    "osc_rdma.",  "psm2_shm.",      "psm3_shm.",
};

const char *litter_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory == '/' ? directory : "/tmp";
}

/* A pid means something only on its own host and in its own container, and TMPDIR may be shared. */
static void name_prefix(char prefix[PREFIX_SIZE])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    struct stat pids = {0};
    stat("/proc/self/ns/pid", &pids);
    uint64_t hash = pids.st_ino;
    for (const char *at = host; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001b3; /* FNV-1a */
    snprintf(prefix, PREFIX_SIZE, "rollcall.%012" PRIx64 ".", hash & 0xffffffffffff);
}

/* Whether `name` is the prefix and then the pid of a process of this user's that has ended. */
static bool names_the_dead(const char *name, const char *prefix)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    long pid = strtol(name + strlen(prefix), NULL, 10);
    return pid > 0 && pid <= INT_MAX &&
           (kill((pid_t)pid, 0) || procfs_process((pid_t)pid).state == 'Z');
}

bool litter_is_orphaned(const char *name)
{
    char prefix[PREFIX_SIZE];
    name_prefix(prefix);
    return names_the_dead(name, prefix);
}

char *litter_name_directory(void)
{
    uint64_t random = random_u64();
    char prefix[PREFIX_SIZE];
    name_prefix(prefix);
    return rc_format("%s/%s%d.%016" PRIx64, litter_temporary_directory(), prefix, getpid(), random);
}

bool litter_is_name(const char *path)
{
    return !fnmatch("rollcall.????????????.[0-9]*.????????????????", basename(path), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    remove(path);
    return 0;
}

static int unlock_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)where;
    if (type == FTW_D || type == FTW_DNR)
        chmod(path, S_IRWXU);
    return 0;
}

/* A directory may be read-only, and a rank that is being ended may still add files. */
void litter_remove_directory(const char *directory)
{
    struct stat status;
    for (int i = 0; i < REMOVAL_TRIES && !lstat(directory, &status) && status.st_uid == geteuid();
         i++) {
        if (i)
            nftw(directory, unlock_entry, OPEN_DIRECTORIES, FTW_PHYS | FTW_MOUNT);
        nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

static bool is_segment(const char *name)
{
    if (!strncmp(name, OPENMP_SEGMENT, strlen(OPENMP_SEGMENT)))
        return names_the_dead(name, OPENMP_SEGMENT);
    for (size_t i = 0; i < COUNT(segment_names); i++)
        if (!strncmp(name, segment_names[i], strlen(segment_names[i])))
            return true;
    return false;
}

/* The kernel grants a write lease only if nobody else has the file open or mapped. */
static bool remove_if_unused(int directory, const char *name, time_t began)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease would raise SIGIO, which kills */
    bool removed = !fstat(fd, &status) && status.st_uid == geteuid() && status.st_ctime >= began &&
                   !fcntl(fd, F_SETLEASE, F_WRLCK) && !unlinkat(directory, name, 0);
    close(fd);
    return removed;
}

uint32_t litter_remove_segments(time_t began)
{
    DIR *shared = opendir("/dev/shm");
    if (!shared)
        return 0;
    uint32_t count = 0;
    for (struct dirent *entry; (entry = readdir(shared));)
        count += is_segment(entry->d_name) && remove_if_unused(dirfd(shared), entry->d_name, began);
    closedir(shared);
    return count;
}

void litter_remove(const char *directory, time_t began)
{
    litter_remove_directory(directory);
    litter_remove_segments(began);
}
