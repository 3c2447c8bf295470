#include "wire/queue.h"

#include "wire/basics.h"

#define FIRST_CAPACITY 4 /* a power of two, as every capacity is */

void *queue_at(const struct queue *queue, size_t index)
{
    if (index >= queue->count)
        return NULL;
    return queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

static void grow(struct queue *queue)
{
    size_t capacity = MAX(2 * queue->capacity, FIRST_CAPACITY);
    void **ring = zeroes(capacity, sizeof *ring);
    for (size_t i = 0; i < queue->count; i++)
        ring[i] = queue_at(queue, i);
    free(queue->ring);
    *queue = (struct queue){.ring = ring, .count = queue->count, .capacity = capacity};
}

void queue_push(struct queue *queue, void *item)
{
    if (queue->count == queue->capacity)
        grow(queue);
    queue->ring[(queue->first + queue->count++) & (queue->capacity - 1)] = item;
}

void *queue_pop(struct queue *queue)
{
    void *item = queue_at(queue, 0);
    if (queue->count) {
        queue->first++;
        queue->count--;
    }
    return item;
}

void queue_clear(struct queue *queue, void (*release)(void *item))
{
    while (release && queue->count)
        release(queue_pop(queue));
    free(queue->ring);
    *queue = (struct queue){0};
}
