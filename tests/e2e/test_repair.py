"""A job loses only what was on the node that failed, and nothing at all to a link that failed."""
import contextlib
import random
import re
import signal
import subprocess
from collections import defaultdict

import pytest

from harness import DEEP, PATIENT
from process import wait_until
from test_networks import add_second_network

TIMEOUT = ("--heartbeat-timeout", 3)
NODES = 15
PARENT = {
    "radix:2": lambda n: (n - 1) // 2,
    "binomial": lambda n: n - (1 << n.bit_length() - 1),
    "linear": lambda n: n - 1,
    "direct": lambda n: 0,
}
# Two of a chain and one elsewhere, each with children. With "direct" those are in the launch tree.
INNER = {"radix:2": (1, 3, 6), "binomial": (1, 3, 6), "linear": (2, 3, 9), "direct": (1, 3, 6)}
every_tree = pytest.mark.parametrize("routing", PARENT)

COUNTER = """
import os, signal, time
host, count, ended = os.uname().nodename, 0, []
signal.signal(signal.SIGTERM, lambda *_: ended.append("terminated"))
while not ended and not os.path.exists("finish"):
    os.write(1, "".join(f"{host} {count + n}\\n" for n in range(10)).encode())
    count += 10
    time.sleep(0.02)
os.write(1, f"{host} {ended[0] if ended else 'finished'} {count}\\n".encode())
"""


def name(number):
    return f"node{number}" if number else "head"


class Counting:
    """A job whose ranks, one a node, print numbered lines until they finish or are terminated."""

    def __init__(self, site, *options, routing="radix:2"):
        self.site = site
        self.parent = PARENT[routing]
        program = ["/usr/bin/python3", "-IS", site.write("counter.py", COUNTER)]
        tree = ["--fanout", 2, "--routing", routing]
        self.job = site.start("run", *site.all, *tree, *options, *program, report=True)
        self.wait_for_more_from(site.nodes)

    def wait_for_more_from(self, hosts):
        start = len(self.job.out)

        def all_were_heard():
            assert self.job.running(), self.job.describe()
            return set(hosts) <= set(re.findall(r"(?m)^\w+", self.job.out[start:]))

        wait_until(all_were_heard, f"more lines from {hosts}", 60)

    def finish(self, status=0):
        self.site.write("finish", "")
        return self.job.wait(status)

    def assert_whole(self, hosts, how="finished"):
        """Each of these hosts' lines came once and in order, as did whatever came from others."""
        lines = defaultdict(list)
        for line in self.job.out.splitlines():
            host, _, rest = line.partition(" ")
            lines[host].append(rest)
        for host in self.site.nodes:
            got = lines[host]
            last = got.pop() if not got[-1].isdigit() else None
            wrong = [(place, line) for place, line in enumerate(got) if line != str(place)]
            assert wrong[:1] == [], f"{host}'s lines"
            assert host not in hosts or last == f"{how} {len(got)}", f"{host}'s last line"


def peers(site, host):
    return {peer.split(":")[0] for _, peer in site.tcp(host, "established")}


def reset_links(site, host):
    site.sh(host, "ss --kill --tcp state established")


def wait_for_stranded_data(site, host):
    """Until the host's kernel is resending output, which a reset would now destroy."""

    def stranded():
        sockets = site.sh(host, "ss --no-header --tcp --options state established")
        return any(int(size) > 500 for size in re.findall(r"(?m)^\d+ +(\d+) .*timer:", sockets))

    wait_until(stranded, f"unacknowledged data on {host}")


def all_but(site, hosts):
    return [node for node in site.nodes if node not in hosts]


def wake(*daemons):
    for daemon in daemons:
        with contextlib.suppress(OSError):
            daemon.signal(signal.SIGCONT)


def wait_until_empty(site, hosts):
    def left():
        return [each for each in site.processes() if each.host in hosts and each.name != "host"]

    wait_until(lambda: not left(), f"the end of all processes on {hosts}")


# ---- Links ----


@every_tree
def test_a_reset_that_destroys_data_in_flight_loses_and_repeats_nothing(cluster, routing):
    site = cluster(7)
    counting = Counting(site, routing=routing)
    for host in ("node1", "node3", "node7"):
        site.fault("drop", host)
        wait_for_stranded_data(site, host)
        reset_links(site, host)
        site.fault("heal", host)
        counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


def test_bulk_data_survives_resets_in_both_directions(cluster):
    site = cluster(3)
    chance = random.Random(1)
    pieces = [chance.randbytes(2 << 20) for _ in range(12)]
    ranks = ("sh", "-c", "[ $ROLLCALL_RANK != 2 ] || exec cat")
    options = ("--routing", "linear", "--stdin", 2)
    job = site.start("run", *site.all, *options, *ranks, stdin=subprocess.PIPE)
    with job.popen.stdin as stdin:
        for piece in pieces:
            stdin.write(piece)
            reset_links(site, chance.choice(site.hosts))
    assert job.wait().out_bytes == b"".join(pieces)


