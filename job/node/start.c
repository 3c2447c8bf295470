#include "start.h"

#include "../keeper/litter.h"
#include "../stage/manifest.h"
#include "variables.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Open MPI gives spawned ranks their parent's directory, and each node has its own stage. */
static bool starts_on_stage(const struct brief *brief, const struct app *app)
{
    return brief->stage_is_workplace &&
           (!app->directory || (brief->plan->parent && litter_is_name(app->directory)));
}

/* Returns where the rank will run, in a string that the caller frees, or NULL. A directory that the
 * user named must exist. The launcher's need not: hosts may share no file system. */
static char *choose_directory(const struct plan *plan, const struct app *app, struct start *result)
{
    char *path = app->directory ? origin_resolve(&plan->origin, app->directory)
                                : rc_format("%s", plan->origin.directory);
    struct stat status;
    errno = ENOTDIR;
    if (!stat(path, &status) && S_ISDIR(status.st_mode) && !access(path, X_OK))
        return path;
    if (app->directory)
        rc_fail(&result->why, "cannot enter the directory %s: %s", path, strerror(errno));
    result->displaced = !app->directory && *path;
    free(path);
    if (app->directory)
        return NULL;
    path = get_current_dir_name();
    return path ? path : rc_format("/");
}

static void blame_program(const char *name, int error, bool exists, struct start *result)
{
    bool ours = error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE;
    bool missing = error == ENOENT && !exists;
    result->failure = ours ? FAILURE_SYSTEM : missing ? FAILURE_NOT_FOUND : FAILURE_NOT_RUNNABLE;
    const char *why = describe_errno(error);
    if (missing)
        why = strchr(name, '/') ? "no such file" : "not found in PATH or the working directory";
    else if (error == ENOENT)
        why = "the interpreter or loader that it names is missing";
    rc_fail(&result->why, "cannot run %s: %s", name, why);
}

/* As with mpirun, the working directory is searched too, but last. */
static char *find_program(const char *name, char *const *env, struct start *result)
{
    const char *path = env_get(env, "PATH");
    char *search = rc_format("%s:.", path ? path : "/usr/bin:/bin");
    char *program = rc_find_program(name, search);
    if (!program)
        blame_program(name, errno, false, result);
    free(search);
    return program;
}

static char *find_preloaded(const struct brief *brief, const char *typed)
{
    char *name = manifest_name(typed), *path = rc_format("%s/%s", brief->stage, name);
    char *program = rc_find_program(path, NULL);
    free(path);
    free(name);
    return program;
}

/* Starting among preloaded files must not hide a program in the launcher's directory. */
static char *locate_program(const struct brief *brief, const struct app *app, char *const *env,
                            struct start *result)
{
    const char *name = app->argv[0];
    char *program = brief->stage_has_programs ? find_preloaded(brief, name) : NULL;
    if (!program)
        program = find_program(name, env, result);
    if (program || !starts_on_stage(brief, app))
        return program;
    char *path = origin_resolve(&brief->plan->origin, name);
    program = rc_find_program(path, NULL);
    free(path);
    return program;
}

/* Returns the errno to give if the directory turns out not to be there. */
static int make_directories(char *path)
{
    int cause = ENOENT;
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char ending = *end;
        *end = '\0';
        if (mkdir(path, 0777) && errno != EEXIST && errno != ENOENT)
            cause = errno;
        *end = ending;
    }
    return cause;
}

static bool redirect_output(const struct plan *plan, uint32_t rank, int *fds, struct start *result)
{
    if (!plan->request.output_dir)
        return true;
    char *directory = origin_resolve(&plan->origin, plan->request.output_dir);
    int if_missing = make_directories(directory);
    bool ok = true;
    for (int fd = STDOUT_FILENO; ok && fd <= STDERR_FILENO; fd++) {
        const char *suffix = fd == STDOUT_FILENO ? "out" : "err";
        char *path = plan->parent
                         ? rc_format("%s/world%u.rank%u.%s", directory, plan->world, rank, suffix)
                         : rc_format("%s/rank%u.%s", directory, rank, suffix);
        int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        ok = (file >= 0 && dup3(file, fds[fd], O_CLOEXEC) >= 0) ||
             rc_fail(&result->why, "cannot write %s: %s", path,
                     describe_errno(errno == ENOENT ? if_missing : errno));
        if (file >= 0)
            close(file);
        free(path);
    }
    free(directory);
    return ok;
}

/* A child inherits our CPUs, so it is bound before its first instruction. */
static void spawn_bound(const rc_command *command, const struct binding *binding,
                        struct start *result)
{
    cpu_set_t *ours = binding->cpus ? rc_must(calloc(1, binding->cpus_size)) : NULL;
    bool restore = ours && !sched_getaffinity(0, binding->cpus_size, ours);
    if (ours && sched_setaffinity(0, binding->cpus_size, binding->cpus)) {
        rc_fail(&result->why, "it cannot be %s: %s", binding->text, strerror(errno));
    } else {
        pid_t pid = rc_spawn(command);
        if (pid < 0)
            blame_program(command->argv[0], errno, true, result);
        else
            result->pid = pid;
    }
    if (restore)
        sched_setaffinity(0, binding->cpus_size, ours);
    free(ours);
}

static void run_program(struct brief *brief, uint32_t local, const struct app *app,
                        const char *directory, const int *given, struct start *result)
{
    int fds[PMI_DESCRIPTOR + 1] = {given[0], given[1], given[2]};
    for (int fd = STDERR_FILENO + 1; fd < PMI_DESCRIPTOR; fd++)
        fds[fd] = RC_NO_FD;
    fds[PMI_DESCRIPTOR] = given[3];

    struct env own = {0};
    char **env = variables_for(brief, local, directory, &own);
    char *program = locate_program(brief, app, env, result);
    const rc_command command = {
        .path = program,
        .argv = app->argv,
        .envp = env,
        .fds = fds,
        .fd_count = PMI_DESCRIPTOR + 1,
        .orphan_signal = SIGKILL,
        .tracer = getppid(), /* the daemon, for `rollcall stacks` */
        .held = brief->plan->origin.debugged && !brief->plan->parent,
    };
    if (program && redirect_output(brief->plan, brief->ranks[local], fds, result))
        spawn_bound(&command, &brief->bindings[local], result);
    free(program);
    free(env);
    env_free(&own);
}

void start_rank(uint32_t local, const int *fds, struct start *result, void *arg)
{
    struct brief *brief = arg;
    const struct plan *plan = brief->plan;
    const struct app *app = &plan->request.apps[plan->map->ranks[brief->ranks[local]].app];
    result->failure = FAILURE_SYSTEM;
    char *directory = starts_on_stage(brief, app) ? rc_format("%s", brief->stage)
                                                  : choose_directory(plan, app, result);
    if (directory && chdir(directory))
        rc_fail(&result->why, "cannot enter the directory %s: %s", directory, strerror(errno));
    else if (directory)
        run_program(brief, local, app, directory, fds, result);
    free(directory);
}
