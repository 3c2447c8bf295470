#include "backtrace.h"

#include "../environment.h"
#include "../failure.h"
#include "../keeper/family.h"
#include "../keeper/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define MAX_FRAMES 200
#define READ_SIZE 65536
#define MAX_OUTPUT ((size_t)4 << 20)

struct backtrace {
    pid_t debugger;     /* or 0 */
    struct event *pipe; /* or, if it did not start, a timer */
    rc_buf output;
    backtrace_fn *done;
    void *arg;
};

/* ---- Reading what a debugger printed --------------------------------------------------------- */

struct frame {
    const char *function, *place; /* the latter may be NULL */
};

/* Makes "solve.c:12" of "/src/solve.c:12" and of "/src/solve.c:12:5". */
static const char *short_place(char *place)
{
    char *name = strrchr(place, '/') ? strrchr(place, '/') + 1 : place;
    char *line = strchr(name, ':');
    if (line)
        *strchrnul(line + 1, ':') = '\0';
    return name;
}

/* From gdb, "#1  0x5555 in solve (...) at solve.c:12", or with "from LIBRARY" or nothing at its
 * end. From eu-stack, "#1  0x5555 solve", and the place on the next line. */
static struct frame parse_frame(char *line, bool from_gdb)
{
    struct frame frame = {0};
    line += strspn(line, "#0123456789");
    line += strspn(line, " ");
    if (!strncmp(line, "0x", 2))
        line += strcspn(line, " ");
    line += strspn(line, " ");
    line += strncmp(line, "in ", 3) ? 0 : 3;
    char *arguments = strstr(line, " (...)") ? strstr(line, " (...)") : strstr(line, " ()");
    if (from_gdb && arguments) {
        char *place = strstr(arguments, ") at ");
        frame.place = place ? short_place(place + strlen(") at ")) : NULL;
        *arguments = '\0';
    }
    *strchrnul(line, '@') = '\0'; /* a symbol's version */
    frame.function = *line ? line : "??";
    return frame;
}

static char *join_frames(const struct frame *frames, size_t count)
{
    char *text;
    size_t size;
    FILE *to = rc_must(open_memstream(&text, &size));
    for (size_t i = 0; i < count; i++)
        if (!strcmp(frames[i].function, "main"))
            count = i + 1;
    while (count--)
        fprintf(to, "%s%s%s\n", frames[count].function, frames[count].place ? " at " : "",
                frames[count].place ? frames[count].place : "");
    fclose(to);
    return text;
}

static char *parse_output(char *output)
{
    struct frame frames[MAX_FRAMES];
    size_t count = 0;
    const char *complaint = "the debugger printed nothing";
    bool from_gdb = !strstr(output, "TID ");
    for (char *line; (line = strsep(&output, "\n")) && count < MAX_FRAMES;) {
        if (*line == '#')
            frames[count++] = parse_frame(line, from_gdb);
        else if (!from_gdb && count && !strncmp(line, "    ", 4))
            frames[count - 1].place = short_place(line + 4);
        else if (strstr(line, ": ") && !strstr(line, "any frames")) /* eu-stack's last word */
            complaint = strrchr(line, ':') + strspn(strrchr(line, ':'), ": ");
    }
    return count ? join_frames(frames, count) : rc_format("(no backtrace: %s)\n", complaint);
}

static void on_output(int fd, short what, void *arg)
{
    (void)what;
    struct backtrace *backtrace = arg;
    rc_buf *output = &backtrace->output;
    ssize_t size = fd < 0 ? 0 : read(fd, rc_buf_room(output, READ_SIZE), READ_SIZE);
    output->size += size > 0 ? (size_t)size : 0;
    if (size > 0 && output->size < MAX_OUTPUT)
        return;
    watch_close(&backtrace->pipe);
    rc_put_u8(output, 0);
    char *frames = parse_output((char *)output->data);
    backtrace->done(frames, backtrace->arg);
    free(frames);
}

