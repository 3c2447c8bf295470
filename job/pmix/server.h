/* What the parts of the PMIx server share.
 *
 * libpmix calls us on a thread of its own. Each such function copies what it needs into an upcall
 * and posts it; the rest happens on the loop. pmix.h's macros are avoided, since in some versions
 * they call functions that we would then have to link. */
#ifndef JOB_PMIX_SERVER_H
#define JOB_PMIX_SERVER_H

#include "../pmi/spawn.h"
#include "host.h"

#include <pmix.h>
#include <pmix_server.h>

/* A world that libpmix has been told of. Its ranks may all be elsewhere. */
struct space {
    LIST_ENTRY(space) link;
    struct plan *plan;
};

struct pmix_server {
    struct agent *agent;
    struct event *mail;
    uint16_t port;
    LIST_HEAD(, space) spaces;

    __typeof__(PMIx_Error_string) *Error_string;
    __typeof__(PMIx_Notify_event) *Notify_event;
    __typeof__(PMIx_server_deregister_nspace) *server_deregister_nspace;
    __typeof__(PMIx_server_dmodex_request) *server_dmodex_request;
    __typeof__(PMIx_server_init) *server_init;
    __typeof__(PMIx_server_register_client) *server_register_client;
    __typeof__(PMIx_server_register_nspace) *server_register_nspace;
    __typeof__(PMIx_server_setup_fork) *server_setup_fork;
};

struct upcall {
    STAILQ_ENTRY(upcall) link;
    void (*run)(struct upcall *call); /* on the loop. It frees the upcall, now or later */
    struct pmix_server *server;       /* set before it runs */

    /* Whom it is from or about. The world is 0 if that is no name of ours. */
    uint64_t nonce;
    uint32_t world, rank;

    union {
        pmix_op_cbfunc_t op;
        pmix_modex_cbfunc_t modex;
        pmix_lookup_cbfunc_t lookup;
        pmix_spawn_cbfunc_t spawn;
    } done;
    void *done_arg;

    /* What these hold is up to each kind. */
    rc_buf head, body;
    struct spawn spawn;
    uint32_t number;
    bool flag;
};

/* ---- mailbox.c ------------------------------------------------------------------------------- */

int mailbox_open(void); /* returns a descriptor that is readable when there is mail, or -1 */
struct upcall *mailbox_take(void);
void mailbox_close(void);

struct upcall *upcall_new(void (*run)(struct upcall *call), const pmix_proc_t *proc,
                          void *done_arg);
pmix_status_t upcall_post(struct upcall *call); /* from any thread. Returns PMIX_SUCCESS */
void upcall_free(struct upcall *call);
void upcall_finish(struct upcall *call, pmix_status_t status); /* with done.op, and frees it */
struct rank *upcall_rank(const struct upcall *call);           /* or NULL, if it is not here */

/* ---- spaces.c -------------------------------------------------------------------------------- */

bool space_add(struct pmix_server *server, rc_bytes plan, rc_error *error);
const struct plan *space_find(const struct pmix_server *server, uint32_t world);
void spaces_drop(struct pmix_server *server, uint64_t nonce); /* all those of one job */
pmix_proc_t space_proc(uint64_t nonce, uint32_t world, uint32_t rank);

/* ---- infos.c --------------------------------------------------------------------------------- */

/* A list to give to libpmix; start with {0}. It borrows the strings and lists that it is given. */
struct infos {
    pmix_data_array_t array;
};

void infos_add(struct infos *infos, const char *key, pmix_value_t value);
void infos_add_u32(struct infos *infos, const char *key, uint32_t value);
void infos_add_string(struct infos *infos, const char *key, const char *value);
void infos_add_flag(struct infos *infos, const char *key);
void infos_add_list(struct infos *infos, const char *key, struct infos *list);
void infos_free(struct infos *infos);

/* Reading what libpmix gives. These return NULL or false if there is no such key, or type. */
const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key);
const char *info_string(const pmix_info_t *info, size_t count, const char *key);

/* ---- Each adds its functions to the module --------------------------------------------------- */

void serve_life(pmix_server_module_t *module);     /* life.c */
void serve_exchange(pmix_server_module_t *module); /* exchange.c */
void serve_dynamics(pmix_server_module_t *module); /* dynamics.c */

#endif
