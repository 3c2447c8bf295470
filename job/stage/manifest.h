/* Which files a job preloads, and what each copy is called. */
#ifndef JOB_STAGE_MANIFEST_H
#define JOB_STAGE_MANIFEST_H

#include "../failure.h"
#include "../plan.h"

#define MANIFEST_MAX_ENTRIES 1000000

struct entry {
    char *path; /* on this host */
    char *name; /* of the copy */
    mode_t mode;
    dev_t device;
    ino_t inode;
    uint64_t size;
};

/* Start with {0}. */
struct manifest {
    struct entry *entries; /* by name, so a directory comes before what is in it */
    size_t count, capacity;
    uint64_t size;
    bool has_program;

    /* Why the files cannot be sent. */
    enum failure_kind failure;
    rc_error error;
};

/* Walks the file system, so it may block. It gives up when `is_wanted` returns false. */
bool manifest_fill(struct manifest *manifest, const struct request *request,
                   const struct origin *origin, bool (*is_wanted)(void *arg), void *arg);
bool manifest_refuse(struct manifest *manifest, const char *path, const char *why); /* false */
void manifest_free(struct manifest *manifest);

/* The name of the copy of a path as it was typed, which the caller frees. A path below the working
 * directory stays as it is, and any other is cut to its last part. "" is the directory itself. */
char *manifest_name(const char *typed);

#endif