/* ---- Running one ----------------------------------------------------------------------------- */

static bool is_wrapper(pid_t pid)
{
    static const char *const wrappers[] = {"sh",  "bash", "dash", "ksh",    "zsh",
                                           "csh", "tcsh", "time", "timeout"};
    char *path = procfs_executable(pid);
    bool found = false;
    for (size_t i = 0; i < COUNT(wrappers); i++)
        found |= !strcmp(basename(path), wrappers[i]);
    free(path);
    return found;
}

/* Nobody wants the stack of a script that only waits for the program. */
static pid_t look_through_wrappers(pid_t pid)
{
    struct pids children = {0};
    if (is_wrapper(pid))
        family_children(pid, &children);
    pid = children.count == 1 ? look_through_wrappers(children.list[0]) : pid;
    free(children.list);
    return pid;
}

/* eu-stack takes a tenth of gdb's time. */
static char *find_debugger(const char *search)
{
    char *program = search ? rc_find_program("eu-stack", search) : NULL;
    return program || !search ? program : rc_find_program("gdb", search);
}

static pid_t run_debugger(char *program, pid_t target, int output)
{
    char pid[16], frames[16], trace[32];
    snprintf(pid, sizeof pid, "%d", target);
    snprintf(frames, sizeof frames, "%d", MAX_FRAMES);
    snprintf(trace, sizeof trace, "backtrace %d", MAX_FRAMES);
    char *eu_stack[] = {program, "-1", "-i", "-s", "-n", frames, "-p", pid, NULL};
    char *gdb[] = {program, "-nx", "-batch", "-iex", "set print frame-arguments presence",
                   "-p",    pid,   "-ex",    trace,  NULL};
    /* Neither may go to the network for symbols. */
    char *const ours[] = {"LC_ALL=C", "DEBUGINFOD_URLS=", NULL};
    char **env = env_merge((char *const *const[]){environ, ours}, 2);
    pid_t debugger = rc_spawn(&(rc_command){
        .path = program,
        .argv = strcmp(basename(program), "gdb") ? eu_stack : gdb,
        .envp = env,
        .fds = (int[]){-1, output, output},
        .fd_count = 3,
        .orphan_signal = SIGKILL,
    });
    free(env);
    return debugger;
}

static void fail_to_start(struct backtrace *backtrace, struct event_base *base, const char *why)
{
    char *line = rc_format("rollcall: %s", why);
    rc_put_raw(&backtrace->output, line, strlen(line));
    free(line);
    watch_close(&backtrace->pipe);
    backtrace->pipe = timer_new(base, on_output, backtrace);
    timer_set(backtrace->pipe, 0);
}

struct backtrace *backtrace_start(struct event_base *base, pid_t pid, const char *path,
                                  backtrace_fn *done, void *arg)
{
    struct backtrace *backtrace = rc_must(malloc(sizeof *backtrace));
    *backtrace = (struct backtrace){.done = done, .arg = arg};
    char *program = find_debugger(path);
    program = program ? program : find_debugger(getenv("PATH"));
    int ends[2];
    if (program && !pipe2(ends, O_CLOEXEC)) {
        backtrace->pipe = watch_new(base, ends[0], on_output, backtrace);
        backtrace->debugger = run_debugger(program, look_through_wrappers(pid), ends[1]);
        close(ends[1]);
    }
    if (backtrace->debugger <= 0)
        fail_to_start(backtrace, base,
                      program ? describe_errno(errno) : "neither eu-stack nor gdb is in PATH");
    free(program);
    return backtrace;
}

void backtrace_free(struct backtrace *backtrace)
{
    if (!backtrace)
        return;
    if (backtrace->debugger > 0 && !waitpid(backtrace->debugger, NULL, WNOHANG)) {
        killpg(backtrace->debugger, SIGKILL);
        waitpid(backtrace->debugger, NULL, 0);
    }
    watch_close(&backtrace->pipe);
    rc_buf_free(&backtrace->output);
    free(backtrace);
}
