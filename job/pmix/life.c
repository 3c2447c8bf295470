/* What a PMIx client says about itself: that it joins, finalizes or aborts, and its messages. */
#include "server.h"

#include "../loop.h"
#include "../node/news.h"

#define MAX_MESSAGE (64 << 10)
#define MAX_TOPIC 200

static void run_connected(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank) {
        rank_joined(rank);
        rank_came_to_meeting(rank);
    }
    upcall_finish(call, PMIX_SUCCESS);
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *arg)
{
    (void)object;
    struct upcall *call = upcall_new(run_connected, proc, arg);
    call->done.op = done;
    return upcall_post(call);
}

static void run_finalized(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    if (rank)
        rank_finalized(rank);
    upcall_finish(call, PMIX_SUCCESS);
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *arg)
{
    (void)object;
    struct upcall *call = upcall_new(run_finalized, proc, arg);
    call->done.op = done;
    return upcall_post(call);
}

static void run_abort(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    rc_reader reader = rc_read(rc_buf_bytes(&call->body));
    if (rank)
        rank_aborted(rank, (int)call->number, rc_get_string(&reader));
    upcall_finish(call, PMIX_SUCCESS);
}

/* An abort ends the whole job, whichever ranks it names. */
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char *why,
                              pmix_proc_t *procs, size_t count, pmix_op_cbfunc_t done, void *arg)
{
    (void)object, (void)procs, (void)count;
    struct upcall *call = upcall_new(run_abort, proc, arg);
    call->done.op = done;
    call->number = (uint32_t)code;
    bool is_worth_showing = why && strcmp(why, "N/A") != 0 && strlen(why) < MAX_MESSAGE;
    rc_put_string(&call->body, is_worth_showing ? why : NULL);
    return upcall_post(call);
}

/* ---- Help and log messages ------------------------------------------------------------------- */

static void run_log(struct upcall *call)
{
    struct rank *rank = upcall_rank(call);
    for (rc_reader reader = rc_read(rc_buf_bytes(&call->body)); rank && reader.left;) {
        const char *topic = rc_get_string(&reader);
        tell_notice(rank->crew, topic, rc_get_string(&reader));
    }
    upcall_finish(call, call->body.size ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED);
}

/* Help has a file and a topic, and names the host in its text. Other text is its own topic. */
static void add_message(rc_buf *body, const char *file, const char *topic, const char *text)
{
    int length = (int)strnlen(text, MAX_MESSAGE);
    char *lines = rc_format("%.*s%s", length, text, length && text[length - 1] == '\n' ? "" : "\n");
    char *name = file && topic ? rc_format("%.*s / %.*s", MAX_TOPIC, file, MAX_TOPIC, topic) : NULL;
    rc_put_string(body, name ? name : lines);
    rc_put_string(body, lines);
    free(name);
    free(lines);
}

/* Open MPI 4 packs a file, a topic and a text as we pack strings. What lies between them depends on
 * how it was built, and is passed over. */
static void add_packed_help(rc_buf *body, pmix_byte_object_t packed)
{
    const char *strings[3];
    size_t count = 0;
    rc_reader reader = rc_read((rc_bytes){(const uint8_t *)packed.bytes, packed.size});
    while (reader.left && count < COUNT(strings)) {
        rc_reader attempt = reader;
        strings[count] = rc_get_string(&attempt);
        if (*strings[count]) {
            count++;
            reader = attempt;
        } else {
            rc_get_u8(&reader);
        }
    }
    if (count == COUNT(strings))
        add_message(body, strings[0], strings[1], strings[2]);
}

static void on_log(const pmix_proc_t *proc, const pmix_info_t *data, size_t count,
                   const pmix_info_t *directives, size_t directive_count, pmix_op_cbfunc_t done,
                   void *arg)
{
    struct upcall *call = upcall_new(run_log, proc, arg);
    call->done.op = done;
    const char *file = info_string(directives, directive_count, PMIX_LOG_KEY);
    const char *topic = info_string(directives, directive_count, PMIX_LOG_VAL);
    for (size_t i = 0; i < count; i++) {
        const char *text = info_string(&data[i], 1, PMIX_LOG_STDERR);
        if (text || (text = info_string(&data[i], 1, PMIX_LOG_STDOUT)))
            add_message(&call->body, file, topic, text);
        else if (!strcmp(data[i].key, PMIX_LOG_MSG) && data[i].value.type == PMIX_BYTE_OBJECT)
            add_packed_help(&call->body, data[i].value.data.bo);
    }
    upcall_post(call);
}

/* libpmix would drop a node's repeats before we could count them, and report them only if the job
 * lasts 5 s longer. This takes the place of its check, and finds none. */
pmix_status_t pmix_help_check_dups(const char *file, const char *topic);
pmix_status_t pmix_help_check_dups(const char *file, const char *topic)
{
    (void)file, (void)topic;
    return PMIX_ERR_NOT_FOUND;
}

/* libpmix itself keeps the list of files to remove for a client, but only if this call exists. */
static pmix_status_t on_job_control(const pmix_proc_t *proc, const pmix_proc_t *targets,
                                    size_t count, const pmix_info_t *directives,
                                    size_t directive_count, pmix_info_cbfunc_t done, void *arg)
{
    (void)proc, (void)targets, (void)count, (void)directives, (void)directive_count;
    (void)done, (void)arg;
    return PMIX_ERR_NOT_SUPPORTED;
}

void serve_life(pmix_server_module_t *module)
{
    module->client_connected = on_connected;
    module->client_finalized = on_finalized;
    module->abort = on_abort;
    module->log = on_log;
    module->job_control = on_job_control;
}
