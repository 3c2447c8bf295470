/* Carries upcalls from libpmix's thread to the loop. */
#include "server.h"

#include <pthread.h>
#include <sys/eventfd.h>

/* A process has one libpmix, whose calls bring no context of ours. It is never finalized, since
 * that can hang, so this must also last to the end. */
static struct {
    pthread_mutex_t lock;
    STAILQ_HEAD(, upcall) calls;
    int bell;
} mailbox = {PTHREAD_MUTEX_INITIALIZER, STAILQ_HEAD_INITIALIZER(mailbox.calls), -1};

int mailbox_open(void)
{
    mailbox.bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return mailbox.bell;
}

void mailbox_close(void)
{
    pthread_mutex_lock(&mailbox.lock);
    mailbox.bell = -1;
    pthread_mutex_unlock(&mailbox.lock);
}

pmix_status_t upcall_post(struct upcall *call)
{
    pthread_mutex_lock(&mailbox.lock);
    STAILQ_INSERT_TAIL(&mailbox.calls, call, link);
    if (mailbox.bell >= 0)
        eventfd_write(mailbox.bell, 1);
    pthread_mutex_unlock(&mailbox.lock);
    return PMIX_SUCCESS;
}

struct upcall *mailbox_take(void)
{
    pthread_mutex_lock(&mailbox.lock);
    struct upcall *call = STAILQ_FIRST(&mailbox.calls);
    if (call)
        STAILQ_REMOVE_HEAD(&mailbox.calls, link);
    else
        eventfd_read(mailbox.bell, &(eventfd_t){0});
    pthread_mutex_unlock(&mailbox.lock);
    return call;
}

struct upcall *upcall_new(void (*run)(struct upcall *call), const pmix_proc_t *proc, void *done_arg)
{
    struct upcall *call = rc_must(malloc(sizeof *call));
    *call = (struct upcall){.run = run, .done_arg = done_arg};
    if (proc) {
        call->world = world_from_name(proc->nspace, &call->nonce);
        call->rank = proc->rank;
    }
    return call;
}

void upcall_free(struct upcall *call)
{
    rc_buf_free(&call->head);
    rc_buf_free(&call->body);
    spawn_free(&call->spawn);
    free(call);
}

void upcall_finish(struct upcall *call, pmix_status_t status)
{
    if (call->done.op)
        call->done.op(status, call->done_arg);
    upcall_free(call);
}

struct rank *upcall_rank(const struct upcall *call)
{
    struct crew *crew = agent_find(call->server->agent, call->world);
    return crew ? crew_find(crew, call->rank) : NULL;
}
