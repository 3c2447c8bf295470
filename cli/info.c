/* `rollcall info`: what this build can do, the settings in force, and this host's addresses. */
#include <config.h>
#include <signal.h>
#include <stdlib.h>

#include "../job/loop.h"
#include "columns.h"
#include "commands.h"
#include "options.h"
#include "report/report.h"

static const struct {
    const char *name;
    bool built;
} features[] = {
    {"pmi1", true},
#ifdef HAVE_PMIX
    {"pmix", true},
#else
    {"pmix", false},
#endif
#ifdef HAVE_RDMA
    {"rdma", true},
#else
    {"rdma", false},
#endif
};

#define FEATURES COUNT(features)

static void print_text(const struct options *options, const rc_interface *interfaces, size_t count)
{
    printf("rollcall %s\nfeatures:", rc_version());
    for (size_t i = 0; i < FEATURES; i++)
        printf(" %c%s", features[i].built ? '+' : '-', features[i].name);
    puts("\n");

    struct columns table = columns_new((const char *[]){"SETTING", "VALUE", "FROM", NULL});
    for (size_t i = 0; i < options->setting_count; i++) {
        const struct setting *setting = &options->settings[i];
        columns_add(&table, rc_format("%s", setting->name));
        columns_add(&table, *setting->value ? rc_format("%s", setting->value) : NULL);
        columns_add(&table, rc_format("%s", setting->origin));
    }
    columns_print(&table, stdout);
    putchar('\n');

    table = columns_new((const char *[]){"RANK", "INTERFACE", "ADDRESS", "WHY", NULL});
    for (size_t i = 0; i < count; i++) {
        columns_add(&table, interfaces[i].usable ? rc_format("%zu", i + 1) : NULL);
        columns_add(&table, rc_format("%s", interfaces[i].name));
        columns_add(&table, rc_format("%s/%u", interfaces[i].address, interfaces[i].prefix));
        columns_add(&table, rc_format("%s", interfaces[i].why));
    }
    columns_print(&table, stdout);
}

static void print_json(const struct options *options, const rc_interface *interfaces, size_t count)
{
    json_t *built = json_object();
    for (size_t i = 0; i < FEATURES; i++)
        json_object_set_new(built, features[i].name, json_boolean(features[i].built));
    json_t *settings = json_object();
    for (size_t i = 0; i < options->setting_count; i++) {
        const struct setting *setting = &options->settings[i];
        json_object_set_new(settings, setting->name,
                            json_pack("{s:o, s:o}", "value", report_text_json(setting->value),
                                      "from", report_text_json(setting->origin)));
    }
    json_t *addresses = json_array();
    for (const rc_interface *one = interfaces; one < interfaces + count; one++)
        json_array_append_new(addresses, json_pack("{s:o, s:s, s:i, s:b, s:s}", "name",
                                                   report_text_json(one->name), "address",
                                                   one->address, "prefix", one->prefix, "usable",
                                                   one->usable, "why", one->why));
    json_t *info = json_pack("{s:s, s:o, s:o, s:o}", "version", rc_version(), "features", built,
                             "settings", settings, "interfaces", addresses);
    json_dumpf(info, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(info);
}

static bool show(const struct options *options, rc_error *error)
{
    size_t count;
    rc_interface *interfaces = rc_interfaces(options->config, &count, error);
    if (!interfaces)
        return false;
    (options->json ? print_json : print_text)(options, interfaces, count);
    free(interfaces);
    return true;
}

int info_main(int argc, char **argv)
{
    int status = EXIT_SUCCESS;
    struct options *options = options_parse(COMMAND_INFO, argc, argv, &status);
    rc_error error;
    signal(SIGPIPE, SIG_IGN);
    if (options && !show(options, &error)) {
        fprintf(stderr, "rollcall: %s\n", error.text);
        status = EXIT_ROLLCALL;
    }
    options_free(options);
    return status;
}
