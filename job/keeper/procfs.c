#include "procfs.h"

#include <limits.h>
#include <rollcall.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_entry(pid_t pid, const char *entry)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    return fopen(path, "re");
}

/* Reading `stat` instead would wait for a process that is stuck in an exec. */
struct process procfs_process(pid_t pid)
{
    struct process process = {0};
    FILE *file = open_entry(pid, "status");
    if (!file)
        return process;
    for (char line[128]; fgets(line, sizeof line, file);) {
        char *value = line;
        const char *field = strsep(&value, "\t");
        if (!value)
            continue;
        if (!strcmp(field, "Name:")) {
            snprintf(process.name, sizeof process.name, "%s", strsep(&value, "\n"));
        } else if (!strcmp(field, "State:")) {
            process.state = *value;
        } else if (!strcmp(field, "PPid:")) {
            process.parent = (pid_t)strtol(value, NULL, 10);
        } else if (!strcmp(field, "Uid:")) {
            process.user = (uid_t)strtoul(value, NULL, 10);
            break;
        }
    }
    fclose(file);
    return process;
}

char *procfs_executable(pid_t pid)
{
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    ssize_t size = readlink(path, target, sizeof target);
    return rc_format("%.*s", size < 0 ? 0 : (int)size, target);
}

char *procfs_variable(pid_t pid, const char *name)
{
    FILE *file = open_entry(pid, "environ");
    if (!file)
        return NULL;
    char *entry = NULL, *value = NULL;
    size_t length = strlen(name);
    for (size_t size = 0; !value && getdelim(&entry, &size, '\0', file) > 0;)
        if (!strncmp(entry, name, length) && entry[length] == '=')
            value = rc_format("%s", entry + length + 1);
    free(entry);
    fclose(file);
    return value;
}
