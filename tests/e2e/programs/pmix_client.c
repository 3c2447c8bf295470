/* Calls libpmix directly, for what MPI programs reach only by chance. The argument chooses how. */
#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pmix_proc_t me;

static void must(pmix_status_t status, const char *what)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return;
    printf("%s: %s\n", what, PMIx_Error_string(status));
    exit(99);
}

static pmix_proc_t peer(pmix_rank_t rank)
{
    pmix_proc_t proc = me;
    proc.rank = rank;
    return proc;
}

static uint32_t get(pmix_rank_t rank, const char *key)
{
    pmix_proc_t proc = peer(rank);
    pmix_value_t *value;
    must(PMIx_Get(&proc, key, NULL, 0, &value), key);
    return value->data.uint32;
}

static void put(const char *key, uint32_t number)
{
    pmix_value_t value = {.type = PMIX_UINT32, .data.uint32 = number};
    must(PMIx_Put(PMIX_GLOBAL, key, &value), "put");
    must(PMIx_Commit(), "commit");
}

static void say(const char *text)
{
    pmix_info_t info;
    PMIx_Info_load(&info, PMIX_LOG_STDERR, text, PMIX_STRING);
    must(PMIx_Log(&info, 1, NULL, 0), "log");
}

/* Rank 0 fails once the others are there, and they speak when they are told to end. */
static void speak_late(void)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    must(PMIx_Fence(NULL, 0, NULL, 0), "fence");
    if (me.rank == 0)
        exit(3);
    sigwait(&term, &(int){0});
    say("too late");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    if (!strcmp(mode, "late"))
        sigprocmask(SIG_BLOCK, &term, NULL);
    must(PMIx_Init(&me, NULL, 0), "init");
    uint32_t size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);

    if (!strcmp(mode, "modex")) {
        put("square", me.rank * me.rank);
        printf("%u of %u got %u\n", me.rank, size, get((me.rank + 1) % size, "square"));
    } else if (!strcmp(mode, "pairs")) {
        pmix_proc_t pair[] = {me, peer(size - 1 - me.rank)};
        must(PMIx_Fence(pair, 2, NULL, 0), "fence");
        printf("%u of %u met\n", me.rank, size);
    } else if (!strcmp(mode, "log")) {
        say("the same words");
    } else if (!strcmp(mode, "late")) {
        speak_late();
        return 0;
    } else if (!strcmp(mode, "allocate")) {
        pmix_info_t *results;
        size_t count;
        puts(PMIx_Error_string(PMIx_Allocation_request(PMIX_ALLOC_NEW, NULL, 0, &results, &count)));
    } else if (!strcmp(mode, "abort")) {
        must(PMIx_Abort(13, "an intruder was here", NULL, 0), "abort");
        return 0;
    }
    must(PMIx_Fence(NULL, 0, NULL, 0), "fence");
    must(PMIx_Finalize(NULL, 0), "finalize");
    return 0;
}
