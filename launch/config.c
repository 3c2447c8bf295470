#include "launch/config.h"

#include <stdio.h>
#include <strings.h>
#include <wordexp.h>

#include "oob/rdma/rdma.h"
#include "wire/basics.h"

#define MAX_VALUE 2048
#define MAX_SSH_WORDS 8192 /* bytes once expanded. All settings travel in one frame */
#define MAX_RETRIES 10000
#define MAX_FANOUT 1024
#define MIN_HEARTBEAT_TIMEOUT_MS 500

char **strings_copy(char *const *strings)
{
    rc_buf packed = {0};
    rc_put_strings(&packed, strings);
    rc_reader reader = rc_read(rc_buf_bytes(&packed));
    char **copy = rc_get_strings(&reader);
    rc_buf_free(&packed);
    return copy;
}

static bool is_one_of(const char *value, const char *const *words, size_t count, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (!strcasecmp(value, words[*index]))
            return true;
    return false;
}

/* A setter changes the config only if the value is good. `value` outlives it. */

static bool set_launcher(rc_config *config, const char *value, rc_error *error)
{
    static const char *const names[] = {
        [LAUNCHER_SSH] = "ssh", [LAUNCHER_SLURM] = "slurm", [LAUNCHER_LOCAL] = "local"};
    size_t index;
    if (!is_one_of(value, names, COUNT_OF(names), &index))
        return rc_fail(error, "use ssh, slurm or local");
    config->launcher = (enum launcher)index;
    return true;
}

static bool set_ssh(rc_config *config, const char *value, rc_error *error)
{
    wordexp_t words;
    if (wordexp(value, &words, WRDE_NOCMD))
        return rc_fail(error, "use a command and its arguments, quoted as in a shell");
    size_t size = 0;
    for (size_t i = 0; i < words.we_wordc; i++)
        size += sizeof(uint32_t) + strlen(words.we_wordv[i]) + 1;
    bool fits = size && size <= MAX_SSH_WORDS;
    if (fits) {
        free(config->ssh);
        config->ssh = strings_copy(words.we_wordv);
    }
    wordfree(&words);
    if (!size)
        return rc_fail(error, "it names no command");
    return fits || rc_fail(error, "it expands to more than %d bytes", MAX_SSH_WORDS);
}

static bool set_count(uint32_t *count, const char *value, uint32_t low, uint32_t high,
                      rc_error *error)
{
    uint64_t number;
    if (!rc_parse_number(value, low, high, &number))
        return rc_fail(error, "use a number from %u to %u", low, high);
    *count = (uint32_t)number;
    return true;
}

static bool set_login_retries(rc_config *config, const char *value, rc_error *error)
{
    return set_count(&config->login_retries, value, 0, MAX_RETRIES, error);
}

static bool set_fanout(rc_config *config, const char *value, rc_error *error)
{
    return set_count(&config->fanout, value, 1, MAX_FANOUT, error);
}

static bool set_routing(rc_config *config, const char *value, rc_error *error)
{
    return tree_parse(value, &config->routing) ||
           rc_fail(error, "use radix, radix:K, binomial, direct or linear");
}

static bool set_list(const char **list, const char *value, rc_error *error)
{
    if (!interface_list_check(value, error))
        return false;
    *list = value;
    return true;
}

static bool set_if_include(rc_config *config, const char *value, rc_error *error)
{
    return set_list(&config->filter.include, value, error);
}

static bool set_if_exclude(rc_config *config, const char *value, rc_error *error)
{
    return set_list(&config->filter.exclude, value, error);
}

static bool set_ports(rc_config *config, const char *value, rc_error *error)
{
    uint64_t low = 0;
    uint64_t high = 0;
    const char *dash = strchr(value, '-');
    char *first = rc_must(strndup(value, strcspn(value, "-")));
    bool valid = !*value || (rc_parse_number(first, 1, UINT16_MAX, &low) &&
                             rc_parse_number(dash ? dash + 1 : first, low, UINT16_MAX, &high));
    free(first);
    if (!valid)
        return rc_fail(error, "use a range such as 50000-50100, from 1 to 65535");
    config->low_port = (uint16_t)low;
    config->high_port = (uint16_t)high;
    return true;
}

static bool set_transport(rc_config *config, const char *value, rc_error *error)
{
    static const char *const names[] = {"tcp", "rdma"};
    size_t index;
    if (!is_one_of(value, names, COUNT_OF(names), &index))
        return rc_fail(error, "use tcp or rdma");
    config->rdma = index;
    return true;
}

static bool set_tunnel(rc_config *config, const char *value, rc_error *error)
{
    return rc_parse_switch(value, &config->tunnel) || rc_fail(error, "use yes or no");
}

static bool set_time(uint32_t *time_ms, const char *value, uint32_t least_ms, rc_error *error)
{
    uint32_t milliseconds;
    if (!rc_parse_seconds(value, &milliseconds) || milliseconds < least_ms)
        return rc_fail(error, "use a number of seconds, from %g to 40 days", least_ms / 1000.0);
    *time_ms = milliseconds;
    return true;
}

static bool set_launch_timeout(rc_config *config, const char *value, rc_error *error)
{
    return set_time(&config->launch_timeout_ms, value, 1, error);
}

static bool set_connect_timeout(rc_config *config, const char *value, rc_error *error)
{
    return set_time(&config->connect_timeout_ms, value, 1, error);
}

