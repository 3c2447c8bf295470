/* The three notes of a bootstrap. The settings begin valid, and the input changes some of them. */
#include "launch/bootstrap.h"
#include "tests/fuzz/fuzz.h"

static void read_setup(rc_reader body)
{
    struct setup setup;
    if (setup_read(body, &setup)) {
        rc_config *copy = config_copy(setup.config);
        require(copy && copy->fanout && copy->low_port <= copy->high_port);
        rc_config_free(copy);
    }
    rc_config_free(setup.config);
    free(setup.command);
    free(setup.root_contact);
}

static void read_changed_setup(rc_reader input)
{
    rc_buf body = {0};
    rc_put_u32(&body, 2);
    const rc_setting *setting;
    for (size_t i = 0; (setting = rc_setting_at(i)); i++) {
        rc_bytes piece = next_piece(&input);
        char *value = as_text(piece.data, piece.size);
        rc_put_string(&body, piece.size ? value : setting->initial);
        free(value);
    }
    rc_put_strings(&body, (char *[]){"ssh", NULL});
    rc_put_strings(&body, (char *[]){"daemon", NULL});
    rc_put_string(&body, "");
    read_setup(rc_read(rc_buf_bytes(&body)));
    rc_buf_free(&body);
}

static void read_hosts(rc_reader body)
{
    while (body.left) {
        rc_host host;
        host_unpack(&body, &host);
        require(!rc_host_check(&host, NULL) || *host.name != '-');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct seal *seal;
    if (!seal)
        seal = seal_new((uint8_t[SEAL_PUBLIC_SIZE]){0});
    rc_reader body = rc_read((rc_bytes){data, size});
    uint8_t kind = rc_get_u8(&body) % 5;
    if (kind == 0)
        read_setup(body);
    else if (kind == 1)
        read_changed_setup(body);
    else if (kind == 2)
        read_hosts(body);
    else
        welcome_read(body, kind == 3 ? seal : NULL, &(struct welcome){0});
    return 0;
}
