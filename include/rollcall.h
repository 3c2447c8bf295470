/* librollcall starts one daemon on each host of a list, wires the daemons into a tree (an
 * overlay) and carries messages over it.
 *
 * These rules hold for every call:
 *  - An overlay belongs to the thread that runs its event_base.
 *  - Callbacks run from that loop, never inside the call that asked for them. They may call
 *    anything here.
 *  - Arguments are copied before a call returns. What a callback is given lasts until it returns.
 *  - A function that frees accepts NULL.
 *  - The library keeps no state outside its objects, installs no signal handler and reaps only
 *    its own children.
 *  - Running out of memory aborts the process.
 */
#ifndef ROLLCALL_H
#define ROLLCALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RC_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

struct event_base;

/* ---- Basics ---------------------------------------------------------------------------------- */

/* A daemon's number. The process that called rc_launch() is the root, and hosts[i] is i + 1. */
typedef uint32_t rc_id;
#define RC_ROOT ((rc_id)0)
#define RC_NOBODY ((rc_id)UINT32_MAX)

#define RC_MAX_DAEMONS (1U << 20)
#define RC_MAX_MESSAGE ((size_t)64 << 20) /* also a broadcast, and a collective's result */
#define RC_MAX_CHUNK ((size_t)2 << 20)    /* one write to a stream */

typedef enum {
    RC_OK,
    RC_FULL,    /* not accepted; RC_EVENT_WRITABLE follows when there is room */
    RC_LOST,    /* the other daemon, or a member of the group, is lost */
    RC_TOO_BIG, /* past RC_MAX_MESSAGE or RC_MAX_CHUNK */
    RC_INVALID, /* no such daemon, or not a call for this daemon to make */
    RC_ENDED,   /* the overlay is closing or has ended */
} rc_status;

/* A sentence for a person, written where the cause is known. */
typedef struct {
    char text[1024];
} rc_error;

/* Writes the sentence, unless `error` is NULL. Returns false and keeps errno. */
bool rc_fail(rc_error *error, const char *format, ...) RC_PRINTF(2);

/* Returns the result of an allocation, or aborts if it is NULL. */
void *rc_must(void *allocated) __attribute__((returns_nonnull));

/* Returns a formatted string that the caller frees. */
char *rc_format(const char *format, ...) RC_PRINTF(1) __attribute__((returns_nonnull));

/* Reads a whole decimal number from `low` to `high`. Nothing else may be in `text`. */
bool rc_parse_number(const char *text, uint64_t low, uint64_t high, uint64_t *number);

/* Reads yes or no, true or false, on or off, 1 or 0, in any letter case. */
bool rc_parse_switch(const char *text, bool *on);

/* Reads a positive number of seconds, such as "10" or "0.5", up to 40 days. */
bool rc_parse_seconds(const char *text, uint32_t *milliseconds);

const char *rc_version(void);

/* ---- Packing --------------------------------------------------------------------------------- */

/* A view of bytes that someone else owns. */
typedef struct {
    const uint8_t *data;
    size_t size;
} rc_bytes;

/* A growing buffer; start with {0}. A put that would pass RC_MAX_BUF sets `failed` and is ignored,
 * like all that follow it. Numbers are packed big-endian. */
#define RC_MAX_BUF (2 * RC_MAX_MESSAGE)
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} rc_buf;

void rc_put_u8(rc_buf *buf, uint8_t value);
void rc_put_u32(rc_buf *buf, uint32_t value);
void rc_put_u64(rc_buf *buf, uint64_t value);
void rc_put_raw(rc_buf *buf, const void *data, size_t size); /* with no length before it */
void rc_put_bytes(rc_buf *buf, rc_bytes bytes);
void rc_put_string(rc_buf *buf, const char *string);    /* NULL is packed as "" */
void rc_put_strings(rc_buf *buf, char *const *strings); /* up to a NULL */

/* Returns room for `size` more bytes, or NULL at the limit. Add what you fill to buf->size. */
uint8_t *rc_buf_room(rc_buf *buf, size_t size);
void rc_buf_drop(rc_buf *buf, size_t size); /* removes bytes from the front */
rc_bytes rc_buf_bytes(const rc_buf *buf);   /* if it failed, a view that is too big to send */
void rc_buf_free(rc_buf *buf);              /* leaves it empty and usable */

