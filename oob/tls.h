/* TLS 1.3 with the overlay's pre-shared key and a fresh key exchange, and nothing else. */
#ifndef OOB_TLS_H
#define OOB_TLS_H

#include <openssl/ssl.h>
#include <rollcall.h>

#define KEY_SIZE 32

struct tls;

/* Who dials whom. It is the key's identity, so a daemon that was reached by mistake never answers,
 * and nobody without the key can alter it. */
struct claim {
    rc_id from, to;
    bool is_probe;
};

struct tls *tls_new(void);
void tls_free(struct tls *tls);

/* The costly part of start-up. It needs no key, so it can be done while logins are under way. */
bool tls_prepare(struct tls *tls, rc_error *error);

void tls_set_key(struct tls *tls, const uint8_t key[KEY_SIZE]);
const uint8_t *tls_key(const struct tls *tls);

/* The claim must outlive the session. When answering, set its `to`; the handshake sets the rest. */
SSL *tls_session(struct tls *tls, struct claim *claim, bool dialling);

/* Whether a finished handshake proved that the other end has the key. */
bool tls_is_proven(const SSL *session);

#endif
