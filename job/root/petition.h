/* A whole request and its origin, as a client hands them to the root of a kept overlay. */
#ifndef JOB_ROOT_PETITION_H
#define JOB_ROOT_PETITION_H

#include "../plan.h"

struct petition {
    struct request request;
    struct origin origin;
    char **preload_files;
    rc_buf bytes; /* that the strings lie in */
};

void petition_pack(const struct request *request, const struct origin *origin, rc_buf *buf);

/* Returns NULL if it is malformed, or names a daemon that an overlay of this size lacks. */
struct petition *petition_unpack(rc_bytes bytes, uint32_t daemons);
void petition_free(struct petition *petition);

/* A node with its slots. An unpacked one's strings lie in the reader's bytes. */
void node_pack(const struct node *node, rc_buf *buf);
struct node node_unpack(rc_reader *reader);

#endif