static bool set_heartbeat_timeout(rc_config *config, const char *value, rc_error *error)
{
    return set_time(&config->heartbeat_timeout_ms, value, MIN_HEARTBEAT_TIMEOUT_MS, error);
}

static const struct {
    rc_setting setting;
    bool (*set)(rc_config *config, const char *value, rc_error *error);
} settings[] = {
    {{"launcher", "NAME", "ssh", "how daemons are started: ssh, slurm or local"}, set_launcher},
    {{"ssh", "COMMAND", "ssh", "the login command and its arguments"}, set_ssh},
    {{"login-retries", "N", "0", "try a failed login again, once a second"}, set_login_retries},
    {{"fanout", "K", "32", "how many hosts each daemon logs in to"}, set_fanout},
    {{"routing", "TREE", "radix", "radix[:K], binomial, direct or linear"}, set_routing},
    {{"if-include", "LIST", "", "use only these interfaces (names, globs, CIDR)"}, set_if_include},
    {{"if-exclude", "LIST", "", "do not use these interfaces"}, set_if_exclude},
    {{"ports", "LOW-HIGH", "", "listen on a port in this range"}, set_ports},
    {{"transport", "NAME", "tcp", "what links run over: tcp or rdma"}, set_transport},
    {{"tunnel", NULL, "no", "go through the login where no link can be made"}, set_tunnel},
    {{"launch-timeout", "SECONDS", "30", "wait for a login with no sign of life"},
     set_launch_timeout},
    {{"connect-timeout", "SECONDS", "10", "wait for a live daemon with no link"},
     set_connect_timeout},
    {{"heartbeat-timeout", "SECONDS", "60", "wait for a daemon that has gone silent"},
     set_heartbeat_timeout},
};

#define SETTINGS COUNT_OF(settings)

const rc_setting *rc_setting_at(size_t index)
{
    return index < SETTINGS ? &settings[index].setting : NULL;
}

static size_t find_setting(const char *name)
{
    size_t index = 0;
    while (index < SETTINGS && strcmp(settings[index].setting.name, name) != 0)
        index++;
    return index;
}

bool rc_config_set(rc_config *config, const char *name, const char *value, rc_error *error)
{
    size_t index = find_setting(name);
    if (index == SETTINGS)
        return rc_fail(error, "there is no setting \"%s\"", name);
    if (strlen(value) > MAX_VALUE)
        return rc_fail(error, "%s is longer than %d bytes", name, MAX_VALUE);
    char *text = rc_must(strdup(value));
    rc_error hint;
    if (!settings[index].set(config, text, &hint)) {
        free(text);
        return rc_fail(error, "%s cannot be \"%s\": %s", name, value, hint.text);
    }
    free(config->texts[index]);
    config->texts[index] = text;
    return true;
}

const char *rc_config_get(const rc_config *config, const char *name)
{
    return config->texts[find_setting(name)];
}

rc_config *rc_config_new(void)
{
    rc_config *config = zeroes(1, sizeof *config);
    config->texts = zeroes(SETTINGS + 1, sizeof *config->texts);
    for (size_t i = 0; i < SETTINGS; i++)
        rc_config_set(config, settings[i].setting.name, settings[i].setting.initial, NULL);
    return config;
}

void rc_config_free(rc_config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < SETTINGS; i++)
        free(config->texts[i]);
    free(config->texts);
    free(config->ssh);
    free(config);
}

/* The ssh command travels as words too, since "~" and "$HOME" mean what they meant at the root. */
void config_pack(const rc_config *config, rc_buf *buf)
{
    for (size_t i = 0; i < SETTINGS; i++)
        rc_put_string(buf, config->texts[i]);
    rc_put_strings(buf, config->ssh);
}

rc_config *config_unpack(rc_reader *reader)
{
    rc_config *config = rc_config_new();
    bool valid = true;
    for (size_t i = 0; i < SETTINGS; i++) {
        const char *text = rc_get_string(reader);
        if (settings[i].set == set_ssh)
            replace_text(&config->texts[i], text);
        else
            valid = valid && rc_config_set(config, settings[i].setting.name, text, NULL);
    }
    free(config->ssh);
    config->ssh = rc_get_strings(reader);
    if (valid && config->ssh[0])
        return config;
    rc_config_free(config);
    return NULL;
}

rc_config *config_copy(const rc_config *config)
{
    rc_buf packed = {0};
    config_pack(config, &packed);
    rc_reader reader = rc_read(rc_buf_bytes(&packed));
    rc_config *copy = config_unpack(&reader);
    rc_buf_free(&packed);
    return copy;
}

const struct transport *config_open_transport(const rc_config *config, rc_error *error)
{
    return config->rdma ? rdma_transport_open(error) : &tcp_transport;
}

static void vet_interfaces(const rc_config *config, struct interfaces *found)
{
    const struct transport *transport = config_open_transport(config, NULL);
    if (transport) {
        transport->vet(transport, found);
        transport->close(transport);
        return;
    }
    for (size_t i = 0; i < found->count && found->at[i].standing < STANDING_UNUSED; i++)
        found->at[i].standing = STANDING_NO_RDMA;
}

rc_interface *rc_interfaces(const rc_config *config, size_t *count, rc_error *error)
{
    struct interfaces found;
    if (!interfaces_find(&found, config->filter, error))
        return NULL;
    vet_interfaces(config, &found);
    rc_interface *list = zeroes(found.count, sizeof *list);
    for (size_t i = 0; i < found.count; i++)
        interfaces_describe(&found.at[i], &list[i]);
    *count = found.count;
    free(found.at);
    return list;
}
