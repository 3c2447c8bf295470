/* Open MPI's parameters, and Hydra's variables, where they concern the launcher. */
#include "parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WIDEST_FANOUT "1024"

static bool translate_plm(struct parser *parser, const char *option, const char *value)
{
    if (strcmp(value, "rsh") == 0 || strcmp(value, "^slurm") == 0 || strcmp(value, "isolated") == 0)
        value = "ssh";
    return option_apply(parser, option, value);
}

/* "ssh : rsh" is a list to choose from. */
static bool translate_agent(struct parser *parser, const char *option, const char *value)
{
    char *first = pool_copy(parser->pool, value), *end = strstr(first, " :");
    if (end)
        *end = '\0';
    return option_apply(parser, option, first);
}

/* Slurm sets this for a Hydra that uses srun. It is nothing to give ssh. */
static bool translate_login_args(struct parser *parser, const char *option, const char *value)
{
    return strcmp(value, "--external-launcher") == 0 || option_apply(parser, option, value);
}

static bool translate_port_range(struct parser *parser, const char *option, const char *value)
{
    char *range = pool_copy(parser->pool, value), *colon = strchr(range, ':');
    if (colon)
        *colon = '-';
    return option_apply(parser, option, range);
}

static bool translate_routed(struct parser *parser, const char *option, const char *value)
{
    if (value)
        parser->foreign_routing = value;
    value = parser->foreign_routing ? parser->foreign_routing : "radix";
    if (parser->foreign_radix && strcmp(value, "radix") == 0)
        value = pool_keep(parser->pool, rc_format("radix:%s", parser->foreign_radix));
    return option_apply(parser, option, value);
}

static bool translate_radix(struct parser *parser, const char *option, const char *value)
{
    parser->foreign_radix = value;
    return translate_routed(parser, option, NULL);
}

static bool translate_opposite(struct parser *parser, const char *option, const char *value)
{
    bool on = false;
    return parse_switch(parser, value, &on) && option_apply(parser, option, on ? "no" : "yes");
}

static bool translate_no_tree(struct parser *parser, const char *option, const char *value)
{
    bool flat = false;
    return parse_switch(parser, value, &flat) &&
           (!flat || option_apply(parser, option, WIDEST_FANOUT));
}

/* Horovod sets this to the number of hosts. */
static bool translate_concurrency(struct parser *parser, const char *option, const char *value)
{
    uint64_t number;
    bool over = rc_parse_number(value, 1024, UINT32_MAX, &number);
    return option_apply(parser, option, over ? WIDEST_FANOUT : value);
}

static bool translate_env_list(struct parser *parser, const char *option, const char *value)
{
    for (char *rest = pool_copy(parser->pool, value); rest;) {
        const char *entry = strsep(&rest, ";");
        if (*entry && !option_apply(parser, option, entry))
            return false;
    }
    return true;
}

/* Each has its name in Open MPI 4, and in 5 where that differs. */
static const struct spelling parameters[] = {
    {"plm", "launcher", .translate = translate_plm},
    {"plm_rsh_agent", "ssh", .translate = translate_agent},
    {"plm_ssh_agent", "ssh", .translate = translate_agent},
    {"orte_rsh_agent", "ssh", .translate = translate_agent},
    {"plm_rsh_args", .option = "ssh-args"},
    {"plm_ssh_args", .option = "ssh-args"},
    {"plm_rsh_num_concurrent", "fanout", .translate = translate_concurrency},
    {"plm_ssh_num_concurrent", "fanout", .translate = translate_concurrency},
    {"plm_rsh_no_tree_spawn", "fanout", .translate = translate_no_tree},
    {"plm_ssh_no_tree_spawn", "fanout", .translate = translate_no_tree},
    {"orte_default_hostfile", .option = "default-hostfile"},
    {"prte_default_hostfile", .option = "default-hostfile"},
    {"oob_tcp_if_include", .option = "if-include"},
    {"prte_if_include", .option = "if-include"},
    /* Open MPI lets these lists match nothing. With loopback, which no link uses, they do match. */
    {"oob_tcp_if_exclude", "if-exclude", .value = "%,lo"},
    {"prte_if_exclude", "if-exclude", .value = "%,lo"},
    {"oob_tcp_dynamic_ipv4_ports", .option = "ports"},
    {"oob_tcp_static_ipv4_ports", .option = "ports"},
    {"routed", "routing", .translate = translate_routed},
    {"routed_radix", "routing", .translate = translate_radix},
    {"rmaps_base_mapping_policy", .option = "map-by"},
    {"rmaps_default_mapping_policy", .option = "map-by"},
    {"rmaps_base_ranking_policy", .option = "rank-by"},
    {"rmaps_default_ranking_policy", .option = "rank-by"},
    {"hwloc_base_binding_policy", .option = "bind-to"},
    {"hwloc_default_binding_policy", .option = "bind-to"},
    {"rmaps_base_oversubscribe", .option = "oversubscribe"},
    {"rmaps_base_no_oversubscribe", .option = "nooversubscribe"},
    {"rmaps_base_no_schedule_local", .option = "nolocal"},
    {"hwloc_base_report_bindings", .option = "report-bindings"},
    {"hwloc_base_use_hwthreads_as_cpus", .option = "use-hwthread-cpus"},
    {"orte_tag_output", .option = "tag-output"},
    {"orte_timestamp_output", .option = "timestamp-output"},
    {"orte_abort_on_non_zero_status", "keep-going", .translate = translate_opposite},
    {"mca_base_env_list", "genv", .translate = translate_env_list},
};

