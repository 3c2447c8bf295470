/* Asked for one cipher, OpenSSL builds a method for every cipher that it has, and so for each kind
 * of algorithm. That is a tenth of a daemon's start-up. This provider lists only what we use, and
 * the code behind each entry is still OpenSSL's default provider's. */
#include "oob/algorithms.h"

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <pthread.h>

#include "wire/basics.h"

#define PROVIDER_NAME "rollcall"
#define MOST_OF_A_KIND 3

static const struct {
    int kind;
    const char *name;
} wanted[] = {
    {OSSL_OP_CIPHER, "AES-128-GCM"},
    {OSSL_OP_DIGEST, "SHA2-256"},
    {OSSL_OP_MAC, "HMAC"},
    {OSSL_OP_KEYMGMT, "HMAC"},
    {OSSL_OP_SIGNATURE, "HMAC"},
    {OSSL_OP_KDF, "TLS13-KDF"},
    {OSSL_OP_KEYMGMT, "X25519"},
    {OSSL_OP_KEYEXCH, "X25519"},
    {OSSL_OP_RAND, "HASH-DRBG"},
    {OSSL_OP_RAND, "SEED-SRC"},
    /* Never run, but a client that has no signature scheme to offer will not say hello. */
    {OSSL_OP_KEYMGMT, "ED25519"},
    {OSSL_OP_SIGNATURE, "ECDSA"},
};

static struct {
    OSSL_LIB_CTX *whole, *narrow;
    OSSL_PROVIDER *source;
    OSSL_ALGORITHM lists[OSSL_OP__HIGHEST + 1][MOST_OF_A_KIND + 1];
} catalogue;

static void list_algorithm(int kind, const char *name)
{
    OSSL_ALGORITHM *end = catalogue.lists[kind];
    while (end->algorithm_names)
        end++;
    const OSSL_ALGORITHM *each = OSSL_PROVIDER_query_operation(catalogue.source, kind, &(int){0});
    for (size_t length = strlen(name); each && each->algorithm_names; each++)
        if (!strncmp(each->algorithm_names, name, length) &&
            strcspn(each->algorithm_names, ":") == length)
            *end = *each;
}

static const OSSL_ALGORITHM *query(void *context, int kind, int *no_cache)
{
    (void)context;
    *no_cache = 0;
    return kind <= OSSL_OP__HIGHEST ? catalogue.lists[kind] : NULL;
}

struct inquiry {
    OSSL_CALLBACK *callback;
    void *arg;
};

static int offer_group(const OSSL_PARAM *group, void *arg)
{
    const struct inquiry *inquiry = arg;
    const char *algorithm = "";
    OSSL_PARAM_get_utf8_string_ptr(OSSL_PARAM_locate_const(group, OSSL_CAPABILITY_TLS_GROUP_ALG),
                                   &algorithm);
    return strcmp(algorithm, "X25519") != 0 || inquiry->callback(group, inquiry->arg);
}

static int get_capabilities(void *context, const char *name, OSSL_CALLBACK *callback, void *arg)
{
    (void)context;
    return OSSL_PROVIDER_get_capabilities(catalogue.source, name, offer_group,
                                          &(struct inquiry){callback, arg});
}

static int start_provider(const OSSL_CORE_HANDLE *core, const OSSL_DISPATCH *in,
                          const OSSL_DISPATCH **out, void **context)
{
    static const OSSL_DISPATCH functions[] = {
        {OSSL_FUNC_PROVIDER_QUERY_OPERATION, (void (*)(void))query},
        {OSSL_FUNC_PROVIDER_GET_CAPABILITIES, (void (*)(void))get_capabilities},
        {0, NULL}};
    (void)core, (void)in;
    *out = functions;
    *context = OSSL_PROVIDER_get0_provider_ctx(catalogue.source);
    return 1;
}

/* The usual generator is built on a cipher, which would bring all the ciphers in again. */
static OSSL_LIB_CTX *new_context(void)
{
    OSSL_LIB_CTX *context = rc_must(OSSL_LIB_CTX_new());
    RAND_set_DRBG_type(context, "HASH-DRBG", NULL, NULL, "SHA2-256");
    return context;
}

static void make_catalogue(void)
{
    catalogue.whole = new_context();
    catalogue.source = rc_must(OSSL_PROVIDER_load(catalogue.whole, "default"));
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        list_algorithm(wanted[i].kind, wanted[i].name);
    catalogue.narrow = new_context();
    OSSL_PROVIDER_add_builtin(catalogue.narrow, PROVIDER_NAME, start_provider);
    rc_must(OSSL_PROVIDER_load(catalogue.narrow, PROVIDER_NAME));
}

OSSL_LIB_CTX *algorithms(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_catalogue);
    return catalogue.narrow;
}
