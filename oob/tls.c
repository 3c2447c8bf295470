#include "oob/tls.h"

#include <openssl/err.h>

#include "oob/algorithms.h"
#include "wire/basics.h"

#define SUITE "TLS_AES_128_GCM_SHA256" /* its hash is as long as the key */
#define SUITE_ID "\x13\x01"

struct tls {
    SSL_CTX *context;
    uint8_t key[KEY_SIZE];
    rc_buf identity; /* OpenSSL copies it before the next handshake needs it */
};

static struct tls *tls_of(const SSL *session)
{
    return SSL_CTX_get_app_data(SSL_get_SSL_CTX(session));
}

static SSL_SESSION *shared_secret(SSL *session)
{
    SSL_SESSION *secret = rc_must(SSL_SESSION_new());
    SSL_SESSION_set1_master_key(secret, tls_of(session)->key, KEY_SIZE);
    SSL_SESSION_set_cipher(secret, SSL_CIPHER_find(session, (const uint8_t *)SUITE_ID));
    SSL_SESSION_set_protocol_version(secret, TLS1_3_VERSION);
    return secret;
}

static int offer_key(SSL *session, const EVP_MD *hash, const uint8_t **identity, size_t *size,
                     SSL_SESSION **secret)
{
    (void)hash;
    const struct claim *claim = SSL_get_app_data(session);
    rc_buf *packed = &tls_of(session)->identity;
    packed->size = 0;
    rc_put_u32(packed, claim->from);
    rc_put_u32(packed, claim->to);
    rc_put_u8(packed, claim->is_probe);
    *identity = packed->data;
    *size = packed->size;
    *secret = shared_secret(session);
    return 1;
}

static int find_key(SSL *session, const uint8_t *identity, size_t size, SSL_SESSION **secret)
{
    struct claim *claim = SSL_get_app_data(session);
    rc_reader reader = rc_read((rc_bytes){identity, size});
    rc_id from = rc_get_u32(&reader);
    rc_id to = rc_get_u32(&reader);
    bool is_probe = rc_get_u8(&reader);
    if (reader.failed || to != claim->to || from == to || from >= RC_MAX_DAEMONS)
        return 0;
    *claim = (struct claim){from, to, is_probe};
    *secret = shared_secret(session);
    return 1;
}

static bool configure(SSL_CTX *context)
{
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(context, SUITE) &&
           SSL_CTX_set1_groups_list(context, "X25519") && SSL_CTX_set_num_tickets(context, 0);
}

struct tls *tls_new(void)
{
    return zeroes(1, sizeof(struct tls));
}

bool tls_prepare(struct tls *tls, rc_error *error)
{
    tls->context = SSL_CTX_new_ex(algorithms(), NULL, TLS_method());
    if (tls->context && configure(tls->context))
        return SSL_CTX_set_app_data(tls->context, tls);
    return rc_fail(error, "cannot set up TLS: %s",
                   ERR_error_string(ERR_get_error(), (char[256]){0}));
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_CTX_free(tls->context);
    rc_buf_free(&tls->identity);
    OPENSSL_cleanse(tls->key, sizeof tls->key);
    free(tls);
}

void tls_set_key(struct tls *tls, const uint8_t key[KEY_SIZE])
{
    memcpy(tls->key, key, KEY_SIZE);
}

const uint8_t *tls_key(const struct tls *tls)
{
    return tls->key;
}

SSL *tls_session(struct tls *tls, struct claim *claim, bool dialling)
{
    SSL *session = rc_must(SSL_new(tls->context));
    SSL_set_app_data(session, claim);
    if (dialling) {
        /* With an empty trust store, a server that shows a certificate instead of the key fails. */
        SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
        SSL_set_connect_state(session);
    } else {
        SSL_set_accept_state(session);
    }
    return session;
}

bool tls_is_proven(const SSL *session)
{
    return SSL_session_reused(session);
}