/* Unpacks bytes in place. A get that finds no such value sets `failed` and returns zero or an empty
 * value, like all that follow it; so read everything, then check once. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} rc_reader;

rc_reader rc_read(rc_bytes bytes);
uint8_t rc_get_u8(rc_reader *reader);
uint32_t rc_get_u32(rc_reader *reader);
uint64_t rc_get_u64(rc_reader *reader);
rc_bytes rc_get_raw(rc_reader *reader, size_t size);
rc_bytes rc_get_bytes(rc_reader *reader);
const char *rc_get_string(rc_reader *reader);
const char *rc_get_optional(rc_reader *reader); /* a string, or NULL for "" */
/* A u32 that counts items of at least `item_size` bytes. Fails if so many cannot follow. */
uint32_t rc_get_count(rc_reader *reader, size_t item_size);
/* A NULL-ended list in one allocation, strings included, that the caller frees. */
char **rc_get_strings(rc_reader *reader);

/* ---- Hosts ----------------------------------------------------------------------------------- */

typedef struct {
    const char *name;   /* goes to the launcher unchanged */
    const char *user;   /* to log in as, or NULL */
    uint16_t port;      /* of its sshd, or 0 */
    uint32_t slots;     /* 0 for one a core */
    uint32_t max_slots; /* 0 for no limit */
    bool slots_stated;  /* by a host file or the batch system */
} rc_host;

/* Refuses a host or user name that is empty, too long, begins with '-', or holds what no such name
 * holds. */
bool rc_host_check(const rc_host *host, rc_error *error);

/* Returns names folded as "head,node[1-4,7]", in a string that the caller frees. */
char *rc_fold_names(const char *const *names, size_t count);

/* Hosts in the order in which they were first named, each once, whatever its letter case. Naming a
 * host again adds to its slots. After a call that fails, a list is only good for freeing. */
typedef struct rc_hosts rc_hosts;
#define RC_MAX_HOSTS (RC_MAX_DAEMONS - 1) /* in a list, counting those that are named again */
#define RC_MAX_SLOTS (1U << 24)           /* of one host */

rc_hosts *rc_hosts_new(void);
void rc_hosts_free(rc_hosts *hosts);
bool rc_hosts_add(rc_hosts *hosts, const rc_host *host, rc_error *error);

/* Adds a list such as "a,me@b:4,node[01-16]". A name without a count has 0 slots. */
bool rc_hosts_parse(rc_hosts *hosts, const char *list, rc_error *error);

/* Adds a host file's. An error names the file, the line and the word. */
bool rc_hosts_read(rc_hosts *hosts, const char *path, rc_error *error);

/* Adds the allocation that the environment describes, and sets `system` to "Slurm", "PBS", "LSF" or
 * "SGE", or to NULL if there is none. */
bool rc_hosts_read_allocation(rc_hosts *hosts, const char **system, rc_error *error);

/* The arrays last until the list changes. rc_hosts_order() has a host's index for each time that it
 * was named. */
const rc_host *rc_hosts_all(const rc_hosts *hosts, size_t *count);
const uint32_t *rc_hosts_order(const rc_hosts *hosts, size_t *count);
const rc_host *rc_hosts_find(const rc_hosts *hosts, const char *name); /* or NULL */

/* Calls `on_line` for each line of a text file that holds more than a #comment, without the comment
 * and the space around it. If that returns false, reading stops and the error gains "PATH:LINE: ".
 * Host files are read this way; it is here for the files that go with them. */
typedef bool rc_line_fn(char *line, size_t number, void *arg, rc_error *error);
bool rc_read_lines(const char *path, rc_line_fn *on_line, void *arg, rc_error *error);

/* ---- Configuration --------------------------------------------------------------------------- */

typedef struct rc_config rc_config;

typedef struct {
    const char *name;     /* "connect-timeout" */
    const char *argument; /* "SECONDS", or NULL for a switch, whose values are "yes" and "no" */
    const char *initial;  /* the default, or "" */
    const char *help;
} rc_setting;

/* Lists the settings, and returns NULL past the last. */
const rc_setting *rc_setting_at(size_t index);

rc_config *rc_config_new(void);
bool rc_config_set(rc_config *config, const char *name, const char *value, rc_error *error);
const char *rc_config_get(const rc_config *config, const char *name); /* NULL if there is none */
void rc_config_free(rc_config *config);

/* One address of this host. */
typedef struct {
    char name[16];
    char address[46];
    unsigned prefix;
    bool usable;
    const char *why; /* it is left out, or ranked where it is */
} rc_interface;

