/* Which addresses a daemon offers, and in which order it dials another's. Nothing is dialled. */
#include <stdio.h>

#include "oob/state.h"
#include "tests/property.h"

static void assert_order(const char *ours, const char *theirs, const char *preferred,
                         const char *expected)
{
    struct contact own = {0};
    struct contact peer = {0};
    struct address favourite = {0};
    assert_true(contact_parse(ours, &own) && contact_parse(theirs, &peer));
    assert_true(!*preferred || address_parse(preferred, &favourite));
    struct local_address locals[CONTACT_MAX_ADDRESSES];
    for (size_t i = 0; i < own.count; i++)
        locals[i] = (struct local_address){own.addresses[i], STANDING_ORDINARY};

    struct candidate ranked[MAX_CANDIDATES];
    size_t count = rank_addresses(&peer, &(struct interfaces){.at = locals, .count = own.count},
                                  &favourite, ranked);
    char order[1024] = "";
    char *end = order;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(ranked[i].endpoint.port, peer.port);
        end += sprintf(end, "%s%s%s", i ? " " : "", ranked[i].endpoint.address.interface,
                       ranked[i].likely ? "!" : "");
    }
    assert_string_equal(order, expected); /* by interface, with "!" after the likely */
}

static void a_shared_subnet_comes_first_and_a_bridge_last(void **state)
{
    (void)state;
    assert_order("1 10.0.0.1/16/eth0 fe80::1/64/eth0",
                 "2 172.18.0.1/16/docker0 fe80::2/64/local 10.9.0.2/16/routed 10.0.0.2/16/shared",
                 "", "shared! routed local docker0");
}

static void the_address_that_worked_before_beats_all(void **state)
{
    (void)state;
    assert_order("1 10.0.0.1/16/eth0", "2 10.0.0.2/16/eth0 172.18.0.2/16/docker0", "172.18.0.2",
                 "docker0! eth0");
}

static void equals_keep_the_peers_order(void **state)
{
    (void)state;
    assert_order("1 10.0.0.1/8/eth0", "2 10.3.0.2/8/c 10.1.0.2/8/a 10.2.0.2/8/b", "", "c! a! b!");
}

static void an_address_that_we_have_too_is_dialled_only_on_our_own_host(void **state)
{
    (void)state;
    static const char ours[] = "1 10.0.0.1/16/eth0 172.17.0.1/16/docker0";
    assert_order(ours, "2 172.17.0.1/16/docker0 10.0.0.2/16/eth0", "", "eth0!");
    assert_order(ours, "2 172.17.0.1/16/docker0 10.0.0.1/16/eth0", "", "eth0! docker0");
}

static void a_link_local_address_is_tried_on_each_of_our_links(void **state)
{
    (void)state;
    assert_order("1 fe80::1/64/a fe80::2/64/b", "2 fe80::3/64/eth0", "", "eth0! eth0!");
    assert_order("1 10.0.0.1/16/eth0", "2 fe80::3/64/eth0", "", "");
}

static void the_candidates_are_bounded_and_a_good_address_is_never_crowded_out(void **state)
{
    (void)state;
    struct local_address locals[8] = {0};
    struct contact peer = {.port = 1, .count = CONTACT_MAX_ADDRESSES};
    for (size_t i = 0; i < peer.count; i++) {
        assert_true(address_parse("fe80::100/64", &locals[i % COUNT_OF(locals)].address));
        peer.addresses[i] = locals[0].address;
        peer.addresses[i].ip[15] = (uint8_t)(i + 1);
    }
    struct address *last = &peer.addresses[peer.count - 1];
    assert_true(address_parse("10.0.0.2/16", last));
    struct candidate ranked[MAX_CANDIDATES];
    struct interfaces ours = {.at = locals, .count = COUNT_OF(locals)};
    assert_int_equal(rank_addresses(&peer, &ours, last, ranked), MAX_CANDIDATES);
    assert_true(address_equal(&ranked[0].endpoint.address, last));
}

