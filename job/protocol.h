/* What the root and the nodes say to each other about a job.
 *
 * A job is one or more worlds: the ranks of its command line, and those of each MPI_Comm_spawn.
 * A world's id is unique in the overlay. It names the world's group and gives it its tags. */
#ifndef JOB_PROTOCOL_H
#define JOB_PROTOCOL_H

#include <rollcall.h>

#define NO_RANK UINT32_MAX
#define ALL_RANKS (UINT32_MAX - 1)
#define WAIT_FOR_EVER UINT32_MAX

enum {
    TAG_ORDERS = 1,
    TAG_ANSWERS,
    TAG_CHECK, /* not a job's: see cli/check/reach.c */
    TAG_FIRST_WORLD = 16
};

enum lane {
    LANE_STDOUT,
    LANE_STDERR,
    LANE_STDIN,
    LANE_NEWS,
    LANE_COUNT
};
#define OUTPUT_LANES 2

static inline rc_tag world_tag(uint32_t world, enum lane lane)
{
    return TAG_FIRST_WORLD + world * LANE_COUNT + lane;
}

/* To a node, on TAG_ORDERS: the kind, the world's id, and then what is listed. */
enum order {
    ORDER_SURVEY, /* a question for place_answer() */
    ORDER_START,  /* a plan */
    ORDER_SIGNAL, /* the signal, and then ranks or ALL_RANKS */
    ORDER_END,    /* milliseconds from TERM to KILL */
    ORDER_FETCH,  /* a ticket, and the rank whose PMIx data another node wants */

    /* With a preload's id in place of a world's. */
    ORDER_STAGE, /* the job's nonce, whether there are programs, and whether there are files */
    ORDER_PIECE, /* records: see stage/records.h */
    ORDER_UNSTAGE,

    /* These belong to no world, and have an id of their own. See inspect/. */
    ORDER_CENSUS,
    ORDER_STACKS, /* a ticket, a world, and a counted list of daemon and rank */
    ORDER_CLEAN,  /* whether the root's host is meant too */
};

/* To the root, on a world's LANE_NEWS: the kind, and then what is listed. */
enum news {
    NEWS_SURVEY,       /* the answer */
    NEWS_STARTED,      /* only from a node that reads stdin, or that runs spawned ranks */
    NEWS_INPUT_CLOSED, /* no rank here reads stdin any more */
    NEWS_FAILURE,      /* a failure */
    NEWS_ATTENDANCE,   /* an attendance */
    NEWS_NOTICE,       /* a topic, and a text to show once for that topic */
    NEWS_DONE,         /* an attendance, and a bit for each output lane that is to be ended */
    NEWS_PUBLISH,      /* a ticket, a name, a value, and whether the first look-up removes it */
    NEWS_LOOKUP,       /* a ticket, a name, and milliseconds to wait for it */
    NEWS_UNPUBLISH,    /* a ticket and a name */
    NEWS_MEETING,      /* a ticket, its members, and this node's data */
    NEWS_DESCRIBE,     /* a ticket, and a world whose plan is wanted */
    NEWS_SPAWN,        /* a ticket, the rank, apps, a host or "" for each, and an inheritance */
    NEWS_RECEIPT,      /* for a lap of preloaded pieces */
};

static inline rc_buf order_new(enum order kind, uint32_t world)
{
    rc_buf order = {0};
    rc_put_u8(&order, (uint8_t)kind);
    rc_put_u32(&order, world);
    return order;
}

static inline rc_buf news_new(enum news kind)
{
    rc_buf news = {0};
    rc_put_u8(&news, (uint8_t)kind);
    return news;
}

#endif
