/* Every option of every subcommand, in the order of --help. docs/options.md describes them. */
#include "parser.h"

#include <string.h>

#define RUN COMMAND_RUN
#define LAUNCH COMMANDS_LAUNCHING
#define ANY (LAUNCH | COMMAND_INFO)
#define EVERY (ANY | COMMANDS_ASKING)
#define ABOUT_RANKS (COMMAND_SIGNAL | COMMAND_STACKS)

#define FIELD(member) .field = offsetof(struct parser, member)
#define REQUEST(member) FIELD(options.request.member)

/* clang-format off */
static const struct option before_library[] = {
    {"n", "N", "start N ranks (default: one for each slot)",
     apply_count, FIELD(program.ranks), RUN, .heading = "Ranks"},
    {"N", "N", "start N ranks on each node", apply_count, FIELD(program.per_node), RUN},
    {"x", "NAME[=VALUE]", "set a variable for the ranks", apply_export, .commands = RUN},
    {"no-copy-env", NULL, "do not give the ranks this environment",
     apply_opposite, REQUEST(copy_env), RUN},
    {"torch-env", NULL, "set RANK, WORLD_SIZE, MASTER_ADDR and the rest",
     apply_switch, REQUEST(torch_env), RUN},
    {"wdir", "DIR", "start the ranks in DIR", apply_text, FIELD(program.directory), RUN},
    {"app", "FILE", "read the programs from FILE, one a line", apply_text, FIELD(app_file), RUN},
    {"preload-binary", NULL, "copy the program to the nodes first",
     apply_switch, REQUEST(preload_binary), RUN},
    {"preload-files", "LIST", "copy these files to the nodes, and start the ranks among them",
     apply_preload_files, .commands = RUN},

    {"map-by", "POLICY", "slot, node, seq, OBJECT or ppr:N:OBJECT, then :PE=N",
     apply_text, FIELD(map_by), RUN,
     .heading = "Placement (OBJECT: package, numa, core, hwthread, l3cache...)"},
    {"rank-by", "POLICY", "slot, node, fill, span or OBJECT", apply_text, FIELD(rank_by), RUN},
    {"bind-to", "POLICY", "none or OBJECT", apply_text, FIELD(bind_to), RUN},
    {"rankfile", "FILE", "give each rank its host and cores",
     apply_text, FIELD(placement.rank_file), RUN},
    {"oversubscribe", NULL, "allow more ranks than slots",
     apply_switch, FIELD(placement.oversubscribe), RUN},
    {"report-bindings", NULL, "say where each rank is bound",
     apply_switch, REQUEST(report_bindings), RUN},
    {"dry-run", NULL, "print the map, and start no rank", apply_switch, REQUEST(dry_run), RUN},

    {"stdin", "RANK|all|none", "who gets stdin (default: 0)",
     apply_stdin, .commands = RUN, .heading = "Input and output"},
    {"tag-output", NULL, "begin each line with its rank", apply_switch, REQUEST(tag_output), RUN},
    {"timestamp-output", NULL, "begin each line with the time",
     apply_switch, REQUEST(timestamp_output), RUN},
    {"output-dir", "DIR", "write each rank's output to files in DIR",
     apply_text, REQUEST(output_dir), RUN},

    {"name", "NAME", "what `run --on` and `down --on` will call it",
     apply_text, FIELD(options.name), COMMAND_UP, .heading = "Live overlays"},
    {"on", "NAME", "use the overlay with this name, or this launcher's PID",
     apply_text, FIELD(options.on), RUN | COMMANDS_ASKING},
    {"job", "N", "the job with this number, where several run",
     apply_count, FIELD(options.job), ABOUT_RANKS},
    {"rank", "LIST", "only these ranks, such as 0,3-5", apply_text, FIELD(options.ranks), ABOUT_RANKS},

    {"host", "LIST", "use these hosts, such as a,b:4,node[1-8]",
     apply_host, .commands = ANY, .letter = 'H', .initial = "", .heading = "Hosts"},
    {"hostfile", "FILE", "use the hosts in FILE", apply_hostfile, .commands = ANY, .initial = ""},

    {"prefix", "DIR", "the other hosts have DIR/bin/rollcall",
     apply_setting, .commands = ANY, .initial = "", .heading = "Launch and network"},
    {"ssh-args", "ARGS", "more arguments for the login command",
     apply_setting, .commands = ANY, .initial = ""},
};