/* Lists this host's addresses, best first, in an array that the caller frees. NULL on failure. */
rc_interface *rc_interfaces(const rc_config *config, size_t *count, rc_error *error);

/* ---- An overlay's life ----------------------------------------------------------------------- */

typedef struct rc_overlay rc_overlay;

typedef enum {
    RC_EVENT_PROGRESS, /* root: once a second until the roll call is over */
    RC_EVENT_READY,    /* root: every daemon reported back */
    RC_EVENT_FAILED,   /* root: the roll call is over and some did not. The others can be used */
    RC_EVENT_SILENT,   /* root: `daemon` has not been heard for a few seconds */
    RC_EVENT_HEARD,    /* root: a silent `daemon` is back */
    RC_EVENT_LOST, /* everywhere: `daemon` is lost, for good. At the root, after the roll call */
    RC_EVENT_WRITABLE, /* a call that returned RC_FULL is worth another try */
    RC_EVENT_ENDED,    /* the overlay is over for this daemon. Clean up, then call rc_close() */
} rc_event_kind;

typedef struct {
    rc_event_kind kind;
    rc_id daemon;
    /* FAILED: NULL, or a fault that is no host's. ENDED: NULL if the root closed, or else why. */
    const char *reason;
} rc_event;

typedef void rc_event_fn(rc_overlay *overlay, const rc_event *event, void *arg);

/* Makes this process the root, and starts `command` (a NULL-ended argv, which must lead to
 * rc_join()) on each host. Exactly one of READY and FAILED follows, unless you close first.
 * A NULL `config` means the defaults. With no hosts it touches no network. NULL on failure. */
rc_overlay *rc_launch(struct event_base *base, const rc_config *config, const rc_host *hosts,
                      size_t count, char *const *command, rc_event_fn *on_event, void *arg,
                      rc_error *error);

/* For a program that is its own daemon: rc_launch() on a list such as "node[1-4]", of this
 * executable with no arguments. Every host must have it at the same path. */
rc_overlay *rc_launch_self(struct event_base *base, const rc_config *config, const char *hosts,
                           rc_event_fn *on_event, void *arg, rc_error *error);

/* Makes this process a daemon of the overlay that started it. It takes over stdin and stdout,
 * leaves /dev/null in their place, and blocks until its bootstrap has come. Call rc_listen() before
 * you run the loop. Returns NULL on failure. */
rc_overlay *rc_join(struct event_base *base, rc_event_fn *on_event, void *arg, rc_error *error);

/* Ends the overlay from any daemon, ahead of all queued data: ENDED follows everywhere. */
void rc_abort(rc_overlay *overlay, const char *reason);

/* Root: declares a daemon lost without waiting for the heartbeat timeout. */
rc_status rc_expel(rc_overlay *overlay, rc_id daemon);

/* Leaves the overlay and frees it; at the root, that ends it for all. What is still queued is
 * dropped. Open collectives and probes complete with RC_ENDED, and no other callback runs but
 * `done` (which may be NULL), once the logins that this daemon made have ended: within 4 s. After
 * that the overlay has no event left on its base. */
void rc_close(rc_overlay *overlay, void (*done)(void *arg), void *arg);

rc_id rc_self(const rc_overlay *overlay);
uint32_t rc_size(const rc_overlay *overlay); /* the root and the lost included */
bool rc_is_lost(const rc_overlay *overlay, rc_id daemon);
const rc_config *rc_settings(const rc_overlay *overlay); /* the root's, on every daemon */

/* ---- Messages and streams -------------------------------------------------------------------- */

typedef uint32_t rc_tag;

typedef struct {
    rc_id from;
    rc_tag tag;
    rc_bytes bytes;
} rc_message;

typedef void rc_message_fn(rc_overlay *overlay, const rc_message *message, void *arg);

/* Names who gets the messages, broadcasts and stream chunks with this tag; NULL for nobody. What
 * arrives for nobody is dropped. Each of the three kinds keeps its own order, and may overtake the
 * others. */
void rc_listen(rc_overlay *overlay, rc_tag tag, rc_message_fn *on_message, void *arg);

/* Sends to any daemon, this one too. Between two living daemons messages arrive once and in order.
 * If `to` is lost later, they may or may not have arrived. RC_FULL while 8 MiB await receipt. */
rc_status rc_send(rc_overlay *overlay, rc_id to, rc_tag tag, rc_bytes bytes);

