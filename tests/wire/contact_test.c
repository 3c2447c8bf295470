#include "wire/contact.h"

#include "tests/property.h"

static struct address any_address(struct dice *dice)
{
    bool v6 = below(dice, 2);
    struct address address = {.family = v6 ? AF_INET6 : AF_INET,
                              .prefix = (uint8_t)below(dice, v6 ? 129 : 33)};
    fill(dice, address.ip, v6 ? 16 : 4);
    for (size_t length = 1 + below(dice, IF_NAMESIZE - 1); length--;)
        address.interface[length] = "eth0.:-_@"[below(dice, 9)];
    return address;
}

static void any_contact_comes_back_from_its_string(void **state)
{
    (void)state;
    struct dice dice = {{3}};
    for (int round = 0; round < 1000; round++) {
        struct contact sent = {.port = (uint16_t)(1 + below(&dice, UINT16_MAX)),
                               .count = below(&dice, CONTACT_MAX_ADDRESSES + 1)};
        for (size_t i = 0; i < sent.count; i++)
            sent.addresses[i] = any_address(&dice);
        char *text = contact_format(&sent);
        struct contact got;
        assert_true(contact_parse(text, &got));
        assert_true(got.port == sent.port && got.count == sent.count);
        for (size_t i = 0; i < sent.count; i++) {
            assert_true(address_equal(&got.addresses[i], &sent.addresses[i]));
            assert_int_equal(got.addresses[i].prefix, sent.addresses[i].prefix);
            assert_string_equal(got.addresses[i].interface, sent.addresses[i].interface);
        }
        free(text);
    }
}

static void bad_contacts_are_refused(void **state)
{
    (void)state;
    static const char *const bad[] = {"",
                                      "0 10.0.0.1/8/eth0",
                                      "65536 10.0.0.1/8/eth0",
                                      "1 ",
                                      "1 10.0.0.1",
                                      "1 10.0.0.1/8",
                                      "1 10.0.0.1/33/eth0",
                                      "1 ::1/129/eth0",
                                      "1 10.0.0/8/eth0",
                                      "1 node1/8/eth0",
                                      "1 10.0.0.1/8/sixteen-letters-"};
    struct contact contact;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(contact_parse(bad[i], &contact));
}

static void the_longest_contact_fits_and_one_more_address_does_not(void **state)
{
    (void)state;
    static const char word[] = " ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255/128/fifteen-letters";
    char text[4096] = "65535";
    char *end = strchr(text, '\0');
    struct contact contact;
    for (size_t count = 1; count < 50; count++) {
        end = stpcpy(end, word);
        assert_int_equal(contact_parse(text, &contact), count <= CONTACT_MAX_ADDRESSES);
    }
}

static void only_the_prefix_decides_a_subnet(void **state)
{
    (void)state;
    struct dice dice = {{4}};
    for (int round = 0; round < 5000; round++) {
        struct address subnet = any_address(&dice);
        struct address address = subnet;
        uint32_t bit = below(&dice, subnet.family == AF_INET ? 32 : 128);
        address.ip[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
        assert_int_equal(address_in_subnet(&address, &subnet), bit >= subnet.prefix);
        assert_false(address_equal(&address, &subnet));
        address.family = subnet.family == AF_INET ? AF_INET6 : AF_INET;
        assert_false(address_in_subnet(&address, &subnet));
    }
}

static void link_local_means_fe80_to_febf(void **state)
{
    (void)state;
    static const char *const texts[] = {"fe80::1", "febf::1", "fec0::1", "254.128.0.1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct address address;
        assert_true(address_parse(texts[i], &address));
        assert_int_equal(address_is_link_local(&address), i < 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_contact_comes_back_from_its_string),
        cmocka_unit_test(bad_contacts_are_refused),
        cmocka_unit_test(the_longest_contact_fits_and_one_more_address_does_not),
        cmocka_unit_test(only_the_prefix_decides_a_subnet),
        cmocka_unit_test(link_local_means_fe80_to_febf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
