/* What the files of rml/ share. Nothing outside includes this. */
#ifndef RML_STATE_H
#define RML_STATE_H

#include "rml/rml.h"
#include "wire/basics.h"

/* In heartbeat periods without a frame. */
#define DOUBT_PERIODS 2  /* the link is in doubt, and other addresses are tried */
#define SILENT_PERIODS 4 /* the daemon is named */

/* A daemon that this one has a link with, or wants one. */
struct neighbour {
    rc_id id;
    bool linked, seeking;
    bool doubted; /* another link has been sought since this one was made */
    bool heard;   /* since the last tick */
    uint32_t quiet_ms;
    uint32_t told; /* how much of the log of changes, on this link */

    /* Signs that its process is gone. */
    bool was_linked, hung_up, refused, channel_ended;
    uint32_t absent_ms;

    /* For a child that this daemon answers for. */
    bool watched;
    enum finding reported;

    /* For an orphan, until its first link. */
    bool may_refuse;        /* it has no reason to dial us, and may be behind a firewall */
    uint32_t head_start_ms; /* how long before its adoption it had reason to turn to the root */
};

struct report {
    rc_id daemon;
    enum finding finding;
    uint32_t quiet_ms;
};

struct uplink {
    rc_id parent; /* whom it is linked to or seeks; RC_NOBODY until introduced */
    bool was_linked;
    uint32_t apart_ms;  /* without a working link */
    uint32_t unheld_ms; /* without a parent that leads to the root */
    uint32_t adrift_ms; /* without that, and without an answer from the root itself */
    bool parent_adrift;
    bool root_offered;
    uint32_t offered_ms;
};

struct rml {
    struct rml_options options;
    const struct rml_host *host;
    void *arg;
    rc_id self;
    struct routes routes;
    uint32_t epoch; /* that has been acted on */
    bool ended;
    uint32_t period_ms, since_beat_ms;

    struct table neighbours;
    size_t sought; /* how many of them */
    struct uplink uplink;
    struct queue to_self; /* frames */

    struct table suspects; /* judge.c */
    struct queue losses;   /* reports, until they are announced */
    bool has_to_judge, judging, heard_again;

    struct table correspondents; /* post.c */
    bool refused_a_send;
    struct table outlets, inlets; /* stream.c */
};

/* neighbours.c */
struct neighbour *neighbour_find(const struct rml *rml, rc_id id);
struct neighbour *neighbour_get(struct rml *rml, rc_id id); /* adds it if need be */
void neighbour_forget(struct rml *rml, rc_id id);
void neighbour_seek(struct rml *rml, struct neighbour *neighbour, bool wanted);
void neighbour_tell(struct rml *rml, rc_id id, enum frame_type type, const rc_buf *body);
bool neighbour_is_out_of_reach(const struct rml *rml, const struct neighbour *neighbour);
bool neighbour_is_gone(const struct neighbour *neighbour);
bool neighbour_is_silent(const struct rml *rml, const struct neighbour *neighbour);
void neighbours_beat(struct rml *rml);
void neighbours_tick(struct rml *rml, uint32_t interval_ms);

/* uplink.c */
void uplink_follow(struct rml *rml, rc_id parent);
void uplink_linked(struct rml *rml, rc_id parent);
void uplink_beat(struct rml *rml, bool parent_adrift);
void uplink_tick(struct rml *rml, uint32_t interval_ms);

/* watch.c */
void watch_linked(struct rml *rml, struct neighbour *child);
void watch_adopt(struct rml *rml, rc_id orphan, enum finding parent_fate, uint32_t head_start_ms);
void watch_rerouted(struct rml *rml);
void watch_tick(struct rml *rml);

/* membership.c */
void membership_report(struct rml *rml, struct report report);
void membership_find_heirs(struct rml *rml, struct report loss);
void membership_message(struct rml *rml, const rc_message *message);
void membership_share(struct rml *rml, struct neighbour *child);
void membership_replay(struct rml *rml, rc_reader changes);
void membership_act(struct rml *rml); /* on the changes that are new */

/* judge.c, at the root */
void judge_hear(struct rml *rml, rc_id witness, struct report report);
void judge_soon(struct rml *rml);
void judge_tick(struct rml *rml, uint32_t interval_ms);

/* post.c */
void post_receive(struct rml *rml, const struct frame *frame);
void post_poll(struct rml *rml); /* frames may have been dropped just now */
void post_tick(struct rml *rml, uint32_t interval_ms);
void post_forget(struct rml *rml, rc_id lost);
void post_clear(struct rml *rml);

/* stream.c */
void stream_credit(struct rml *rml, const rc_message *message);
void stream_arrived(struct rml *rml, const rc_message *chunk);
void stream_tick(struct rml *rml, uint32_t interval_ms);
void stream_forget(struct rml *rml, rc_id lost);
void stream_clear(struct rml *rml);

/* rml.c */
void rml_route(struct rml *rml, struct frame *frame); /* once, with no promise */
void rml_dispatch(struct rml *rml, enum service service, const rc_message *message);
rc_status rml_can_reach(const struct rml *rml, rc_id to);
rc_status rml_refuse(struct rml *rml); /* returns RC_FULL */
void rml_made_room(struct rml *rml);

#endif
