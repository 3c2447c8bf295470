#include "results.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static FTS *walk(const struct results *results)
{
    return fts_open((char *[]){results->directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV,
                    NULL);
}

static bool is_untouched_copy(const struct results *results, const FTSENT *entry)
{
    return entry->fts_info == FTS_F && entry->fts_statp->st_mtime == results->stamp;
}

bool results_exist(const struct results *results)
{
    FTS *files = walk(results);
    if (!files)
        return false;
    const FTSENT *entry = fts_read(files);
    while (entry && (entry->fts_info != FTS_F || is_untouched_copy(results, entry)))
        entry = fts_read(files);
    bool found = entry;
    fts_close(files);
    return found;
}

void results_keep(const struct results *results)
{
    FTS *files = results_exist(results) ? walk(results) : NULL;
    if (!files)
        return;
    for (const FTSENT *entry; (entry = fts_read(files));)
        if (is_untouched_copy(results, entry) || entry->fts_info == FTS_DP)
            remove(entry->fts_accpath);
    fts_close(files);
    renameat2(AT_FDCWD, results->directory, AT_FDCWD, results->refuge, RENAME_NOREPLACE);
}
