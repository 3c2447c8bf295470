#include "mpi_settings.h"

#include "../environment.h"
#include "../loop.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

/* Reads both "name = value" and a tune file's "--mca name value". */
static bool file_mentions(const char *directory, const char *name, const char *word)
{
    if (!directory)
        return false;
    char *path = rc_format("%s%s", directory, name), *line = NULL;
    FILE *file = fopen(path, "re");
    bool found = false;
    for (size_t size = 0; file && !found && getline(&line, &size, file) > 0;) {
        line[strcspn(line, "#")] = '\0';
        found = strstr(line, word);
    }
    if (file)
        fclose(file);
    free(line);
    free(path);
    return found;
}

static bool listed_file_mentions(const char *list, const char *word)
{
    char *copy = rc_must(strdup(list ? list : "")), *rest = copy;
    bool found = false;
    for (const char *path; !found && (path = strsep(&rest, ",:"));)
        found = *path && file_mentions(path, "", word);
    free(copy);
    return found;
}

/* The installation whose tools are in the PATH is the best guess at the one that the ranks use. */
static bool installation_mentions(char *const *env, const char *word)
{
    char *tool = rc_find_program("ompi_info", env_get(env, "PATH"));
    if (tool)
        *strrchr(tool, '/') = '\0';
    bool found = file_mentions(tool, "/../etc/openmpi-mca-params.conf", word);
    free(tool);
    return found;
}

bool open_mpi_has_setting(char *const *env, const char *beginning)
{
    static const char *const lists[] = {
        "OMPI_MCA_mca_base_param_files",
        "OMPI_MCA_mca_param_files",
        "OMPI_MCA_mca_base_param_file_prefix",
        "OMPI_MCA_mca_base_envar_file_prefix",
    };
    const size_t prefix = strlen("OMPI_MCA_");
    for (char *const *entry = env; *entry; entry++)
        if (!strncmp(*entry, "OMPI_MCA_", prefix) &&
            !strncmp(*entry + prefix, beginning, strlen(beginning)))
            return true;
    for (size_t i = 0; i < COUNT(lists); i++)
        if (listed_file_mentions(env_get(env, lists[i]), beginning))
            return true;
    return file_mentions(env_get(env, "HOME"), "/.openmpi/mca-params.conf", beginning) ||
           file_mentions(env_get(env, "OPAL_PREFIX"), "/etc/openmpi-mca-params.conf", beginning) ||
           file_mentions("/etc/openmpi", "/openmpi-mca-params.conf", beginning) ||
           installation_mentions(env, beginning);
}

bool ucx_has_setting(char *const *env, const char *name)
{
    const char *const places[] = {".", env_get(env, "UCX_CONFIG_DIR"), env_get(env, "HOME"),
                                  "/etc/ucx"};
    for (size_t i = 0; i < COUNT(places); i++)
        if (file_mentions(places[i], "/ucx.conf", name))
            return true;
    return env_get(env, name);
}

bool has_infiniband(void)
{
    glob_t devices;
    bool found = !glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &devices);
    globfree(&devices);
    return found;
}
