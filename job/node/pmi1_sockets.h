/* Joins the PMI-1 engine to the ranks' sockets and to the overlay. */
#ifndef JOB_NODE_PMI1_SOCKETS_H
#define JOB_NODE_PMI1_SOCKETS_H

#include "crew.h"

/* Returns the rank's end, which the caller closes, or -1 with errno. */
int pmi1_socket_open(struct rank *rank);
void pmi1_socket_close(struct rank *rank); /* reads what is left first */
void pmi1_sockets_free(struct crew *crew);

#endif
