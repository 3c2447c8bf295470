#include "inquiry.h"

#include "../../job/inspect/stacks.h"
#include "../../job/inspect/traces.h"
#include "../../job/loop.h"
#include "../commands.h"
#include "../drive.h"
#include "ranks.h"
#include "stack_tree.h"
#include "status.h"

#include <stdarg.h>

#define STACKS_MARGIN_MS 5000

struct inquiry {
    struct root *root;
    struct question question; /* with a copy of the ranks */
    struct census *census;

    struct rank_entry *ranks; /* the job's process table, and then only those that are meant */
    size_t count;
    rc_id *daemons; /* for each rank of the job */
    rc_buf traces;
    struct event *deadline; /* while the nodes take backtraces */

    struct reply reply;
    size_t sizes[2];
    FILE *out, *err; /* NULL once the reply is whole */
};

static void finish(struct inquiry *inquiry)
{
    if (!inquiry->out)
        return;
    fclose(inquiry->out);
    fclose(inquiry->err);
    inquiry->out = inquiry->err = NULL;
}

/* Returns false. */
static RC_PRINTF(2) bool complain(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("rollcall: ", inquiry->err);
    vfprintf(inquiry->err, format, args);
    fputc('\n', inquiry->err);
    va_end(args);
    inquiry->reply.status = EXIT_ROLLCALL;
    return false;
}

/* ---- Which job, and which ranks -------------------------------------------------------------- */

static const struct drive *choose_job(struct inquiry *inquiry)
{
    uint32_t wanted = inquiry->question.job, count = 0;
    const struct drive *drive, *found = NULL;
    TAILQ_FOREACH (drive, &inquiry->root->drives, link) {
        if (drive->job && (!wanted || drive->number == wanted)) {
            found = drive;
            count++;
        }
    }
    if (count > 1)
        complain(inquiry,
                 "%u jobs are running. Choose one with --job; `rollcall status` lists them", count);
    else if (!count && wanted)
        complain(inquiry, "job %u is not running", wanted);
    else if (!count)
        complain(inquiry, "no job is running");
    return count == 1 ? found : NULL;
}

static bool choose_ranks(struct inquiry *inquiry, const struct drive *drive)
{
    size_t listed;
    uint32_t size = drive->outcome.size;
    struct rank_entry *ranks = inquiry->ranks = census_ranks(inquiry->census, drive->job, &listed);
    if (!listed || ranks->spawn)
        return complain(inquiry, "the job's ranks have %s", size ? "exited" : "not started yet");
    rc_error error;
    bool *chosen = rc_must(calloc(size, sizeof *chosen));
    bool ok = ranks_parse(inquiry->question.ranks, size, chosen, &error);
    inquiry->daemons = rc_must(calloc(size, sizeof *inquiry->daemons));
    for (uint32_t rank = 0; rank < size; rank++) {
        inquiry->daemons[rank] = ranks[rank].daemon;
        if (chosen[rank])
            ranks[inquiry->count++] = ranks[rank];
    }
    free(chosen);
    return ok || complain(inquiry, "%s", error.text);
}

/* ---- signal ---------------------------------------------------------------------------------- */

/* Returns the chosen ranks in that state, folded, which the caller frees. */
static char *ranks_in(const struct inquiry *inquiry, enum rank_state state, uint32_t *room)
{
    size_t count = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->ranks[i].state == state)
            room[count++] = inquiry->ranks[i].rank;
    return ranks_fold(room, count);
}

static void send_signal(struct inquiry *inquiry, struct job *job)
{
    static const struct {
        enum rank_state state;
        const char *fate;
    } misses[] = {
        {RANK_UNKNOWN, "its daemon does not answer, and will pass it on if it comes back"},
        {RANK_EXITED, "it has exited"},
        {RANK_LOST, "it was lost with its daemon"},
    };
    bool named = *inquiry->question.ranks;
    uint32_t *ranks = rc_must(calloc(inquiry->count + 1, sizeof *ranks));
    for (size_t i = 0; i < inquiry->count; i++)
        ranks[i] = inquiry->ranks[i].rank;
    job_signal(job, named ? ranks : NULL, inquiry->count, inquiry->question.signal);
    for (size_t i = 0; i < (named ? COUNT(misses) : 1); i++) {
        char *list = ranks_in(inquiry, misses[i].state, ranks);
        if (*list)
            complain(inquiry, "the signal has not reached rank %s: %s", list, misses[i].fate);
        free(list);
    }
    free(ranks);
}

