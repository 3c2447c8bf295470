/* The state of options_parse(). Settings files, variables and arguments are applied to it in that
 * order, each through the table of options, so the last word wins. */
#ifndef CLI_OPTIONS_PARSER_H
#define CLI_OPTIONS_PARSER_H

#include "../../job/loop.h"
#include "../../job/place/policy.h"
#include "../options.h"
#include "pool.h"

enum source {
    SOURCE_DEFAULT,
    SOURCE_SYSTEM_FILE,
    SOURCE_USER_FILE,
    SOURCE_MPIRUN_VARIABLE,
    SOURCE_VARIABLE,
    SOURCE_COMMAND_LINE,
};

struct words {
    char **at; /* NULL-ended, once there is one */
    size_t count;
};

/* What can differ between programs. */
struct scope {
    struct words argv, env;
    const char *host, *hostfile, *directory;
    size_t host_length;
    uint32_t ranks, per_node;
};

struct parser {
    enum command command;
    struct options options;
    struct pool **pool;
    rc_error error;

    enum source source; /* of what is being applied */
    const char *origin;
    enum source *setting_sources; /* for each of options.settings */

    struct scope job;     /* holds for programs that say nothing else */
    struct scope program; /* the one being read */
    struct scope *programs;
    uint32_t program_count;
    struct words preload_files;
    const char *app_file;
    bool in_app_file;

    struct placement placement;
    const char *map_by, *rank_by, *bind_to;
    const char *foreign_routing, *foreign_radix; /* Open MPI gives the two apart */
    bool help, version;

    options_nodes_fn *find_nodes;
    void *find_arg;
    const struct node *kept_nodes; /* of the overlay that --on names */
    uint32_t kept_count;
};

struct option;
typedef bool option_fn(struct parser *parser, const struct option *option, const char *value);

struct option {
    const char *name;
    const char *argument; /* NULL for a switch. If it is two words, they come as "NAME=VALUE" */
    const char *help;     /* NULL for one that only other launchers' spellings lead to */
    option_fn *apply;
    size_t field; /* in struct parser, for an `apply` that serves several options */
    unsigned commands;
    char letter;
    const char *initial; /* of a setting, which files and variables can give too; or NULL */
    const char *heading; /* in --help, of the group that it begins */
};

/* table.c */
bool option_at(size_t index, struct option *option); /* false past the last */
bool option_find(const char *name, struct option *option);
bool option_apply(struct parser *parser, const char *name, const char *value);

/* values.c */
option_fn apply_switch, apply_opposite, apply_text, apply_output_file, apply_count, apply_nothing,
    apply_verbose, apply_host, apply_hostfile, apply_job_hosts, apply_default_hostfile,
    apply_export, apply_program_env, apply_job_env, apply_env_list, apply_stdin,
    apply_preload_files;
bool parse_signal(struct parser *parser, const char *text);
bool parse_switch(struct parser *parser, const char *text, bool *on);
void words_add(struct pool **pool, struct words *words, const char *word);

/* settings.c */
option_fn apply_setting;
bool settings_load(struct parser *parser);   /* defaults, files and variables */
bool settings_settle(struct parser *parser); /* checks the values that won, and puts them to use */
void setting_set(struct parser *parser, const char *name, const char *value);
const char *setting_value(const struct parser *parser, const char *name);
const char *expand_home(struct parser *parser, const char *path); /* a leading "~/", in a copy */
enum source setting_source(const struct parser *parser, const char *name);

/* mpirun.c: the spellings of Open MPI's mpirun and of Hydra */
struct spelling {
    const char *name;
    const char *option;
    const char *value; /* for the option, with '%' for the one given; NULL to pass that on */
    bool (*translate)(struct parser *parser, const char *option, const char *value);
};
const struct spelling *spelling_at(size_t index); /* NULL past the last */
const char *spelling_hint(const char *name);      /* what to do without an option, or NULL */
bool spelling_apply(struct parser *parser, const struct spelling *spelling, const char *value);
bool translate_hydra_launcher(struct parser *parser, const char *option, const char *value);

/* mca.c: their variables and --mca */
option_fn apply_mca;
bool mpirun_variables_load(struct parser *parser);

/* arguments.c */
bool arguments_read(struct parser *parser, char **argv);

/* help.c */
void help_print(enum command command, const char *called);
void version_print(const char *called);
void choices_print(struct parser *parser);

/* nodes.c */
bool nodes_choose(struct parser *parser, const rc_hosts *allocation, const char *system);

#endif