static enum standing standing_of_loopback(const char *include, const char *exclude)
{
    struct interfaces found;
    struct address loopback;
    assert_true(interfaces_find(&found, (struct interface_filter){include, exclude}, NULL));
    assert_true(address_parse("127.0.0.1", &loopback));
    enum standing standing = STANDING_ORDINARY;
    for (size_t i = 0; i < found.count; i++) {
        assert_true(!i || found.at[i - 1].standing <= found.at[i].standing);
        if (address_equal(&found.at[i].address, &loopback))
            standing = found.at[i].standing;
    }
    free(found.at);
    return standing;
}

static void lists_match_by_name_glob_address_and_subnet(void **state)
{
    (void)state;
    static const char *const lists[] = {"lo",        "LO",          "l?",
                                        "127.0.0.1", "127.9.0.0/8", " absent0 ,, lo,"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_true(interface_list_check(lists[i], NULL));
        assert_int_equal(standing_of_loopback(lists[i], ""), STANDING_LOOPBACK);
        assert_int_equal(standing_of_loopback("", lists[i]), STANDING_EXCLUDED);
        assert_int_equal(standing_of_loopback("lo", lists[i]), STANDING_EXCLUDED);
    }
    assert_int_equal(standing_of_loopback("l,127.0.0.2", ""), STANDING_NOT_INCLUDED);
}

static void a_bad_subnet_is_named(void **state)
{
    (void)state;
    rc_error error;
    assert_false(interface_list_check("eth0,10.0.0.0/33", &error));
    assert_mentions(error.text, "\"10.0.0.0/33\"");
}

static void with_nothing_to_offer_the_error_lists_what_there_is(void **state)
{
    (void)state;
    struct local_address cable = {{AF_INET, 8, {10, 0, 0, 1}, "eth0"}, STANDING_NO_CARRIER};
    struct interfaces interfaces = {&cable, 1, {"eth*", "ib0"}};
    struct contact contact;
    rc_error error;
    assert_false(interfaces_offer(&interfaces, &contact, &error));
    assert_mentions(error.text, "eth0 10.0.0.1/8 (no carrier)");
    assert_false(interfaces_check_exclude(&interfaces, &error));
    assert_mentions(error.text, "--if-exclude ib0");
}

static void a_host_with_many_addresses_offers_the_first_that_fit(void **state)
{
    (void)state;
    struct local_address many[CONTACT_MAX_ADDRESSES + 5] = {0};
    struct contact contact;
    assert_true(
        interfaces_offer(&(struct interfaces){many, COUNT_OF(many), {"", ""}}, &contact, NULL));
    assert_int_equal(contact.count, CONTACT_MAX_ADDRESSES);
}

static void an_ipv4_caller_of_an_ipv6_socket_is_seen_as_ipv4(void **state)
{
    (void)state;
    struct endpoint mapped = {.port = 7};
    struct address plain;
    assert_true(address_parse("::ffff:10.0.0.1", &mapped.address));
    assert_true(address_parse("10.0.0.1", &plain));
    union socket_address socket_address = endpoint_to_socket(&mapped);
    struct endpoint seen = endpoint_from_socket(&socket_address.any);
    assert_true(address_equal(&seen.address, &plain));
    assert_int_equal(seen.port, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_subnet_comes_first_and_a_bridge_last),
        cmocka_unit_test(the_address_that_worked_before_beats_all),
        cmocka_unit_test(equals_keep_the_peers_order),
        cmocka_unit_test(an_address_that_we_have_too_is_dialled_only_on_our_own_host),
        cmocka_unit_test(a_link_local_address_is_tried_on_each_of_our_links),
        cmocka_unit_test(the_candidates_are_bounded_and_a_good_address_is_never_crowded_out),
        cmocka_unit_test(lists_match_by_name_glob_address_and_subnet),
        cmocka_unit_test(a_bad_subnet_is_named),
        cmocka_unit_test(with_nothing_to_offer_the_error_lists_what_there_is),
        cmocka_unit_test(a_host_with_many_addresses_offers_the_first_that_fit),
        cmocka_unit_test(an_ipv4_caller_of_an_ipv6_socket_is_seen_as_ipv4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
