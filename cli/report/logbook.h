/* --syslog: one line for each host that failed, in this host's system log. All calls accept NULL,
 * which is what stands for a logbook that is turned off. */
#ifndef CLI_REPORT_LOGBOOK_H
#define CLI_REPORT_LOGBOOK_H

#include "../../job/root/outcome.h"

#include <stdio.h>

#define LOGBOOK_PATIENCE_MS 1000

struct logbook;

struct logbook *logbook_new(void);

/* These never wait. A host that has its line gets no second one. */
void logbook_event(struct logbook *book, rc_overlay *overlay, const rc_event *event);
void logbook_daemons(struct logbook *book, rc_overlay *overlay); /* all that have failed so far */
void logbook_outcome(struct logbook *book, const struct outcome *outcome);
void logbook_host(struct logbook *book, const char *host, const char *cause, const char *text);

/* Waits so long for a log that is behind. The lines that it has not taken by then are dropped. */
void logbook_flush(struct logbook *book, uint32_t patience_ms, FILE *complaints);
void logbook_free(struct logbook *book);

#endif
