/* What Open MPI's mpirun and Hydra's mpiexec call our options. docs/from-mpirun.md lists them. */
#include "parser.h"

#include <string.h>

bool translate_hydra_launcher(struct parser *parser, const char *option, const char *value)
{
    return option_apply(parser, option, strcmp(value, "fork") == 0 ? "local" : value);
}

static bool translate_display(struct parser *parser, const char *option, const char *value)
{
    for (char *rest = pool_copy(parser->pool, value); rest;) {
        const char *word = strsep(&rest, ",");
        if (strcasecmp(word, "map") != 0 && strncasecmp(word, "bind", 4) != 0)
            return rc_fail(&parser->error, "'%s' is not supported; there are map and bind", word);
    }
    return option_apply(parser, option, "yes");
}

/* Open MPI 5's "--output tag,timestamp,dir=PATH". */
static bool translate_output(struct parser *parser, const char *option, const char *value)
{
    bool ok = true;
    for (char *rest = pool_copy(parser->pool, value); ok && rest;) {
        char *argument = strsep(&rest, ",");
        const char *word = strsep(&argument, "=");
        if (!argument && strcasecmp(word, "tag") == 0)
            ok = option_apply(parser, "tag-output", "yes");
        else if (!argument && strcasecmp(word, "timestamp") == 0)
            ok = option_apply(parser, "timestamp-output", "yes");
        else if (argument && (strcasecmp(word, "dir") == 0 || strcasecmp(word, "directory") == 0))
            ok = option_apply(parser, option, argument);
        else
            ok = rc_fail(&parser->error,
                         "'%s' is not supported; there are tag, timestamp and dir=DIR", word);
    }
    return ok;
}

static const struct spelling spellings[] = {
    /* Open MPI */
    {"np", .option = "n"},
    {"c", .option = "n"},
    {"npernode", .option = "N"},
    {"pernode", "N", .value = "1"},
    {"npersocket", "map-by", .value = "ppr:%:package"},
    {"machinefile", .option = "hostfile"},
    {"s", .option = "preload-binary"},
    {"wd", .option = "wdir"},
    {"rf", .option = "rankfile"},
    {"bynode", "map-by", .value = "node"},
    {"byslot", "map-by", .value = "slot"},
    {"bycore", "map-by", .value = "core"},
    {"bysocket", "map-by", .value = "package"},
    {"bind-to-none", "bind-to", .value = "none"},
    {"bind-to-core", "bind-to", .value = "core"},
    {"bind-to-socket", "bind-to", .value = "package"},
    {"cpus-per-proc", .option = "cpus-per-rank"},
    {"display-map", .option = "report-bindings"},
    {"display", "report-bindings", "%", translate_display},
    {"do-not-launch", .option = "dry-run"},
    {"enable-recovery", .option = "keep-going"},
    {"output-filename", .option = "output-dir"},
    {"output", "output-dir", .translate = translate_output},
    {"get-stack-traces", .option = "stacks-on-timeout"},
    {"report-state-on-timeout", .option = "stacks-on-timeout"},
    {"gmca", .option = "mca"},
    {"omca", .option = "mca"},
    {"prtemca", .option = "mca"},
    {"pmixmca", "genv", .value = "PMIX_MCA_%"},
    /* Hydra */
    {"f", .option = "hostfile"},
    {"hostlist", .option = "hosts"},
    {"perhost", .option = "ppn"},
    {"configfile", .option = "app"},
    {"envall", .option = "genvall"},
    {"envlist", .option = "genvlist"},
    {"envnone", .option = "no-copy-env"},
    {"genvnone", .option = "no-copy-env"},
    {"l", .option = "tag-output"},
    {"prepend-rank", .option = "tag-output"},
    {"iface", .option = "if-include"},
    {"binding", .option = "bind-to"},
    {"launcher", "launcher", .translate = translate_hydra_launcher},
    {"bootstrap", "launcher", .translate = translate_hydra_launcher},
    {"launcher-exec", .option = "ssh"},
    {"bootstrap-exec", .option = "ssh"},
    {"disable-auto-cleanup", .option = "keep-going"},
    {"skip-launch-node", .option = "nolocal"},

};

const struct spelling *spelling_at(size_t index)
{
    return index < COUNT(spellings) ? &spellings[index] : NULL;
}

bool spelling_apply(struct parser *parser, const struct spelling *spelling, const char *value)
{
    const char *pattern = spelling->value, *mark = pattern ? strchr(pattern, '%') : NULL;
    if (mark)
        value = pool_keep(parser->pool,
                          rc_format("%.*s%s%s", (int)(mark - pattern), pattern, value, mark + 1));
    else if (pattern)
        value = pattern;
    return (spelling->translate ? spelling->translate : option_apply)(parser, spelling->option,
                                                                      value);
}

const char *spelling_hint(const char *name)
{
    static const struct {
        const char *name, *hint;
    } hints[] = {
        {"cpu-set", "Use --rankfile, or run the program under taskset"},
        {"cpu-list", "Use --rankfile, or run the program under taskset"},
        {"membind", "Run the program under numactl"},
        {"merge-stderr-to-stdout", "Add 2>&1"},
        {"outfile-pattern", "Use --output-dir"},
        {"errfile-pattern", "Use --output-dir"},
        {"prepend-pattern", "Use --tag-output"},
        {"path", "Use -x PATH=..."},
        {"tune", "Use --mca and -x"},
        {"am", "Use --mca mca_base_param_file_prefix FILE"},
        {"launch-agent", "Use --prefix"},
        {"debug-daemons", "Use -v, or rollcall check"},
        {"display-allocation", "Use --dry-run"},
        {"rmk", "The batch system is found by its variables"},
        {"enable-x", "Rollcall forwards no X11 connection"},
        {"xterm", "Rollcall forwards no X11 connection"},
    };
    for (size_t i = 0; i < COUNT(hints); i++)
        if (strcmp(name, hints[i].name) == 0)
            return hints[i].hint;
    return NULL;
}
