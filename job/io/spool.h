/* Stdin on its way to several readers, each at its own offset. The fastest sets the pace, so one
 * that never reads holds up nobody: what it is owed moves to an unnamed temporary file. */
#ifndef JOB_IO_SPOOL_H
#define JOB_IO_SPOOL_H

#include <rollcall.h>

#define SPOOL_CHUNK ((size_t)256 << 10)
#define SPOOL_MAX_LAG ((uint64_t)1 << 30) /* beyond it, the slowest reader sets the pace */
#define SPOOL_GONE UINT64_MAX             /* the offset of a reader that wants nothing more */

struct spool;

struct spool *spool_new(void);
void spool_free(struct spool *spool);
void spool_add(struct spool *spool, rc_bytes bytes);

/* Up to SPOOL_CHUNK bytes, valid until the next call; none at the end. Fails with errno. */
bool spool_read(struct spool *spool, uint64_t offset, rc_bytes *bytes);

/* Lets go of what all readers have had, and says whether it is time to add more. */
bool spool_trim(struct spool *spool, const uint64_t *offsets, size_t count);

#endif
