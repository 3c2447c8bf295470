#include "litter.h"

#include "../loop.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OPEN_DIRECTORIES 16
#define REMOVAL_TRIES 8

/* MPICH and UCX cannot be told where to put these. They unlink them once all ranks have attached,
 * so a kill at the wrong moment strands them. */
static const char *const segment_names[] = {
    "mpich_shar_tmp", "mpich_shm_",  "mpich_vci_", "ucx_shm_posix_",
    "vader_segment.", "sm_segment.", "open_mpi.",  "osc_sm.",
    "osc_rdma.",      "psm2_shm.",   "psm3_shm.",  "__KMP_REGISTERED_LIB_",
};

const char *litter_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory == '/' ? directory : "/tmp";
}

char *litter_name_directory(void)
{
    uint64_t random = random_u64();
    return rc_format("%s/rollcall.%d.%016" PRIx64, litter_temporary_directory(), getpid(), random);
}

bool litter_is_name(const char *path)
{
    return !fnmatch("rollcall.[0-9]*.????????????????", basename(path), 0);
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
    for (size_t i = 0; i < COUNT(segment_names); i++)
        if (!strncmp(name, segment_names[i], strlen(segment_names[i])))
            return true;
    return false;
}

/* The kernel grants a write lease only if nobody else has the file open or mapped. */
static void remove_if_unused(int directory, const char *name, time_t began)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat status;
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease would raise SIGIO, which kills */
    if (!fstat(fd, &status) && status.st_uid == geteuid() && status.st_ctime >= began &&
        !fcntl(fd, F_SETLEASE, F_WRLCK))
        unlinkat(directory, name, 0);
    close(fd);
}

void litter_remove(const char *directory, time_t began)
{
    litter_remove_directory(directory);
    DIR *shared = opendir("/dev/shm");
    if (!shared)
        return;
    for (struct dirent *entry; (entry = readdir(shared));)
        if (is_segment(entry->d_name))
            remove_if_unused(dirfd(shared), entry->d_name, began);
    closedir(shared);
}
