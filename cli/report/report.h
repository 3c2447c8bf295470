/* What the root knows of its daemons, in words and in JSON. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <jansson.h>
#include <rollcall.h>
#include <stdio.h>

/* ---- report.c: what went wrong ---- */

/* One paragraph for each cause: what was seen, then one thing to try. `among` is NULL, or says for
 * each daemon whether to report it. */
void report_failures(FILE *to, rc_overlay *overlay, const bool *among);

/* For a launch that failed or was interrupted: those paragraphs, the evidence so far on the daemons
 * still awaited, `reason` unless it is NULL, and how many reported back, followed by `ending`. */
void report_launch(FILE *to, rc_overlay *overlay, const char *reason, const char *ending);

/* What was seen of a failed daemon, with the last line that it printed. The caller frees it. */
char *report_sentence(rc_overlay *overlay, const rc_daemon *daemon);

const char *report_outcome(const rc_attempt *attempt); /* "no answer" */
bool report_is_awaited(const rc_daemon *daemon);       /* for its own sake, not for another's */

/* ---- advice.c ---- */

/* One thing to try, which the caller frees. `hosts` names all that share the daemon's fate. */
char *advice_for(rc_overlay *overlay, const rc_daemon *daemon, const char *hosts);

/* What advice_for() says, if that follows from this daemon alone, or else "": all such daemons with
 * one cause get the same advice. Unlike advice_for(), it does not go through the others. */
const char *advice_of_its_own(rc_overlay *overlay, const rc_daemon *daemon);

/* ---- progress.c: while things happen ---- */

struct progress {
    struct console *console;
    bool tells_losses; /* as they happen, since the report of them is far off */
    unsigned seconds;
};

/* Says what there is to say about any event. */
void progress_event(struct progress *progress, rc_overlay *overlay, const rc_event *event);

/* ---- report_json.c ---- */

/* An object with "failures", which the caller owns. `among` is as for report_failures(). */
json_t *report_json(rc_overlay *overlay, const bool *among);
const char *report_step(rc_step step); /* "login" */
json_t *report_attempts_json(rc_overlay *overlay, const rc_attempt *attempts, size_t count);
json_t *report_text_json(const char *text); /* a string, even of bytes that are not UTF-8 */
bool report_save(const char *path, const json_t *report, rc_error *error);

/* ---- names.c ---- */

/* The hosts of the daemons that `matches` accepts, folded; the caller frees it. "" for none. */
char *names_of(rc_overlay *overlay, bool (*matches)(const rc_daemon *daemon, const void *arg),
               const void *arg);
const char *name_of(rc_overlay *overlay, rc_id daemon);

#endif
