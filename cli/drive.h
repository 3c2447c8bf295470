/* Drives one job on the root's overlay, from the wait for the roll call to the report. It is the
 * same for the launcher's own job and for a client's. A request without programs stops at the roll
 * call, which is all that `up` wants. */
#ifndef CLI_DRIVE_H
#define CLI_DRIVE_H

#include "../job/root/job.h"
#include "report/outcome.h"
#include "report/report.h"
#include "root.h"

/* All that it points to, and the descriptors, stay the caller's and must outlive the drive. */
struct drive_setup {
    struct root *root;
    const struct request *request;
    struct origin origin;
    int stdio[3];
    pid_t launcher; /* the process that the user started */
    bool (*save_report)(const json_t *report, void *arg, rc_error *error); /* or NULL */
    void (*send_roster)(rc_bytes roster, void *arg); /* NULL if the launcher is this process */
    void *arg;
};

struct drive {
    TAILQ_ENTRY(drive) link;
    struct drive_setup setup;
    enum {
        DRIVE_LAUNCHING,
        DRIVE_RUNNING,
        DRIVE_DRAINING, /* the ranks' output, which comes before the report */
        DRIVE_REPORTED,
    } stage;
    uint32_t number; /* of the job, on this overlay */
    uint64_t began_ms;
    struct job *job; /* while it runs */
    struct console *console;
    struct outcome outcome;
    int status; /* as reported, whatever happens later */

    struct event *timeout;
    struct inquiry *stacks; /* that are being taken before the timeout ends the job */
    bool hurried;           /* by a second Ctrl-C, or because the client is gone */
    bool write_failed[OUTPUT_LANES];
    bool *missed; /* on a kept overlay: the lost daemons that this job was waiting for */

    struct progress progress;
    struct telling telling;
    FILE *words; /* Rollcall's own, on their way to the console */
    char *text;
    size_t text_size;
};

struct drive *drive_new(const struct drive_setup *setup);
void drive_free(struct drive *drive); /* once drive_step() has returned false */

/* For the launcher's own request: launches the overlay, unless the request can be refused or
 * answered without one. */
void drive_launch(struct drive *drive);

/* Call it between turns of the loop. Returns false when the status is known and all is written. */
bool drive_step(struct drive *drive);

void drive_event(struct drive *drive, const rc_event *event);
void drive_fail(struct drive *drive, enum failure_kind kind, int code, const char *text);
void drive_take_down(struct drive *drive); /* fails it, since its overlay is going down */

/* Stops waiting for the ranks and for the reader. The ranks are ended all the same. */
void drive_hurry(struct drive *drive, bool without_grace);

/* As signal_hooks, with the drive for their argument. */
void drive_forward(int signal, void *drive);
void drive_interrupt(int signal, bool at_once, void *drive);

#endif