/* Adds a chunk to the stream (to, tag), which the first write opens and an empty one ends. Chunks
 * arrive whole, once and in order, the empty one too, as the receiver grants credit. RC_FULL while
 * 512 KiB wait for credit; the empty chunk is always accepted. */
rc_status rc_stream_write(rc_overlay *overlay, rc_id to, rc_tag tag, rc_bytes chunk);

/* Stops or resumes granting credit to all streams that come in with this tag. What has credit
 * still arrives: 1 to 4 MiB in all (up to 16 MiB more if senders were frozen), and the first 4 KiB
 * of each stream. Resume a tag before you stop listening to it. */
void rc_stream_pause(rc_overlay *overlay, rc_tag tag, bool paused);

/* ---- Collectives ----------------------------------------------------------------------------- */

/* Some of the daemons. Where a call takes a group, NULL means all. */
typedef struct rc_group rc_group;

/* Each member makes the group for itself, with the same ascending `members` and the same `name`,
 * which is not 0 and is never used for another group of this overlay. NULL if they are not so. */
rc_group *rc_group_new(rc_overlay *overlay, uint64_t name, const rc_id *members, size_t count);
void rc_group_free(rc_group *group); /* its open collectives go on */

/* For a group whose members will make no more calls: completes its open collectives with RC_ENDED,
 * on every member. Any daemon may ask for that. */
void rc_group_cancel(rc_overlay *overlay, const rc_group *group);

/* Reaches the listener of every living member, the sender's too, once. All members see all
 * broadcasts in one order, whoever is lost meanwhile. The sender need not be a member. */
rc_status rc_broadcast(rc_overlay *overlay, const rc_group *group, rc_tag tag, rc_bytes bytes);

typedef struct {
    rc_status status;
    rc_bytes bytes;
    const rc_id *lost; /* with RC_LOST: the lost members */
    size_t lost_count;
} rc_result;

typedef void rc_result_fn(rc_overlay *overlay, const rc_result *result, void *arg);

/* Folds `part` into `total`, which starts as another part. Must be associative and commutative. */
typedef void rc_combine_fn(rc_buf *total, rc_bytes part, void *arg);

/* Every living member makes the same calls on a group in the same order. When a call returns RC_OK,
 * `done` runs exactly once, with the same status on all members. A collective that is open when a
 * member is lost fails with RC_LOST, and the next goes on without that member.
 *
 * rc_reduce and rc_gather give their bytes to the root alone, which must be a member. */
rc_status rc_reduce(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_combine_fn *combine,
                    rc_result_fn *done, void *arg);
rc_status rc_barrier(rc_overlay *overlay, rc_group *group, rc_result_fn *done, void *arg);

/* The result holds rc_put_u32(member) and rc_put_bytes(part) for each member, in any order. */
rc_status rc_gather(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_result_fn *done,
                    void *arg);
rc_status rc_allgather(rc_overlay *overlay, rc_group *group, rc_bytes part, rc_result_fn *done,
                       void *arg);

/* ---- Evidence -------------------------------------------------------------------------------- */

typedef enum {
    RC_STEP_QUEUED,   /* its login has not begun */
    RC_STEP_LOGIN,    /* the launcher runs, and the daemon has not greeted */
    RC_STEP_STARTING, /* it greeted */
    RC_STEP_WAITING,  /* for another daemon: its parent, or one in the same srun */
    RC_STEP_LINKING,
    RC_STEP_UP,
} rc_step;

typedef enum {
    RC_CAUSE_NONE,
    RC_CAUSE_UNKNOWN_HOST,
    RC_CAUSE_LOGIN_FAILED,
    RC_CAUSE_LOGIN_TIMEOUT,
    RC_CAUSE_NOT_INSTALLED,
    RC_CAUSE_VERSION_MISMATCH,
    RC_CAUSE_DAEMON_EXITED,
    RC_CAUSE_FIREWALL_DROP,
    RC_CAUSE_FIREWALL_REJECT,
    RC_CAUSE_NO_ROUTE,
    RC_CAUSE_MTU,
    RC_CAUSE_HUNG,
    RC_CAUSE_UNREACHABLE,
    RC_CAUSE_NO_RDMA,
    RC_CAUSE_OUT_OF_RESOURCES, /* to open a connection with. Even the root can have this one */
} rc_cause;

const char *rc_cause_name(rc_cause cause); /* "firewall-drop" */

