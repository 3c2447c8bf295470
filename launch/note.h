/* Notes: the frames that travel on launch channels, between the root and a daemon, through the
 * daemons that started it. The first byte of the body is the kind. */
#ifndef LAUNCH_NOTE_H
#define LAUNCH_NOTE_H

#include "wire/frame.h"

enum note_kind {
    /* the bootstrap, from a starter, in this order */
    NOTE_SETUP,   /* size, settings, the daemon's command, the root's contact */
    NOTE_HOSTS,   /* (id, name, user, port) for those to start below; any number of these */
    NOTE_WELCOME, /* login time, the starter's contact, its public key, the overlay's key */

    /* from the root */
    NOTE_INTRODUCE, /* id, contact: a parent or a child to dial */
    NOTE_PING,
    NOTE_END, /* reason; passed on by each starter */

    /* to the root, about a daemon that the sender started or is the parent of */
    NOTE_GREETED,     /* id, pid, login time */
    NOTE_GAVE_UP,     /* id: the root is to log in instead */
    NOTE_LOGIN_ENDED, /* id, wait status, words */
    NOTE_LINKED,      /* id, whether the parent dialled */
    NOTE_REFUSED,     /* id: see inquest.c */

    /* to the root, about the sender */
    NOTE_JOINED,   /* contact, whether --if-exclude matched */
    NOTE_UNFIT,    /* cause, words: it cannot listen */
    NOTE_ATTEMPTS, /* peer, attempts */
    NOTE_ALIVE,    /* whether it has a link */

    NOTE_TUNNEL, /* either way: bytes */
};

struct note {
    enum note_kind kind;
    rc_id from, to;
    rc_reader body;
};

struct frame *note_new(enum note_kind kind, rc_id from, rc_id to, rc_bytes body);
bool note_open(const struct frame *frame, struct note *note);

#endif