@every_tree
def test_an_outage_shorter_than_the_timeout_loses_and_repeats_nothing(cluster, routing):
    site = cluster(7)
    counting = Counting(site, routing=routing)
    site.fault("vanish", "node1")
    counting.job.wait_for_err("node1")
    site.fault("heal", "node1")
    counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


@pytest.mark.parametrize("host", ["head", "node1", "node3", "node7"])
@pytest.mark.parametrize("routing", ["radix:2", "linear"], ids=["own-login", "anothers-login"])
def test_a_firewall_that_resets_and_refuses_is_not_taken_for_a_death(cluster, host, routing):
    site = cluster(7, sshd=True)
    counting = Counting(site, routing=routing)
    site.fault("reset", host)
    counting.job.wait_for_err("node")
    site.fault("heal", host)
    counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


def test_a_death_behind_a_reset_is_found_through_anothers_login(cluster):
    site = cluster(4, sshd=True)
    job = site.hold(*site.all, "--routing", "linear", "--heartbeat-timeout", 600, report=True)
    daemon = site.daemon("node4")
    daemon.signal(signal.SIGSTOP)  # with a heartbeat unread, its socket resets when it dies
    unread = "ss --no-header --tcp state established '( not sport = :22 )'"
    wait_until(lambda: site.sh("node4", unread).split()[0] != "0", "an unread heartbeat")
    daemon.signal(signal.SIGKILL)
    job.wait(status=125).assert_blames({"node4": "daemon-exited"})


def test_an_outage_of_the_whole_network_loses_and_repeats_nothing(cluster):
    site = cluster(7)
    counting = Counting(site)
    for host in site.hosts:
        site.fault("drop", host)
    counting.job.wait_for_err("node")
    for host in site.hosts:
        site.fault("heal", host)
    counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


@pytest.mark.parametrize("node", ["node1", "node4"], ids=["inner", "leaf"])
def test_a_link_moves_to_a_second_network(cluster, node):
    site = cluster(4)
    add_second_network(site)
    counting = Counting(site, *PATIENT)
    for dead, alive in (("10.88.", "10.77."), ("10.77.", "10.88."), ("10.88.", "10.77.")):
        site.fault("heal", node)
        site.fault("cut", node, f"{dead}0.0/16")
        wait_until(lambda: {peer[:6] for peer in peers(site, node)} == {alive}, f"links in {alive}")
        counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


def test_a_node_that_loses_the_way_to_its_parent_alone_moves_to_the_root(cluster):
    site = cluster(7)
    counting = Counting(site, *PATIENT)
    site.fault("cut", "node3", site.address("node1"))
    wait_until(lambda: site.address("node3") in peers(site, "head"), "a link to the root")
    counting.wait_for_more_from(site.nodes)
    assert counting.finish().failures == {}
    counting.assert_whole(site.nodes)


# ---- Inner daemons ----

fates = pytest.mark.parametrize(
    "number, cause, timeouts",
    [(signal.SIGKILL, "daemon-exited", PATIENT), (signal.SIGSTOP, "hung", TIMEOUT)],
    ids=["killed", "frozen"],
)


def strike(site, numbers, signal_number):
    victims = {name(number): site.daemon(name(number)) for number in numbers}
    for each in (signal.SIGSTOP, signal_number):  # so that none sees another go
        for daemon in victims.values():
            daemon.signal(each)
    return victims


@every_tree
@fates
def test_the_abort_reaches_the_orphans_and_their_output_is_drained(
    cluster, routing, number, cause, timeouts
):
    site = cluster(NODES)
    counting = Counting(site, *timeouts, routing=routing)
    victims = strike(site, INNER[routing], number)
    counting.job.wait(status=125).assert_blames(dict.fromkeys(victims, cause))
    counting.assert_whole(all_but(site, victims), "terminated")
    wake(*victims.values())


@every_tree
@fates
def test_with_keep_going_the_orphans_attach_to_an_ancestor_and_finish(
    cluster, routing, number, cause, timeouts
):
    site = cluster(NODES)
    counting = Counting(site, "--keep-going", *timeouts, routing=routing)
    victims = strike(site, INNER[routing], number)
    survivors = all_but(site, victims)

    def is_attached(node):
        near = peers(site, name(node))
        while node:
            node = counting.parent(node)
            if name(node) not in victims and site.address(name(node)) in near:
                return True
        return False

    for node in range(1, NODES + 1):
        if name(node) in survivors and name(counting.parent(node)) in victims:
            wait_until(lambda: is_attached(node), f"a new parent for node{node}")
    counting.wait_for_more_from(survivors)
    counting.finish(status=125).assert_blames(dict.fromkeys(victims, cause))
    counting.assert_whole(survivors)
    wake(*victims.values())


