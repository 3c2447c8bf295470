/* What a starter tells a daemon that has greeted: see NOTE_SETUP, NOTE_HOSTS and NOTE_WELCOME. */
#ifndef LAUNCH_BOOTSTRAP_H
#define LAUNCH_BOOTSTRAP_H

#include "launch/overlay.h"

struct setup {
    uint32_t size;
    rc_config *config;
    char **command;
    char *root_contact;
};

struct welcome {
    uint32_t login_ms;
    const char *starter_contact; /* "" if the root is the starter */
    uint8_t key[KEY_SIZE];
};

struct frame *setup_note(const rc_overlay *overlay);
bool setup_read(rc_reader body, struct setup *setup); /* either way, the caller frees the parts */

void host_pack(rc_buf *buf, rc_id id, const rc_host *host);
rc_id host_unpack(rc_reader *reader, rc_host *host); /* its strings lie in the reader's bytes */

/* The key is sealed if the greeting offered a public key. NULL if that is not one. */
struct frame *welcome_note(const rc_overlay *overlay, rc_id to, const struct greeting *greeting,
                           uint32_t login_ms);
bool welcome_read(rc_reader body, const struct seal *seal, struct welcome *welcome);

#endif
