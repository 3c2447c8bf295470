/* The functions of librdmacm and libibverbs, loaded on demand. Those that the headers define
 * inline, such as ibv_post_send(), need no loading. */
#ifndef OOB_RDMA_VERBS_H
#define OOB_RDMA_VERBS_H

#include <rdma/rdma_cma.h>
#include <rollcall.h>

/* These macros lead to functions that the program would have to be linked with. */
#undef ibv_query_port
#undef ibv_reg_mr

#define FOR_EACH_VERB(DO)                                                                          \
    DO(ibv_ack_cq_events)                                                                          \
    DO(ibv_create_comp_channel)                                                                    \
    DO(ibv_create_cq)                                                                              \
    DO(ibv_dereg_mr)                                                                               \
    DO(ibv_destroy_comp_channel)                                                                   \
    DO(ibv_destroy_cq)                                                                             \
    DO(ibv_get_cq_event)                                                                           \
    DO(ibv_query_device)                                                                           \
    DO(ibv_query_port)                                                                             \
    DO(ibv_reg_mr)                                                                                 \
    DO(rdma_accept)                                                                                \
    DO(rdma_ack_cm_event)                                                                          \
    DO(rdma_bind_addr)                                                                             \
    DO(rdma_connect)                                                                               \
    DO(rdma_create_event_channel)                                                                  \
    DO(rdma_create_id)                                                                             \
    DO(rdma_create_qp)                                                                             \
    DO(rdma_destroy_event_channel)                                                                 \
    DO(rdma_destroy_id)                                                                            \
    DO(rdma_destroy_qp)                                                                            \
    DO(rdma_free_devices)                                                                          \
    DO(rdma_get_cm_event)                                                                          \
    DO(rdma_get_devices)                                                                           \
    DO(rdma_listen)                                                                                \
    DO(rdma_reject)                                                                                \
    DO(rdma_resolve_addr)                                                                          \
    DO(rdma_resolve_route)                                                                         \
    DO(rdma_set_option)

#define DECLARE_VERB(name) __typeof__(name) *(name);

struct verbs {
    FOR_EACH_VERB(DECLARE_VERB)
};

bool verbs_load(struct verbs *verbs, rc_error *error);

/* All zeroes if the device does not answer. */
struct ibv_device_attr verbs_describe_device(const struct verbs *verbs, struct ibv_context *device);
struct ibv_port_attr verbs_describe_port(const struct verbs *verbs, struct ibv_context *device,
                                         uint8_t port);

#endif