def test_daemons_die_one_after_another_until_one_leaf_is_left(cluster):
    site = cluster(6)
    counting = Counting(site, "--keep-going", *PATIENT, routing="linear")
    victims = ["node3", "node2", "node5", "node1", "node4"]
    for victim in victims:
        site.daemon(victim).signal(signal.SIGKILL)
        counting.job.wait_for_err(victim)
        counting.wait_for_more_from(["node6"])
    counting.finish(status=125).assert_blames(dict.fromkeys(victims, "daemon-exited"))
    counting.assert_whole(["node6"])


def test_the_orphans_of_a_host_that_vanished_finish(cluster):
    site = cluster(7)
    counting = Counting(site, "--keep-going", *TIMEOUT)
    site.fault("vanish", "node1")
    wait_until_empty(site, ["node1"])
    counting.wait_for_more_from(all_but(site, ["node1"]))
    counting.finish(status=125).assert_blames({"node1": "unreachable"})
    counting.assert_whole(all_but(site, ["node1"]))


# ---- The cut-off side ----


@pytest.mark.parametrize(
    "far_side",
    [("node1", "node3", "node4", "node7"), ("node1", "node3", "node5")],
    ids=["a-subtree", "across-subtrees"],
)
def test_the_far_side_of_a_partition_ends_itself_and_the_near_side_finishes(cluster, far_side):
    site = cluster(7)
    counting = Counting(site, "--keep-going", *TIMEOUT, "--connect-timeout", 3)
    near_side = all_but(site, far_side)
    ports = ", ".join(f'"to-{node}"' for node in far_side)
    site.sh(
        "head",
        f"""nft 'table bridge partition {{
            chain in {{ type filter hook input priority 0; iifname {{ {ports} }} drop; }}
            chain out {{ type filter hook output priority 0; oifname {{ {ports} }} drop; }}
            chain across {{ type filter hook forward priority 0;
                iifname {{ {ports} }} oifname != {{ {ports} }} drop;
                iifname != {{ {ports} }} oifname {{ {ports} }} drop; }}
        }}'""",
    )
    wait_until_empty(site, far_side)
    counting.wait_for_more_from(near_side)
    counting.finish(status=125).assert_blames(dict.fromkeys(far_side, "unreachable"))
    counting.assert_whole(near_side)


@pytest.mark.parametrize("node", ["node1", "node3", "node7"], ids=["top", "middle", "leaf"])
def test_a_lost_daemon_that_wakes_ends_its_ranks_and_takes_nobody_with_it(cluster, node):
    site = cluster(7)
    counting = Counting(site, "--keep-going", *TIMEOUT)
    daemon = site.daemon(node)
    daemon.signal(signal.SIGSTOP)
    counting.job.wait_for_err(f"{node} is lost")
    counting.wait_for_more_from(all_but(site, [node]))
    wake(daemon)
    wait_until_empty(site, [node])
    counting.wait_for_more_from(all_but(site, [node]))
    counting.finish(status=125).assert_blames({node: "hung"})
    counting.assert_whole(all_but(site, [node]))


# ---- SIGKILL ----


@pytest.mark.parametrize("whom", ["daemon", "keeper", "both"])
def test_sigkill_on_an_inner_node_leaves_no_rank_there_while_the_job_goes_on(cluster, whom):
    site = cluster(4)
    counting = Counting(site, "--keep-going", *PATIENT)
    daemon = site.daemon("node1")
    (rank,) = (each for each in site.processes("node1") if each.name == "python3")
    (keeper,) = (each for each in site.processes("node1") if each.pid == rank.parent)
    victims = {"daemon": [daemon], "keeper": [keeper], "both": [daemon, keeper]}[whom]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            victim.signal(number)
    wait_until(lambda: not rank.alive(), "the rank's end")
    survivors = all_but(site, ["node1"])
    counting.wait_for_more_from(survivors)
    job = counting.finish(status=125)
    assert set(re.findall(r"node\d+", job.err)) == {"node1"}
    counting.assert_whole(survivors)


def test_sigkill_of_the_launcher_reaches_the_nodes_below_a_frozen_daemon(cluster):
    site = cluster(7)
    job = site.hold(*site.all, *DEEP, *TIMEOUT)
    daemon = site.daemon("node1")
    daemon.signal(signal.SIGSTOP)
    job.signal(signal.SIGKILL)
    job.wait(status=-signal.SIGKILL)
    wait_until_empty(site, all_but(site, ["node1"]))
    wake(daemon)


@pytest.mark.parametrize("firewall", ["drop-incoming", "drop-outgoing"])
@pytest.mark.parametrize("host", ["head", "node1"])
def test_sigkill_of_the_launcher_passes_a_one_way_firewall_at_once(cluster, host, firewall):
    site = cluster(7)
    site.fault(firewall, host)
    job = site.hold(*site.all, *DEEP, "--heartbeat-timeout", 600)
    job.signal(signal.SIGKILL)
    job.wait(status=-signal.SIGKILL)
    site.assert_clean()
