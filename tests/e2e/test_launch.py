"""Launches that work."""
import shutil

import pytest

from harness import DEEP
from process import wait_until

ROOTS_CHILDREN = {
    "direct": range(1, 257),
    "linear": [1],
    "binomial": [2**power for power in range(9)],
    "radix": range(1, 33),
    "radix:4": range(1, 5),
}


def test_a_job_runs_on_the_hosts_of_a_file_through_real_ssh(cluster):
    site = cluster(4, sshd=True)
    script = 'echo "$(hostname) $ROLLCALL_RANK/$ROLLCALL_SIZE"'
    job = site.run("--hostfile", site.hostfile, "-N", 2, "sh", "-c", script)
    assert job.lines == [f"node{rank // 2 + 1} {rank}/8" for rank in range(8)]
    assert job.err == ""


@pytest.mark.parametrize("nodes", [1, 2, 37, pytest.param(256, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("routing", ROOTS_CHILDREN)
def test_each_tree_reaches_all_nodes_and_the_root_holds_only_its_children(cluster, routing, nodes):
    site = cluster(nodes)
    job = site.hold(*site.all, "--routing", routing, first="hostname")

    children = sorted(site.address(f"node{n}") for n in ROOTS_CHILDREN[routing] if n <= nodes)

    def peers():
        return sorted(peer.split(":")[0] for _, peer in site.tcp("head", "established"))

    wait_until(lambda: peers() == children, f"links to {children} alone, not {peers()}")
    site.release()
    assert job.wait().lines == sorted(site.nodes + ["ready", "done"] * nodes)


def test_daemons_log_in_to_their_own_children(cluster):
    site = cluster(7, sshd=True)
    for node in site.nodes:
        site.set_login(node, f'echo "${{SSH_CLIENT%% *}}" >{site.scratch}/{node}')
    assert site.run(*site.all, *DEEP, "hostname").lines == site.nodes
    starters = ["head", "head", "node1", "node1", "node2", "node2", "node3"]
    seen = [(site.scratch / node).read_text().strip() for node in site.nodes]
    assert seen == [site.address(starter) for starter in starters]


@pytest.mark.heavy
def test_32_short_ranks_on_each_of_8_nodes_never_hang(cluster):
    site = cluster(8)
    for _ in range(100):
        assert site.run(*site.all, "-N", 32, "true").err == ""


def test_the_head_can_be_one_of_the_hosts(cluster):
    site = cluster(1)
    site.set_login("head", "exit 1")
    assert site.run("-H", "head,node1", "hostname").lines == ["head", "node1"]


def test_the_local_launcher_starts_a_real_daemon_for_each_name(alone):
    job = alone.hold("--launcher", "local", "-H", "a,b,c", ranks=3)
    assert len(alone.daemons()) == 3
    alone.release()
    assert job.wait().out.count("done") == 3


def test_a_job_on_this_machine_needs_no_network_interface(alone):
    assert alone.run("-n", 2, "echo", "hi", under=["unshare", "--net"]).lines == ["hi", "hi"]


def test_a_job_on_this_machine_opens_no_port_to_the_network(alone):
    job = alone.hold("-n", 2, ranks=2)
    ports = [local for local, _ in alone.tcp("head", "listening")]
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == []
    alone.release()
    job.wait()


def test_the_command_runs_from_any_prefix(cluster):
    site = cluster(2)
    moved = shutil.copytree(site.prefix, site.scratch / "moved", symlinks=True)
    for host in site.hosts:
        site.sh(host, f"mount -t tmpfs gone {site.prefix}")
    job = site.command(moved / "bin/rollcall", "run", *site.all, "hostname")
    assert job.wait().lines == site.nodes


def test_an_idle_daemon_is_small(cluster, sanitized):
    site = cluster(4)
    job = site.hold(*site.all)
    sizes = [int(daemon.status("VmRSS")) for daemon in site.daemons()]
    assert len(sizes) == 4
    assert max(sizes) < (80_000 if sanitized else 8_000)
    site.release()
    job.wait()