static const struct option after_library[] = {
    {"timeout", "SECONDS", "end the job after so long",
     apply_setting, .commands = RUN | COMMAND_INFO, .initial = "none", .heading = "Ending"},
    {"kill-grace", "SECONDS", "wait between SIGTERM and SIGKILL",
     apply_setting, .commands = RUN | COMMAND_INFO, .initial = "3"},
    {"stacks-on-timeout", NULL, "print the ranks' backtraces before --timeout ends them",
     apply_switch, REQUEST(stacks_on_timeout), RUN},
    {"keep-going", NULL, "a failed rank or a lost node does not end the others",
     apply_switch, REQUEST(keep_going), RUN},

    {"all-pairs", NULL, "test between every two hosts too",
     apply_switch, FIELD(options.all_pairs), COMMAND_CHECK, .heading = "Reports"},
    {"json", NULL, "print JSON", apply_switch, FIELD(options.json), COMMAND_INFO | COMMAND_STATUS},
    {"dot", NULL, "print the tree for Graphviz", apply_switch, FIELD(options.dot), COMMAND_STATUS},
    {"all", NULL, "give every daemon and rank a row",
     apply_switch, FIELD(options.unfolded), COMMAND_STATUS},
    {"report", "FILE", "write what failed, and why, as JSON",
     apply_output_file, FIELD(options.report_path), LAUNCH},
    {"syslog", NULL, "also log each failed host to syslog",
     apply_setting, .commands = ANY, .initial = "no"},
    {"verbose", NULL, "say which settings and hosts are used",
     apply_verbose, .commands = LAUNCH, .letter = 'v'},
    {"version", NULL, "print the version", apply_switch, FIELD(version), EVERY, .letter = 'V'},
    {"help", NULL, "print this", apply_switch, FIELD(help), EVERY, .letter = 'h'},

    /* What only Open MPI or Hydra has a name for: see docs/from-mpirun.md. */
    {"mca", "NAME VALUE", NULL, apply_mca, .commands = LAUNCH},
    {"env", "NAME VALUE", NULL, apply_program_env, .commands = RUN},
    {"genv", "NAME VALUE", NULL, apply_job_env, .commands = RUN},
    {"genvlist", "NAMES", NULL, apply_env_list, .commands = RUN},
    {"genvall", NULL, NULL, apply_switch, REQUEST(copy_env), RUN},
    {"hosts", "LIST", NULL, apply_job_hosts, .commands = LAUNCH},
    {"default-hostfile", "FILE", NULL, apply_default_hostfile, .commands = ANY},
    {"ppn", "N", NULL, apply_count, FIELD(placement.slots_per_node), RUN},
    {"cpus-per-rank", "N", NULL, apply_count, FIELD(placement.rule.width), RUN},
    {"use-hwthread-cpus", NULL, NULL, apply_switch, FIELD(placement.rule.threads), RUN},
    {"nooversubscribe", NULL, NULL, apply_switch, FIELD(placement.no_oversubscribe), RUN},
    {"nolocal", NULL, NULL, apply_switch, FIELD(placement.no_local), RUN},
    {"allow-run-as-root", NULL, NULL, apply_nothing, .commands = LAUNCH},
    {"noprefix", NULL, NULL, apply_nothing, .commands = LAUNCH},
    {"disable-x", NULL, NULL, apply_nothing, .commands = LAUNCH},
    {"quiet", NULL, NULL, apply_nothing, .commands = RUN, .letter = 'q'},
};
/* clang-format on */

bool option_at(size_t index, struct option *option)
{
    if (index < COUNT(before_library)) {
        *option = before_library[index];
        return true;
    }
    index -= COUNT(before_library);
    const rc_setting *setting;
    for (size_t i = 0; (setting = rc_setting_at(i)); i++, index--) {
        if (index == 0) {
            *option =
                (struct option){setting->name, setting->argument, setting->help,
                                apply_setting, .commands = ANY,   .initial = setting->initial};
            return true;
        }
    }
    if (index < COUNT(after_library))
        *option = after_library[index];
    return index < COUNT(after_library);
}

bool option_find(const char *name, struct option *option)
{
    for (size_t i = 0; option_at(i, option); i++)
        if (strcmp(name, option->name) == 0 || (*name && *name == option->letter && !name[1]))
            return true;
    return false;
}

/* A variable that does not concern this subcommand is passed over. */
bool option_apply(struct parser *parser, const char *name, const char *value)
{
    struct option option;
    if (!option_find(name, &option))
        return rc_fail(&parser->error, "there is no option %s", name);
    return !(option.commands & parser->command) || option.apply(parser, &option, value);
}
