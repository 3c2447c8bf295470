#include "launch/launcher.h"

#include <ctype.h>
#include <signal.h>
#include <unistd.h>

#include "wire/basics.h"

#define MAX_COMMAND 16384 /* it travels in one frame with the settings */

/* `words` collects strings end to end, each with its NUL. */
static void add(rc_buf *words, const char *word)
{
    rc_put_raw(words, word, strlen(word) + 1);
}

static void add_owned(rc_buf *words, char *word)
{
    add(words, word);
    free(word);
}

static void add_all(rc_buf *words, char *const *list)
{
    for (; *list; list++)
        add(words, *list);
}

/* A backslash before each odd character means the same to sh, tcsh and fish. Quotes do not. */
static void add_quoted(rc_buf *words, const char *word)
{
    if (!*word)
        rc_put_raw(words, "''", 2);
    for (; *word; word++) {
        if (isascii(*word) && !isalnum((unsigned char)*word) && !strchr("/._-+:,@", *word))
            rc_put_u8(words, '\\');
        rc_put_u8(words, (uint8_t)*word);
    }
    rc_put_u8(words, '\0');
}

static void write_ssh(rc_buf *words, const rc_config *config, const rc_host *const *hosts,
                      size_t count, char *const *command)
{
    (void)count;
    const rc_host *host = hosts[0];
    add_all(words, config->ssh);
    /* Other login commands, such as rsh or a wrapper of kubectl, would not know these. */
    if (!strcmp(basename(config->ssh[0]), "ssh"))
        add_all(words, (char *[]){"-T", "-x", "-o", "BatchMode=yes", NULL});
    if (host->port) {
        add(words, "-p");
        add_owned(words, rc_format("%u", host->port));
    }
    if (host->user) {
        add(words, "-l");
        add(words, host->user);
    }
    add(words, host->name);
    add(words, "exec");
    for (; *command; command++)
        add_quoted(words, *command);
}

static void write_srun(rc_buf *words, const rc_config *config, const rc_host *const *hosts,
                       size_t count, char *const *command)
{
    (void)config;
    add_all(words, (char *[]){"srun", "--ntasks-per-node=1", "--overlap", "--whole", "--mpi=none",
                              "--cpu-bind=none", "--kill-on-bad-exit=0", "--no-kill", "--wait=0",
                              "--input=all", "--export=ALL", "--job-name=rollcall", NULL});
    add_owned(words, rc_format("--nodes=%zu", count));
    add_owned(words, rc_format("--ntasks=%zu", count));
    const char **names = zeroes(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = hosts[i]->name;
    add(words, "--nodelist");
    add_owned(words, rc_fold_names(names, count));
    free(names);
    add_all(words, command);
}

static void write_local(rc_buf *words, const rc_config *config, const rc_host *const *hosts,
                        size_t count, char *const *command)
{
    (void)config, (void)hosts, (void)count;
    add_all(words, command);
}

const struct launcher_kind *launcher_of(const rc_config *config)
{
    /* Killing srun would kill the daemons before they have cleaned up, so it is left to end with
     * them. */
    static const struct launcher_kind kinds[] = {
        [LAUNCHER_SSH] = {.orphan_signal = SIGKILL, .write = write_ssh},
        [LAUNCHER_SLURM] = {.starts_many = true, .write = write_srun},
        [LAUNCHER_LOCAL] = {.is_daemon = true, .write = write_local},
    };
    return &kinds[config->launcher];
}

static char **to_list(rc_buf *words)
{
    size_t count = 0;
    for (size_t i = 0; i < words->size; i++)
        count += !words->data[i];
    char **list = zeroes(1, (count + 1) * sizeof *list + words->size);
    char *text = (char *)(list + count + 1);
    if (words->size)
        memcpy(text, words->data, words->size);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        list[i] = text;
    rc_buf_free(words);
    return list;
}

char **launcher_argv(const rc_config *config, const rc_host *const *hosts, size_t count,
                     char *const *command)
{
    rc_buf words = {0};
    launcher_of(config)->write(&words, config, hosts, count, command);
    return to_list(&words);
}

/* Each of these would make srun change, hold back or divert the channel's lines. */
static bool upsets_srun(const char *variable)
{
    static const char *const names[] = {
        "SLURM_LABELIO=",    "SLURM_UNBUFFEREDIO=", "SLURM_STDOUTMODE=",
        "SLURM_STDERRMODE=", "SLURM_HOSTFILE=",     "SLURM_DISTRIBUTION="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(variable, names[i], strlen(names[i])))
            return true;
    return false;
}

char **launcher_environment(const rc_config *config)
{
    rc_buf words = {0};
    for (char **variable = environ; *variable; variable++)
        if (config->launcher != LAUNCHER_SLURM || !upsets_srun(*variable))
            add(&words, *variable);
    return to_list(&words);
}

bool launcher_check_command(char *const *command, rc_error *error)
{
    if (!command || !*command)
        return rc_fail(error, "the daemon's command is empty");
    size_t size = 0;
    for (; *command; command++) {
        if (strchr(*command, '\n'))
            return rc_fail(error, "the daemon's command has a newline in \"%s\"", *command);
        size += strlen(*command) + sizeof(uint32_t) + 1;
    }
    return size <= MAX_COMMAND ||
           rc_fail(error, "the daemon's command is longer than %d bytes", MAX_COMMAND);
}
