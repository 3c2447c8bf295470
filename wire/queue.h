/* A first-in, first-out queue of pointers. Start with {0}. */
#ifndef WIRE_QUEUE_H
#define WIRE_QUEUE_H

#include <stddef.h>

struct queue {
    void **ring;
    size_t first, count, capacity;
};

void queue_push(struct queue *queue, void *item);
void *queue_pop(struct queue *queue);                    /* NULL when empty */
void *queue_at(const struct queue *queue, size_t index); /* NULL past the end */

/* Empties it and frees its memory. `release`, unless NULL, gets each item. */
void queue_clear(struct queue *queue, void (*release)(void *item));

#endif
