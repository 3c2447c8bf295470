"""Awkward networks that Rollcall gets through, and the options that steer it."""
import re

import pytest

from harness import DEEP, PATIENT


def readdress(site, addresses):
    """Replaces the hosts' addresses, in /etc/hosts too."""
    for host, own in addresses.items():
        adds = (f"ip address add {each} dev eth0 {'nodad' if ':' in each else ''}" for each in own)
        site.sh(host, "\n".join(["ip address flush dev eth0", *adds]))
    names = (f"{each.split('/')[0]} {host}\n" for host, own in addresses.items() for each in own)
    site.path("head", "/etc/hosts").write_text("127.0.0.1 localhost\n" + "".join(names))


def add_second_network(site):
    """Gives every host an eth1 in 10.88.0.0/24."""
    site.sh("head", "ip link add eth1 type bridge; ip link set eth1 up")
    for number, host in enumerate(site.hosts, 1):
        if host != "head":
            site.sh(host, f"ip link add eth1 type veth peer name to1-{host} netns 1")
            site.sh("head", f"ip link set to1-{host} master eth1 up")
        site.sh(host, f"ip address add 10.88.0.{number}/24 dev eth1; ip link set eth1 up")
    site.wait_for_carriers()


def put_behind_nat(site, inside, gateway):
    site.sh(
        gateway,
        """ip address add 192.168.50.254/24 dev eth0
        sysctl -w net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0
        sysctl -w net.ipv4.conf.eth0.send_redirects=0
        nft 'add table ip nat; add chain ip nat out { type nat hook postrouting priority 100; }
             add rule ip nat out ip saddr 192.168.50.0/24 masquerade'""",
    )
    for number, host in enumerate(inside, 1):
        site.sh(
            host,
            f"""ip address flush dev eth0; ip address add 192.168.50.{number}/24 dev eth0
            ip route add default via 192.168.50.254""",
        )


def assert_works_in_silence(site, *options):
    job = site.run(*site.all, *options, "hostname")
    assert (job.lines, job.err) == (site.nodes, "")


@pytest.mark.parametrize("sshd", [False, True], ids=["stand-in", "sshd"])
def test_decoy_interfaces_are_passed_over_in_silence(cluster, sshd):
    site = cluster(4, sshd=sshd)
    site.fault("decoys")
    assert_works_in_silence(site, *DEEP, *PATIENT)


@pytest.mark.heavy
def test_a_dead_address_that_looks_best_costs_under_half_a_second(cluster):
    site = cluster(2)
    site.fault("decoys")
    for number, node in enumerate(site.nodes, 2):  # now it is in a shared subnet, and listed first
        site.sh(node, f"ip address add 10.98.0.{number}/24 dev eth0")
    assert_works_in_silence(site, "--connect-timeout", 0.5)


def test_ipv6_alone(cluster):
    site = cluster(4, sshd=True)
    readdress(site, {host: [f"fd77::{n}/64"] for n, host in enumerate(site.hosts, 1)})
    assert_works_in_silence(site, *DEEP)


def test_mixed_stacks(cluster):
    site = cluster(3, sshd=True)
    addresses = {
        "head": ["10.77.0.1/16", "fd77::1/64"],
        "node1": ["10.77.1.1/16"],
        "node2": ["fd77::3/64"],
        "node3": ["10.77.1.3/16", "fd77::4/64"],
    }
    readdress(site, addresses)
    assert_works_in_silence(site)
    # node2 and its parent node1 now share no family.
    assert site.run(*site.all, "--routing", "linear", "hostname").lines == site.nodes


@pytest.mark.parametrize("form", ["fe80::{}/64", "169.254.7.{}/16"], ids=["ipv6", "ipv4"])
def test_link_local_addresses_alone(cluster, form):
    site = cluster(4)
    readdress(site, {host: [form.format(n)] for n, host in enumerate(site.hosts, 1)})
    assert_works_in_silence(site, *DEEP)


@pytest.mark.parametrize("entry", ["", "127.0.1.1 head"], ids=["unknown", "loopback"])
def test_nodes_that_cannot_resolve_the_heads_name(cluster, entry):
    site = cluster(2, sshd=True)
    site.write("hosts", f"127.0.0.1 localhost\n{entry}\n")
    for node in site.nodes:
        site.sh(node, "mount --bind hosts /etc/hosts")
    assert_works_in_silence(site)


