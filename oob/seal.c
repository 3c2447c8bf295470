#include "oob/seal.h"

#include "oob/algorithms.h"
#include "wire/basics.h"

struct seal {
    EVP_PKEY *pair;
};

struct seal *seal_new(uint8_t public_key[SEAL_PUBLIC_SIZE])
{
    struct seal *seal = zeroes(1, sizeof *seal);
    seal->pair = rc_must(EVP_PKEY_Q_keygen(algorithms(), NULL, "X25519"));
    EVP_PKEY_get_raw_public_key(seal->pair, public_key, &(size_t){SEAL_PUBLIC_SIZE});
    return seal;
}

void seal_free(struct seal *seal)
{
    if (seal)
        EVP_PKEY_free(seal->pair);
    free(seal);
}

bool seal_apply(const struct seal *seal, rc_bytes theirs, uint8_t key[KEY_SIZE])
{
    uint8_t secret[KEY_SIZE];
    uint8_t mask[KEY_SIZE];
    size_t size = sizeof secret;
    EVP_PKEY *peer =
        EVP_PKEY_new_raw_public_key_ex(algorithms(), "X25519", NULL, theirs.data, theirs.size);
    EVP_PKEY_CTX *exchange = rc_must(EVP_PKEY_CTX_new_from_pkey(algorithms(), seal->pair, NULL));
    bool agreed = peer && EVP_PKEY_derive_init(exchange) > 0 &&
                  EVP_PKEY_derive_set_peer(exchange, peer) > 0 &&
                  EVP_PKEY_derive(exchange, secret, &size) > 0 &&
                  EVP_Q_digest(algorithms(), "SHA256", NULL, secret, size, mask, NULL);
    for (size_t i = 0; agreed && i < KEY_SIZE; i++)
        key[i] ^= mask[i];
    EVP_PKEY_CTX_free(exchange);
    EVP_PKEY_free(peer);
    OPENSSL_cleanse(secret, sizeof secret);
    OPENSSL_cleanse(mask, sizeof mask);
    return agreed;
}
