#include "manifest.h"

#include "../environment.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct walk {
    struct manifest *manifest;
    const struct origin *origin;
    bool (*is_wanted)(void *arg);
    void *arg;
};

char *manifest_name(const char *typed)
{
    char *parts = rc_format("%s", typed), *name = rc_must(calloc(1, strlen(typed) + 1));
    char *end = name;
    bool outside = *typed == '/';
    for (char *rest = parts, *part; (part = strsep(&rest, "/"));) {
        if (!*part || !strcmp(part, "."))
            continue;
        bool climbs = !strcmp(part, "..");
        outside |= climbs;
        if (outside)
            end = name;
        if (end > name)
            *end++ = '/';
        end = stpcpy(end, climbs ? "" : part);
    }
    free(parts);
    return name;
}

bool manifest_refuse(struct manifest *manifest, const char *path, const char *why)
{
    return rc_fail(&manifest->error, "cannot preload %.800s: %s", path, why);
}

static bool add(struct manifest *manifest, const char *path, const char *name,
                const struct stat *status)
{
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        return manifest_refuse(manifest, path, "it is neither a regular file nor a directory");
    if (manifest->count == MANIFEST_MAX_ENTRIES)
        return rc_fail(&manifest->error, "cannot preload more than %d files and directories",
                       MANIFEST_MAX_ENTRIES);
    if (!*name)
        return true;
    if (manifest->count == manifest->capacity) {
        manifest->capacity = 2 * manifest->capacity + 16;
        manifest->entries =
            rc_must(reallocarray(manifest->entries, manifest->capacity, sizeof(struct entry)));
    }
    manifest->entries[manifest->count++] = (struct entry){
        .path = rc_format("%s", path),
        .name = rc_format("%s", name),
        .mode = status->st_mode,
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0,
    };
    return true;
}

/* "a/b/c" needs "a" and "a/b". */
static bool add_parents(const struct walk *walk, const char *name)
{
    bool ok = true;
    for (const char *slash = name; ok && (slash = strchr(slash, '/')); slash++) {
        char *parent = rc_must(strndup(name, (size_t)(slash - name)));
        char *path = origin_resolve(walk->origin, parent);
        struct stat status;
        ok = stat(path, &status) ? manifest_refuse(walk->manifest, path, strerror(errno))
                                 : add(walk->manifest, path, parent, &status);
        free(path);
        free(parent);
    }
    return ok;
}

static bool add_found(struct manifest *manifest, const FTSENT *found, const char *top,
                      const char *below)
{
    const char *path = found->fts_path;
    if (found->fts_info == FTS_DP)
        return true;
    if (found->fts_info == FTS_SLNONE)
        return manifest_refuse(manifest, path, "it is a link that leads nowhere");
    if (found->fts_info == FTS_DC)
        return manifest_refuse(manifest, path, "it is a link to a directory that holds it");
    if (found->fts_info == FTS_NS || found->fts_info == FTS_DNR || found->fts_info == FTS_ERR)
        return manifest_refuse(manifest, path, strerror(found->fts_errno));
    if (access(path, R_OK))
        return manifest_refuse(manifest, path, strerror(errno));
    below += strspn(below, "/");
    char *name = rc_format("%s%s%s", top, *top && *below ? "/" : "", below);
    bool ok = add(manifest, path, name, found->fts_statp);
    free(name);
    return ok;
}

/* Links are followed, since what they lead to may not be on the nodes. */
static bool add_tree(const struct walk *walk, const char *source, const char *typed)
{
    char *path = origin_resolve(walk->origin, source), *name = manifest_name(typed);
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool ok = tree || manifest_refuse(walk->manifest, path, strerror(errno));
    for (const FTSENT *found; tree && ok && (found = fts_read(tree));)
        ok = walk->is_wanted(walk->arg) &&
             add_found(walk->manifest, found, name, found->fts_path + strlen(path));
    ok = ok && add_parents(walk, name);
    if (tree)
        fts_close(tree);
    free(name);
    free(path);
    return ok;
}

/* It is looked for as a rank on this host would, in the launcher's working directory. */
static bool add_program(const struct walk *walk, const struct app *app)
{
    const char *typed = app->argv[0], *path = env_get(app->env, "PATH");
    path = path ? path : env_get(walk->origin->env, "PATH");
    char *search = rc_format("%s:%s", path ? path : "/usr/bin:/bin", walk->origin->directory);
    char *name = strchr(typed, '/') ? origin_resolve(walk->origin, typed) : rc_format("%s", typed);
    char *program = rc_find_program(name, search);
    if (!program)
        walk->manifest->failure = errno == ENOENT ? FAILURE_NOT_FOUND : FAILURE_NOT_RUNNABLE;
    bool ok = program ? add_tree(walk, program, typed)
                      : manifest_refuse(walk->manifest, typed,
                                        errno == ENOENT ? "there is no such program on this host"
                                                        : "it is not an executable file");
    free(program);
    free(name);
    free(search);
    return ok;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static void entry_free(struct entry *entry)
{
    free(entry->path);
    free(entry->name);
}

/* A file that is named twice is sent once. */
static bool merge_twins(struct manifest *manifest)
{
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        struct entry *entry = &manifest->entries[i];
        const struct entry *last = &manifest->entries[kept ? kept - 1 : 0];
        if (!kept || by_name(last, entry) != 0) {
            manifest->size += entry->size;
            manifest->entries[kept++] = *entry;
            continue;
        }
        if (ok && (last->device != entry->device || last->inode != entry->inode))
            ok = rc_fail(&manifest->error,
                         "cannot preload both %.300s and %.300s: each would be called %.300s",
                         last->path, entry->path, entry->name);
        entry_free(entry);
    }
    manifest->count = kept;
    return ok;
}

static bool has_copy_of(const struct manifest *manifest, const char *typed)
{
    struct entry key = {.name = manifest_name(typed)};
    bool found = bsearch(&key, manifest->entries, manifest->count, sizeof key, by_name);
    free(key.name);
    return found;
}

bool manifest_fill(struct manifest *manifest, const struct request *request,
                   const struct origin *origin, bool (*is_wanted)(void *arg), void *arg)
{
    const struct walk walk = {manifest, origin, is_wanted, arg};
    manifest->failure = FAILURE_SYSTEM;
    for (uint32_t i = 0; request->preload_binary && i < request->app_count; i++)
        if (!add_program(&walk, &request->apps[i]))
            return false;
    for (char **typed = request->preload_files; typed && *typed; typed++)
        if (!add_tree(&walk, *typed, *typed))
            return false;
    if (!manifest->entries)
        return true;
    qsort(manifest->entries, manifest->count, sizeof *manifest->entries, by_name);
    for (uint32_t i = 0; i < request->app_count; i++)
        manifest->has_program |= has_copy_of(manifest, request->apps[i].argv[0]);
    return merge_twins(manifest);
}

void manifest_free(struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++)
        entry_free(&manifest->entries[i]);
    free(manifest->entries);
}