@pytest.mark.parametrize("fault", [("drop-incoming", "head"), ("drop-outgoing", "node2")], ids=str)
def test_where_a_node_cannot_dial_the_head_dials_within_2_s_and_says_so_once(cluster, fault):
    site = cluster(3, sshd=True)
    site.fault(*fault)
    job = site.run(*site.all, "--connect-timeout", 2, "hostname")
    assert job.lines == site.nodes
    assert len(job.err.splitlines()) == 1


def test_nodes_that_cannot_be_dialled(cluster):
    site = cluster(2, sshd=True)
    for node in site.nodes:
        site.fault("drop-incoming", node)
    assert_works_in_silence(site)


def test_a_head_behind_nat(cluster):
    site = cluster(3, sshd=True)
    put_behind_nat(site, ["head"], gateway="node3")
    job = site.run("-H", "node1,node2", "--connect-timeout", 2, "hostname")
    assert job.lines == ["node1", "node2"]
    assert len(job.err.splitlines()) == 1


def test_nodes_behind_nat(cluster):
    site = cluster(3)
    put_behind_nat(site, ["node1", "node2"], gateway="node3")
    job = site.run("-H", "node1,node2", "hostname")
    assert (job.lines, job.err) == (["node1", "node2"], "")


def test_a_node_cut_off_from_its_parent_but_not_from_the_root(cluster):
    site = cluster(7, sshd=True)
    site.fault("cut", "node3", "node1")
    job = site.run(*site.all, *DEEP, "hostname", report=True)
    assert (job.lines, job.failures) == (site.nodes, {})


@pytest.mark.parametrize(
    "option, subnet",
    [
        (("--if-include", "eth1"), "10.88."),
        (("--if-include", "ib*,eth[1-9]"), "10.88."),
        (("--if-include", "10.88.0.0/24"), "10.88."),
        (("--if-include", "eth0"), "10.77."),
        (("--if-exclude", "eth0"), "10.88."),
        (("--if-exclude", "10.88.0.0/16"), "10.77."),
    ],
    ids=str,
)
def test_interface_lists_choose_the_network(cluster, option, subnet):
    site = cluster(2)
    add_second_network(site)
    job = site.hold(*site.all, *option)
    ends = [end for link in site.tcp("head", "established") for end in link]
    assert len(ends) >= 4
    assert [end for end in ends if not end.startswith(subnet)] == []
    site.release()
    job.wait()


@pytest.mark.parametrize("option", ["--if-include", "--if-exclude"])
def test_an_interface_list_that_matches_nothing_lists_what_there_is(cluster, option):
    site = cluster(2)
    job = site.run(*site.all, option, "ib7", "echo", "ran", status=125)
    assert job.out == ""
    assert "ib7" in job.err
    assert re.search(r"eth0 +10\.77\.0\.1", job.err)


def test_if_exclude_may_match_on_a_node_alone(cluster):
    site = cluster(2)
    site.sh("node2", "ip link add ib7 type bridge; ip address add 10.55.0.1/24 dev ib7")
    assert_works_in_silence(site, "--if-exclude", "ib7")


def test_a_node_that_lacks_the_included_interface_is_named_with_what_it_has(cluster):
    site = cluster(3)
    add_second_network(site)
    site.sh("node2", "ip link delete eth1")
    job = site.run(*site.all, *PATIENT, "--if-include", "eth1", "true", status=125, report=True)
    assert set(job.failures) == {"node2"}
    assert re.search(r"eth0 +10\.77\.1\.2", job.err)


def test_every_daemon_listens_on_one_port_of_the_range(cluster):
    site = cluster(3)
    job = site.hold(*site.all, "--ports", "50000-50002")
    for host in site.hosts:
        listening = {local for local, _ in site.tcp(host, "listening") if "127.0.0.1" not in local}
        (port,) = {int(local.rpartition(":")[2]) for local in listening}
        assert 50000 <= port <= 50002
    site.release()
    job.wait()


def test_a_range_with_no_free_port_is_an_error(cluster):
    site = cluster(1, sshd=True)
    assert "22" in site.run(*site.all, "--ports", "22-22", "true", status=125).err


def test_a_tunnel_carries_bulk_data_and_the_nodes_below_it(cluster):
    site = cluster(4, sshd=True)
    for host in site.hosts:
        site.fault("drop", host)
    data = "".join(f"{number}\n" for number in range(500_000))
    job = site.run(*site.all, *DEEP, "--tunnel", "--stdin", 3, "cat", stdin=data)
    assert (len(job.out), job.out == data) == (len(data), True)