/* ---- stacks ---------------------------------------------------------------------------------- */

static void on_stacks(bool ok, rc_bytes traces, void *arg)
{
    struct inquiry *inquiry = arg;
    watch_close(&inquiry->deadline);
    if (ok) {
        traces_merge(&inquiry->traces, traces, NULL);
        if (!stack_tree_print(inquiry->out, rc_buf_bytes(&inquiry->traces), inquiry->root->overlay,
                              inquiry->daemons))
            complain(inquiry, "no backtrace could be taken");
    } else {
        complain(inquiry, "a daemon stopped answering while the stacks were being taken");
    }
    finish(inquiry);
}

static void on_deadline(int fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct inquiry *inquiry = arg;
    post_abandon(inquiry->root->agent->post, inquiry);
}

static void note_the_absent(struct inquiry *inquiry, enum rank_state state, const char *why)
{
    rc_buf ranks = {0};
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->ranks[i].state == state)
            rc_put_u32(&ranks, inquiry->ranks[i].rank);
    if (ranks.size)
        traces_add_all(&inquiry->traces, why, rc_buf_bytes(&ranks));
    rc_buf_free(&ranks);
}

static void ask_for_stacks(struct inquiry *inquiry)
{
    note_the_absent(inquiry, RANK_UNKNOWN, "(its daemon does not answer)\n");
    note_the_absent(inquiry, RANK_STARTING, "(not started yet)\n");
    note_the_absent(inquiry, RANK_EXITED, "(exited)\n");
    note_the_absent(inquiry, RANK_LOST, "(lost with its daemon)\n");
    size_t alive = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->ranks[i].state == RANK_RUNNING || inquiry->ranks[i].state == RANK_STOPPED)
            inquiry->ranks[alive++] = inquiry->ranks[i];
    inquiry->deadline = timer_new(inquiry->root->base, on_deadline, inquiry);
    timer_set(inquiry->deadline, STACKS_PATIENCE_MS + STACKS_MARGIN_MS);
    stacks_ask(inquiry->root->agent, inquiry->ranks, alive, inquiry, on_stacks, inquiry);
}

/* ---- All three ------------------------------------------------------------------------------- */

static void on_census(void *arg)
{
    struct inquiry *inquiry = arg;
    if (inquiry->question.kind == ASK_STATUS) {
        json_t *status = status_json(inquiry->root, inquiry->census);
        json_dumpf(status, inquiry->out, JSON_COMPACT);
        json_decref(status);
        finish(inquiry);
        return;
    }
    const struct drive *drive = choose_job(inquiry);
    bool chosen = drive && choose_ranks(inquiry, drive);
    if (chosen && inquiry->question.kind == ASK_STACKS) {
        ask_for_stacks(inquiry);
        return;
    }
    if (chosen)
        send_signal(inquiry, drive->job);
    finish(inquiry);
}

struct inquiry *inquiry_start(struct root *root, const struct question *question)
{
    struct inquiry *inquiry = rc_must(malloc(sizeof *inquiry));
    *inquiry = (struct inquiry){.root = root, .question = *question};
    inquiry->question.ranks = rc_format("%s", question->ranks);
    inquiry->out = rc_must(open_memstream(&inquiry->reply.out, &inquiry->sizes[0]));
    inquiry->err = rc_must(open_memstream(&inquiry->reply.err, &inquiry->sizes[1]));
    if (root_has_called_roll(root))
        inquiry->census = census_start(root->agent, on_census, inquiry);
    else
        on_census(inquiry); /* with none: there is no job yet, and the roll has all that is known */
    return inquiry;
}

const struct reply *inquiry_reply(const struct inquiry *inquiry)
{
    return inquiry->out ? NULL : &inquiry->reply;
}

void inquiry_free(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    post_abandon(inquiry->root->agent->post, inquiry);
    finish(inquiry);
    census_free(inquiry->census);
    rc_buf_free(&inquiry->traces);
    free(inquiry->reply.out);
    free(inquiry->reply.err);
    free(inquiry->ranks);
    free(inquiry->daemons);
    free((char *)inquiry->question.ranks);
    free(inquiry);
}
