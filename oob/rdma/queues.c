#include "oob/rdma/queues.h"

#include <event2/util.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define LARGEST_REGION ((size_t)512 << 10)
#define SHARES 64 /* a connection takes one of what is left, so there is room for many more */
#define SMALLEST_SLOT 256

static size_t fair_size(const struct rdma *rdma)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    rlim_t left = limit.rlim_cur - MIN(limit.rlim_cur, rdma->pinned);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return MAX(page, MIN(left / SHARES, LARGEST_REGION) / page * page);
}

static bool pin(struct queues *queues, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    /* Before Linux 5.9, a fork could leave the device with the child's copy. */
    madvise(memory, size, MADV_DONTFORK);
    queues->region =
        queues->rdma->verbs.ibv_reg_mr(queues->id->pd, memory, size, IBV_ACCESS_LOCAL_WRITE);
    if (queues->region)
        queues->rdma->pinned += size;
    else
        munmap(memory, size);
    return queues->region;
}

/* Half is for each direction. */
static bool divide_region(struct queues *queues)
{
    struct ibv_device_attr device = verbs_describe_device(&queues->rdma->verbs, queues->id->verbs);
    uint32_t half = (uint32_t)queues->region->length / 2;
    uint32_t allowed = (uint32_t)MIN(device.max_qp_wr, device.max_cqe / 2);
    queues->depth = MIN(MIN(MAX_DEPTH, half / SMALLEST_SLOT), allowed);
    if (queues->depth < MIN_DEPTH) {
        errno = EOPNOTSUPP;
        return false;
    }
    queues->slots = queues->region->addr;
    queues->slot_size = half / queues->depth;
    queues->headers = queues->slots + half;
    queues->ring = queues->headers + MAX_DEPTH;
    queues->ring_size = half - MAX_DEPTH;
    return true;
}

static bool make_queues(struct queues *queues)
{
    const struct verbs *verbs = &queues->rdma->verbs;
    queues->channel = verbs->ibv_create_comp_channel(queues->id->verbs);
    if (!queues->channel || evutil_make_socket_nonblocking(queues->channel->fd))
        return false;
    queues->completions =
        verbs->ibv_create_cq(queues->id->verbs, 2 * (int)queues->depth, NULL, queues->channel, 0);
    if (!queues->completions)
        return false;
    struct ibv_qp_init_attr pair = {.send_cq = queues->completions,
                                    .recv_cq = queues->completions,
                                    .cap = {.max_send_wr = queues->depth,
                                            .max_recv_wr = queues->depth,
                                            .max_send_sge = 2,
                                            .max_recv_sge = 1},
                                    .qp_type = IBV_QPT_RC,
                                    .sq_sig_all = true};
    return !verbs->rdma_create_qp(queues->id, NULL, &pair);
}

bool queues_open(struct queues *queues, struct rdma *rdma, struct rdma_cm_id *id)
{
    *queues = (struct queues){.rdma = rdma, .id = id};
    /* The program may have locked memory of its own. */
    if ((pin(queues, fair_size(rdma)) || pin(queues, (size_t)sysconf(_SC_PAGESIZE))) &&
        divide_region(queues) && make_queues(queues))
        return true;
    if (errno == EPERM) /* the kernel's word for a limit of 0 */
        errno = ENOMEM;
    return false;
}

void queues_clear(struct queues *queues)
{
    int saved = errno;
    if (queues->id && queues->id->qp)
        queues->rdma->verbs.rdma_destroy_qp(queues->id);
    if (queues->completions)
        queues->rdma->verbs.ibv_destroy_cq(queues->completions);
    if (queues->channel)
        queues->rdma->verbs.ibv_destroy_comp_channel(queues->channel);
    if (queues->region) {
        struct ibv_mr region = *queues->region;
        queues->rdma->verbs.ibv_dereg_mr(queues->region);
        munmap(region.addr, region.length);
        queues->rdma->pinned -= region.length;
    }
    *queues = (struct queues){0};
    errno = saved;
}
