#include "porter.h"

#include "../failure.h"
#include "../keeper/family.h"
#include "../keeper/litter.h"
#include "records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DAEMON 3 /* the socket's descriptor */
#define ADVICE "Set TMPDIR in that host's login to use another directory"

struct porter {
    int directory;
    int file;   /* that is being written, or -1 */
    char *name; /* of that file */
    time_t stamp;
    bool finished;
    rc_error error;
};

static bool fail(struct porter *porter, const char *name)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    return rc_fail(&porter->error, "cannot preload %.500s into %s: %s%s", name,
                   litter_temporary_directory(), describe_errno(errno), is_full ? ". " ADVICE : "");
}

/* A network file system may report a full disk only now. */
static bool close_file(struct porter *porter)
{
    int file = porter->file;
    porter->file = -1;
    if (file >= 0)
        futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = porter->stamp}});
    return file < 0 || !close(file) || fail(porter, porter->name);
}

static bool open_file(struct porter *porter, const char *name, mode_t mode)
{
    free(porter->name);
    porter->name = rc_format("%s", name);
    porter->file = openat(porter->directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return (porter->file >= 0 && !fchmod(porter->file, mode)) || fail(porter, name);
}

static bool write_data(struct porter *porter, rc_bytes data)
{
    for (size_t at = 0; at < data.size;) {
        ssize_t written = write(porter->file, data.data + at, data.size - at);
        if (written < 0)
            return fail(porter, porter->name);
        at += (size_t)written;
    }
    return true;
}

static bool check_runnable(struct porter *porter)
{
    struct statvfs system;
    return fstatvfs(porter->directory, &system) || !(system.f_flag & ST_NOEXEC) ||
           rc_fail(&porter->error, "cannot run a preloaded program: %s is mounted noexec. " ADVICE,
                   litter_temporary_directory());
}

static bool make_entry(struct porter *porter, enum record kind, rc_reader *piece)
{
    const char *name = rc_get_string(piece);
    if (kind == RECORD_DIRECTORY)
        return !mkdirat(porter->directory, name, 0700) || fail(porter, name);
    mode_t mode = rc_get_u32(piece);
    if (kind == RECORD_MODE)
        return !fchmodat(porter->directory, name, mode, 0) || fail(porter, name);
    return open_file(porter, name, mode);
}

static bool obey(struct porter *porter, rc_reader *piece)
{
    enum record kind = rc_get_u8(piece);
    switch (kind) {
    case RECORD_DIRECTORY:
    case RECORD_FILE:
    case RECORD_MODE:
        return close_file(porter) && make_entry(porter, kind, piece);
    case RECORD_DATA:
        return write_data(porter, rc_get_bytes(piece));
    case RECORD_RUNNABLE:
        return check_runnable(porter);
    case RECORD_END:
        porter->finished = close_file(porter);
        return porter->finished;
    case RECORD_RECEIPT:
        return send(DAEMON, "", 1, MSG_NOSIGNAL) == 1;
    }
    return rc_fail(&porter->error, "cannot preload: a piece is malformed");
}

/* Being stopped and continued cuts even a MSG_WAITALL short. */
static bool receive(void *room, size_t size)
{
    for (size_t at = 0; at < size;) {
        ssize_t got = recv(DAEMON, (char *)room + at, size - at, MSG_WAITALL);
        if (got <= 0)
            return false;
        at += (size_t)got;
    }
    return true;
}

static void serve(struct porter *porter)
{
    rc_buf buffer = {0};
    bool ok = true;
    for (size_t size; ok && receive(&size, sizeof size);) {
        uint8_t *room = rc_buf_room(&buffer, size);
        rc_reader piece = rc_read((rc_bytes){room, size});
        ok = room && receive(room, size);
        while (ok && piece.left && !piece.failed)
            ok = obey(porter, &piece);
    }
    rc_buf_free(&buffer);
}

static void leave_the_daemon(int daemon)
{
    setsid();
    prctl(PR_SET_NAME, "rollcall-porter");
    umask(077);
    dup2(daemon, DAEMON);
    family_close_the_rest((int[]){DAEMON}, 1);
}

void porter_process(int daemon, const struct results *results)
{
    const char *directory = results->directory;
    leave_the_daemon(daemon);
    struct porter porter = {.file = -1, .stamp = results->stamp};
    porter.directory = mkdir(directory, 0700) ? -1 : open(directory, O_RDONLY | O_DIRECTORY);
    if (porter.directory < 0)
        rc_fail(&porter.error, "cannot preload into %s: %s. " ADVICE, litter_temporary_directory(),
                describe_errno(errno));
    else
        serve(&porter);
    if (porter.file >= 0)
        close(porter.file);
    if (porter.finished)
        results_keep(results);
    litter_remove_directory(directory);
    send(DAEMON, porter.error.text, strlen(porter.error.text), MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}