static const struct spelling hydra_variables[] = {
    {"HYDRA_HOST_FILE", .option = "default-hostfile"},
    {"HYDRA_BOOTSTRAP", "launcher", .translate = translate_hydra_launcher},
    {"HYDRA_LAUNCHER", "launcher", .translate = translate_hydra_launcher},
    {"HYDRA_BOOTSTRAP_EXEC", .option = "ssh"},
    {"HYDRA_LAUNCHER_EXEC", .option = "ssh"},
    {"HYDRA_LAUNCH_EXTRA_ARGS", "ssh-args", .translate = translate_login_args},
    {"HYDRA_LAUNCHER_EXTRA_ARGS", "ssh-args", .translate = translate_login_args},
    {"HYDRA_IFACE", .option = "if-include"},
    {"HYDRA_BINDING", .option = "bind-to"},
    {"MPIEXEC_PORT_RANGE", "ports", .translate = translate_port_range},
    {"MPIEXEC_TIMEOUT", .option = "timeout"},
};

/* A parameter of Open MPI's launcher that is not in the table would do nothing. One that chooses
 * how much is logged, or what is the case anyway, may. */
static bool would_be_lost(const char *name, const char *value)
{
    static const char *const families[] = {
        "plm",
        "ras",
        "rmaps",
        "routed",
        "oob",
        "odls",
        "hwloc_base_cpu",
        "orte_launch_agent",
        "prte_launch_agent",
        "orte_fork_agent",
        "orte_rankfile",
        "orte_set_default_slots",
        "prte_set_default_slots",
    };
    bool is_tcp = strcmp(name, "oob") == 0 && (*value == '^' || strcmp(value, "tcp") == 0);
    if (is_tcp || strstr(name, "_verbose"))
        return false;
    for (size_t i = 0; i < COUNT(families); i++) {
        size_t length = strlen(families[i]);
        if (strncmp(name, families[i], length) == 0 && (!name[length] || name[length] == '_'))
            return true;
    }
    return false;
}

bool apply_mca(struct parser *parser, const struct option *option, const char *value)
{
    (void)option;
    char *setting = pool_copy(parser->pool, value);
    const char *name = strsep(&setting, "=");
    if (!*name)
        return rc_fail(&parser->error, "the name is empty");
    words_add(parser->pool, &parser->job.env,
              pool_keep(parser->pool, rc_format("OMPI_MCA_%s", value)));
    for (size_t i = 0; i < COUNT(parameters); i++)
        if (strcmp(name, parameters[i].name) == 0)
            return spelling_apply(parser, &parameters[i], setting) ||
                   rc_fail(&parser->error, "%s: %s", name, parser->error.text);
    return !would_be_lost(name, setting) ||
           rc_fail(&parser->error, "%s is for Open MPI's own launcher, and is not supported", name);
}

static bool load(struct parser *parser, const char *prefix, const struct spelling *table,
                 size_t count)
{
    for (const struct spelling *spelling = table; spelling < table + count; spelling++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s", prefix, spelling->name);
        const char *value = getenv(name);
        if (!value || !*value)
            continue;
        parser->origin = pool_copy(parser->pool, name);
        if (!spelling_apply(parser, spelling, value))
            return rc_fail(&parser->error, "%s: %s", name, parser->error.text);
    }
    return true;
}

bool mpirun_variables_load(struct parser *parser)
{
    parser->source = SOURCE_MPIRUN_VARIABLE;
    return load(parser, "", hydra_variables, COUNT(hydra_variables)) &&
           load(parser, "OMPI_MCA_", parameters, COUNT(parameters)) &&
           load(parser, "PRTE_MCA_", parameters, COUNT(parameters));
}
