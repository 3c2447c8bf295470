/* What a command and an overlay's root say to each other. A message is its kind, and then what is
 * listed. The root speaks first, so nothing is asked of one that is stopped, and the command hangs
 * up first. */
#ifndef CLI_LIVE_TALK_H
#define CLI_LIVE_TALK_H

#include <rollcall.h>

enum talk {
    /* From the root. */
    TELL_HELLO,  /* its release, its standing, and if it is kept its living nodes */
    TELL_REPORT, /* for --report, as JSON */
    TELL_ROSTER, /* for a debugger: see job/root/roster.h */
    TELL_REPLY,  /* an exit status, and text for stdout and for stderr */

    /* A command says one of these. The first three have a job or 0, ranks or "", and a signal. */
    ASK_STATUS,
    ASK_SIGNAL,
    ASK_STACKS,
    ASK_DOWN, /* the reply comes when the overlay is gone */
    ASK_RUN,  /* whether it wants a report, and a petition. Its stdio comes with it */

    /* After ASK_RUN. */
    ASK_FORWARD,   /* a signal */
    ASK_INTERRUPT, /* a signal, and whether it is the second */
};

enum standing {
    STANDING_PRIVATE, /* it is not kept, and takes no jobs */
    STANDING_STARTING,
    STANDING_OPEN,
    STANDING_GOING_DOWN,
};

static inline rc_buf talk_new(enum talk kind)
{
    rc_buf message = {0};
    rc_put_u8(&message, (uint8_t)kind);
    return message;
}

#endif
