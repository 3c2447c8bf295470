/* Host lists, host files and batch allocations: every name that gets in is fit for a launcher. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

#define MOST_TO_FOLD 1000

/* Folding loses no host, and what it writes can be read back. */
static void fold(const rc_host *hosts, size_t count)
{
    const char *names[MOST_TO_FOLD];
    for (size_t i = 0; i < count; i++)
        names[i] = hosts[i].name;
    char *folded = rc_fold_names(names, count);
    rc_hosts *again = rc_hosts_new();
    if (!strchr(folded, ':')) { /* in an IPv6 address, a bracket means something else */
        require(rc_hosts_parse(again, folded, NULL));
        for (size_t i = 0; i < count; i++)
            require(rc_hosts_find(again, names[i]));
    }
    rc_hosts_free(again);
    free(folded);
}

static void examine(const rc_hosts *list)
{
    size_t count;
    const rc_host *hosts = rc_hosts_all(list, &count);
    for (size_t i = 0; i < count; i++)
        require(rc_host_check(&hosts[i], NULL) && hosts[i].slots <= RC_MAX_SLOTS);
    if (count && count <= MOST_TO_FOLD)
        fold(hosts, count);
}

static bool read_file(rc_hosts *hosts, rc_bytes content, rc_error *error)
{
    int file = memfd_create("hosts", 0);
    require(write(file, content.data, content.size) == (ssize_t)content.size);
    char *path = rc_format("/proc/self/fd/%d", file);
    bool valid = rc_hosts_read(hosts, path, error);
    free(path);
    close(file);
    return valid;
}

static bool read_allocation(rc_hosts *hosts, char *text, rc_error *error)
{
    static const char *const names[] = {"SLURM_JOB_NODELIST", "SLURM_TASKS_PER_NODE",
                                        "LSB_MCPU_HOSTS"};
    clearenv();
    for (size_t i = 0; i < COUNT_OF(names) && text; i++) {
        const char *value = strsep(&text, "\n");
        if (*value)
            setenv(names[i], value, true);
    }
    if (getenv(names[0]))
        setenv("SLURM_JOB_ID", "1", true);
    const char *system;
    return rc_hosts_read_allocation(hosts, &system, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rc_reader input = rc_read((rc_bytes){data, size});
    uint8_t source = rc_get_u8(&input);
    rc_bytes rest = get_rest(&input);
    char *text = as_text(rest.data, rest.size);
    rc_hosts *hosts = rc_hosts_new();
    rc_error error = {0};
    bool valid;
    if (source == 'F')
        valid = read_file(hosts, rest, &error);
    else if (source == 'A')
        valid = read_allocation(hosts, text, &error);
    else
        valid = rc_hosts_parse(hosts, text, &error);
    require(valid || *error.text);
    if (valid)
        examine(hosts);
    rc_hosts_free(hosts);
    free(text);
    return 0;
}
