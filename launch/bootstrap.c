#include "launch/bootstrap.h"

static struct frame *finish(enum note_kind kind, const rc_overlay *overlay, rc_id to, rc_buf *body)
{
    struct frame *note = note_new(kind, overlay->self, to, rc_buf_bytes(body));
    OPENSSL_cleanse(body->data, body->size);
    rc_buf_free(body);
    return note;
}

struct frame *setup_note(const rc_overlay *overlay)
{
    rc_buf body = {0};
    rc_put_u32(&body, overlay->size);
    config_pack(overlay->config, &body);
    rc_put_strings(&body, overlay->command);
    rc_put_string(&body, overlay->self == RC_ROOT ? oob_contact(overlay->oob)
                                                  : oob_contact_of(overlay->oob, RC_ROOT));
    return finish(NOTE_SETUP, overlay, RC_NOBODY, &body);
}

bool setup_read(rc_reader body, struct setup *setup)
{
    setup->size = rc_get_u32(&body);
    setup->config = config_unpack(&body);
    setup->command = rc_get_strings(&body);
    setup->root_contact = rc_must(strdup(rc_get_string(&body)));
    return !body.failed && setup->config && setup->command[0] && setup->size <= RC_MAX_DAEMONS;
}

void host_pack(rc_buf *buf, rc_id id, const rc_host *host)
{
    rc_put_u32(buf, id);
    rc_put_string(buf, host->name);
    rc_put_string(buf, host->user);
    rc_put_u32(buf, host->port);
}

rc_id host_unpack(rc_reader *reader, rc_host *host)
{
    rc_id id = rc_get_u32(reader);
    *host = (rc_host){.name = rc_get_string(reader)};
    host->user = rc_get_optional(reader);
    host->port = (uint16_t)rc_get_u32(reader);
    return id;
}

struct frame *welcome_note(const rc_overlay *overlay, rc_id to, const struct greeting *greeting,
                           uint32_t login_ms)
{
    uint8_t key[KEY_SIZE];
    uint8_t ours[SEAL_PUBLIC_SIZE];
    memcpy(key, tls_key(overlay->tls), KEY_SIZE);
    if (greeting->has_public_key) {
        struct seal *seal = seal_new(ours);
        bool sealed = seal_apply(seal, (rc_bytes){greeting->public_key, SEAL_PUBLIC_SIZE}, key);
        seal_free(seal);
        if (!sealed)
            return NULL;
    }
    rc_buf body = {0};
    rc_put_u32(&body, login_ms);
    rc_put_string(&body, overlay->self == RC_ROOT ? "" : oob_contact(overlay->oob));
    rc_put_bytes(&body, (rc_bytes){ours, greeting->has_public_key ? sizeof ours : 0});
    rc_put_raw(&body, key, sizeof key);
    OPENSSL_cleanse(key, sizeof key);
    return finish(NOTE_WELCOME, overlay, to, &body);
}

bool welcome_read(rc_reader body, const struct seal *seal, struct welcome *welcome)
{
    welcome->login_ms = rc_get_u32(&body);
    welcome->starter_contact = rc_get_string(&body);
    rc_bytes theirs = rc_get_bytes(&body);
    rc_bytes key = rc_get_raw(&body, KEY_SIZE);
    if (body.failed)
        return false;
    memcpy(welcome->key, key.data, KEY_SIZE);
    return !seal || seal_apply(seal, theirs, welcome->key);
}
