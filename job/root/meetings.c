#include "meetings.h"

#include <stdlib.h>
#include <string.h>

struct meeting {
    LIST_ENTRY(meeting) link;
    rc_buf members;    /* a world and a rank, or ALL_RANKS, for each */
    uint32_t *tickets; /* for each node; 0 until it comes */
    uint32_t missing;
    rc_buf gathered;
};

/* Counts the nodes that have yet to come. Returns false if one of them never will. */
static bool count_missing(const struct job *job, struct meeting *meeting)
{
    uint32_t nodes = job->setup.request->node_count;
    bool *counted = rc_must(calloc(nodes, sizeof *counted)), possible = true;
    meeting->missing = 0;
    for (rc_reader reader = rc_read(rc_buf_bytes(&meeting->members)); possible && reader.left;) {
        const struct world *world = job_find_world(job, rc_get_u32(&reader));
        uint32_t rank = rc_get_u32(&reader);
        possible = world && (rank == ALL_RANKS || rank < world->map->size);
        uint32_t node = possible && rank != ALL_RANKS ? world->map->ranks[rank].node : 0;
        for (uint32_t end = rank == ALL_RANKS ? nodes : node + 1; possible && node < end; node++) {
            if (!world->map->local_sizes[node] || meeting->tickets[node])
                continue;
            possible = !world->parts[node].over;
            meeting->missing += !counted[node];
            counted[node] = true;
        }
    }
    free(counted);
    return possible;
}

static void adjourn(struct job *job, struct meeting *meeting, bool ok)
{
    for (uint32_t node = 0; node < job->setup.request->node_count; node++)
        if (meeting->tickets[node])
            post_answer(job->post, job_node(job, node)->daemon, meeting->tickets[node], ok,
                        ok ? rc_buf_bytes(&meeting->gathered) : (rc_bytes){0});
    LIST_REMOVE(meeting, link);
    rc_buf_free(&meeting->members);
    rc_buf_free(&meeting->gathered);
    free(meeting->tickets);
    free(meeting);
}

static struct meeting *find_meeting(const struct job *job, rc_bytes members, uint32_t node)
{
    struct meeting *meeting;
    LIST_FOREACH (meeting, &job->meetings, link)
        if (meeting->members.size == members.size && !meeting->tickets[node] &&
            !memcmp(meeting->members.data, members.data, members.size))
            break;
    return meeting;
}

void meetings_join(struct job *job, rc_id from, rc_reader *question)
{
    uint32_t node = job->node_of[from], ticket = rc_get_u32(question);
    rc_bytes members = rc_get_bytes(question);
    struct meeting *meeting = find_meeting(job, members, node);
    bool first = !meeting;
    if (first) {
        meeting = rc_must(calloc(1, sizeof *meeting));
        meeting->tickets = rc_must(calloc(job->setup.request->node_count, sizeof ticket));
        rc_put_raw(&meeting->members, members.data, members.size);
        LIST_INSERT_HEAD(&job->meetings, meeting, link);
    }
    meeting->tickets[node] = ticket;
    rc_put_u32(&meeting->gathered, from);
    rc_put_bytes(&meeting->gathered, rc_get_bytes(question));
    if (!first)
        meeting->missing--;
    if (first && !count_missing(job, meeting))
        adjourn(job, meeting, false);
    else if (!meeting->missing)
        adjourn(job, meeting, true);
}

void meetings_review(struct job *job)
{
    for (struct meeting *meeting = LIST_FIRST(&job->meetings), *next; meeting; meeting = next) {
        next = LIST_NEXT(meeting, link);
        if (!count_missing(job, meeting))
            adjourn(job, meeting, false);
    }
}