/* How far a connection got. */
typedef enum {
    RC_DIAL_NO_ANSWER,
    RC_DIAL_NO_ROUTE,
    RC_DIAL_REFUSED,
    RC_DIAL_PROHIBITED,
    RC_DIAL_ERROR,     /* on the dialling host: see `error` */
    RC_DIAL_STRANGER,  /* what answered is not that daemon */
    RC_DIAL_CONNECTED, /* a kernel accepted, and no daemon spoke */
    RC_DIAL_SECURED,   /* the handshake's small packets passed, and a full-sized one did not */
    RC_DIAL_LINKED,
} rc_dial;

typedef struct {
    rc_id from, to;
    char address[46];
    uint16_t port;
    char interface[16]; /* that has the address, on `to` */
    bool likely;        /* no address of `to` had a better claim to work */
    rc_dial outcome;
    int error;              /* an errno, or 0 */
    uint32_t round_trip_us; /* when linked */
    uint32_t packet_size;   /* when secured or linked */
} rc_attempt;

void rc_put_attempts(rc_buf *buf, const rc_attempt *attempts, size_t count);
rc_attempt *rc_get_attempts(rc_reader *reader, size_t *count); /* the caller frees them */

typedef struct {
    rc_id id, parent;
    rc_id starter;   /* who logged in to it */
    rc_id linked_to; /* when it reported back, or RC_NOBODY */
    const char *host;
    rc_step step;   /* the furthest that it reached */
    rc_cause cause; /* why it failed or was lost */
    bool silent;
    uint32_t waited_ms; /* at this step; when silent or lost, without a word from it */
    uint32_t login_ms;
    pid_t pid;           /* 0 until it greets */
    const char *version; /* "" until it greets */
    const char *contact; /* as "PORT ADDRESS/PREFIX/INTERFACE ..."; "" until it listens */
    const char *words;   /* the end of what the login or the daemon printed */
    int wait_status;     /* of the login, or -1 while it has not ended */
    bool reversed;       /* its parent had to dial it */
    bool tunnelled;      /* its link runs through the launch channel */
    const rc_attempt *attempts;
    size_t attempt_count;
} rc_daemon;

/* Root: what is known of a daemon, valid until the loop runs again. NULL for no such daemon. */
const rc_daemon *rc_describe(rc_overlay *overlay, rc_id daemon);

typedef struct {
    rc_id peer;
    const char *transport; /* "tcp", "rdma" or "tunnel" */
    char address[46];      /* the peer's; "" in a tunnel */
    uint32_t round_trip_us;
    uint32_t silence_ms; /* an idle link carries a heartbeat a second */
    size_t queued;       /* bytes that wait to be sent */
} rc_link;

/* This daemon's links as they are now, in an array that the caller frees. */
rc_link *rc_links(const rc_overlay *overlay, size_t *count);

/* `status` is RC_OK, whatever the attempts showed, or RC_ENDED. */
typedef void rc_probe_fn(rc_overlay *overlay, rc_status status, const rc_attempt *attempts,
                         size_t count, void *arg);

/* Dials another daemon at its rc_daemon.contact as a link would, and hangs up. When it returns
 * RC_OK, `done` runs exactly once, within the connect timeout. */
rc_status rc_probe(rc_overlay *overlay, rc_id to, const char *contact, rc_probe_fn *done,
                   void *arg);

/* ---- Processes ------------------------------------------------------------------------------- */

#define RC_NO_FD (-2) /* among a command's descriptors: that one is left closed */

typedef struct {
    const char *path; /* not searched for */
    char *const *argv;
    char *const *envp;
    const int *fds; /* become its descriptors 0, 1, 2...; -1 for /dev/null. It gets no others */
    size_t fd_count;
    const char *directory; /* or NULL */
    int orphan_signal;     /* what it gets when the calling thread ends, or 0 */
    pid_t tracer;          /* may debug it under Yama, as may the tracer's descendants; or 0 */
    bool held;             /* it is stopped before its first instruction, until SIGCONT */
} rc_command;

/* Starts a child in a session of its own, with default signal handling. The caller reaps it.
 * Returns -1 with errno if it could not be started, exec's failure included. */
pid_t rc_spawn(const rc_command *command);

/* Finds a program as a shell would in `search`, a PATH. Returns a string that the caller frees, or
 * NULL with errno ENOENT or EACCES. */
char *rc_find_program(const char *name, const char *search);

#ifdef __cplusplus
}
#endif

#endif
