"""--transport rdma, on Soft-RoCE in one QEMU guest that all of these tests share."""
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from cluster import CHECKOUT
from guest import DEADLINE, Guest
from harness import DEEP, PATIENT, Job
from process import wait_until

pytestmark = pytest.mark.heavy

NODES = ["node1", "node2", "node3", "node4"]
ALL = ("-H", ",".join(NODES), *DEEP)
TWO = ("-H", "node1,node2")
TIMEOUT = 5
HASTY = (*PATIENT, "--heartbeat-timeout", TIMEOUT)
HOLD = ("sh", "-c", "echo ready; exec sleep 3000")
ROLLCALL = "/run/prefix/bin/rollcall"


class GuestJob(Job):
    """A Job on the guest's head. `around` is a line of shell with {} for the command."""

    def __init__(self, fabric, subcommand, *args, around="{}"):
        self.report_file = fabric.guest.shared / f"report-{len(fabric.jobs)}.json"
        report = ["--report", self.report_file.name] if subcommand != "info" else []
        self.argv = [ROLLCALL, subcommand, "--transport", "rdma", *report, *map(str, args)]
        command = shlex.join(["ssh", "-T", "-x", "-o", "BatchMode=yes", "head"])
        command += " " + shlex.quote("exec " + shlex.join(self.argv))
        self.script = fabric.guest.start(around.replace("{}", command))
        fabric.jobs.append(self)

    out = property(lambda self: self.script.read(".out"))
    err = property(lambda self: self.script.read(".err"))

    def describe(self):
        status = self.script.read(".status").strip() or "still running"  # the guest may be gone
        return f"$ {self.script.text}\n{self.out[-2000:]}{self.err[-6000:]}[{status}]"

    def wait(self, status=0, timeout=DEADLINE):
        assert self.script.wait(timeout) == status, self.describe()
        return self

    def wait_until(self, probe, what):
        def check():
            running = self.script.poll() is None
            found = probe()
            assert found or running, f"it ended before {what}:\n{self.describe()}"
            return found

        wait_until(check, what, DEADLINE)
        return self

    def wait_for_ranks(self, count):
        return self.wait_until(lambda: self.out.count("ready") >= count, "the ranks were ready")


class Fabric:
    """The guest's hosts, for one test."""

    def __init__(self, guest):
        self.guest = guest
        self.sh = guest.sh
        self.jobs = []

    def start(self, *args, **options):
        return GuestJob(self, "run", *args, **options)

    def call(self, *args, status=0, **options):
        return GuestJob(self, *args, **options).wait(status)

    def run(self, *args, **options):
        return self.call("run", *args, **options)

    def set_login(self, host, script):
        self.sh(f"echo {shlex.quote(script)} >/run/hosts/{host}.sh")

    def signal(self, name, host):
        """To the host's daemon, or on the head to the launcher."""
        self.sh(f"kill -{name} $(cat /run/hosts/{host}.pid)")

    def unplug(self, host):
        self.sh(f"ip link set to-{host} nomaster")

    def counters(self, name):
        """{host: value} of one of Soft-RoCE's counters."""
        lines = self.sh(f"grep . /sys/class/infiniband/*/ports/1/hw_counters/{name}")
        return {host: int(value) for host, value in re.findall(r"rxe-(\w+)/.*:(\d+)", lines)}

    def random_file(self, size):
        data = random.Random(size).randbytes(size)
        (self.guest.shared / "in").write_bytes(data)
        return data

    def read(self, name):
        return (self.guest.shared / name).read_bytes()


@pytest.fixture(scope="module")
def guest(prefix, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"), prefix)
    try:
        guest.sh("true")
        yield guest
    finally:
        guest.close()


@pytest.fixture
def fabric(request, guest):
    """No process, file, queue pair or sanitizer report may be left."""
    fabric = Fabric(guest)
    request.node.sites = [fabric]
    yield fabric
    assert guest.sh("restore") == ""


# ---- Jobs ----


def test_a_tree_two_levels_deep_runs_over_rdma_alone(fabric):
    before = fabric.counters("rdma_recvs")
    script = "echo $(hostname) $ROLLCALL_SIZE ready; until [ -e go ]; do sleep 0.2; done"
    job = fabric.start(*ALL, *PATIENT, "sh", "-c", script).wait_for_ranks(4)
    tcp = fabric.sh("ss --no-header --all --tcp --numeric '! src 127.0.0.1'")
    pairs = re.findall(
        r"rxe-(\w+)/.* CONNECT .*dst-addr 10.88.0.(\d)", fabric.sh("rdma res show cm_id")
    )
    fabric.sh("touch go")
    assert job.wait().lines == [f"{node} 4 ready" for node in NODES]
    assert tcp == ""
    assert {("node1", "1"), ("node2", "1"), ("node3", "2"), ("node4", "2")} <= set(pairs)
    assert all(after > before[host] for host, after in fabric.counters("rdma_recvs").items())


def test_20_mb_go_through_stdin_and_back_byte_for_byte(fabric):
    data = fabric.random_file(20_000_000)
    before = fabric.counters("rcvd_pkts")
    script = '[ "$(hostname)" != node4 ] || exec cat'
    fabric.run(*ALL, *PATIENT, "--stdin", 3, "sh", "-c", script, around="{} <in >out")
    assert fabric.read("out") == data
    packets = {host: count - before[host] for host, count in fabric.counters("rcvd_pkts").items()}
    least = len(data) // 4096  # no packet carries more
    assert packets["head"] > least and packets["node4"] > least and packets["node1"] > 2 * least
    assert not any(fabric.counters("rcvd_rnr_err").values()), "a receiver was overrun"


def test_a_slow_reader_holds_the_rank_back_and_loses_nothing(fabric):
    data = fabric.random_file(12_000_000)
    reader = "{ head -c 1 >out; echo ready; until [ -e go ]; do sleep 0.2; done; cat >>out; }"
    job = fabric.start(
        *("-H", "node1", *HASTY, "sh", "-c", "cat in; touch written"),
        around="{ {} || echo failed >&2; } | " + reader,
    ).wait_for_ranks(1)
    time.sleep(1.5 * TIMEOUT)  # the pause is what is being tested
    fabric.sh("test ! -e written; touch go")
    assert "failed" not in job.wait().err
    assert fabric.read("out") == data


def test_the_local_launcher_uses_an_rdma_address(fabric):
    before = fabric.counters("rdma_recvs")["head"]
    job = fabric.run("--launcher", "local", "-H", "a,b", *PATIENT, "hostname")
    assert job.lines == ["head", "head"]
    assert fabric.counters("rdma_recvs")["head"] > before


def test_check_reaches_every_pair(fabric):
    job = fabric.call("check", *TWO, *PATIENT, "--all-pairs")
    assert job.report["failed_pairs"] == []
    assert [host["address"] for host in job.report["hosts"]] == ["10.88.0.2", "10.88.0.3"]
    for host in job.report["hosts"]:
        assert host["to_head"] and host["from_head"] and host["round_trip_us"] > 0
        assert 1024 < host["packet_size"] <= 4096


def test_the_pipe_keeps_its_promises(fabric):
    build = Path(os.environ.get("TEST_BUILD", CHECKOUT / "build"))
    subprocess.run(["flock", build, "make", "-s", "-C", build, "tests/guest/pipe_test"], check=True)
    shutil.copy(build / "tests/guest/pipe_test", fabric.guest.shared)
    assert "PASSED" in fabric.sh("on head timeout 200 ./pipe_test 2>&1")


# ---- Daemons and launchers that stop, die or are cut off ----


def test_a_killed_daemon_is_lost_at_once(fabric):
    job = fabric.start(*ALL, *PATIENT, *HOLD).wait_for_ranks(4)
    fabric.signal("KILL", "node1")
    job.wait(status=125).assert_blames({"node1": "daemon-exited"})


def test_a_stopped_daemon_is_hung(fabric):
    job = fabric.start(*TWO, *HASTY, *HOLD).wait_for_ranks(2)
    fabric.signal("STOP", "node2")
    job.wait(status=125).assert_blames({"node2": "hung"})
    fabric.sh("kill -CONT $(cat /run/hosts/node2.pid) || true")


def test_a_host_that_vanishes_is_unreachable(fabric):
    job = fabric.start(*TWO, *HASTY, *HOLD).wait_for_ranks(2)
    fabric.unplug("node2")
    job.wait(status=125).assert_blames({"node2": "unreachable"})


def test_a_launcher_stopped_until_no_credit_is_left_ends_nothing(fabric):
    data = fabric.random_file(2_000_000)
    script = "echo ready >&2; until [ -e go ]; do sleep 0.2; done; cat in"
    job = fabric.start("-H", "node1", *HASTY, "sh", "-c", script, around="{} 2>&1 >out")
    job.wait_for_ranks(1)
    fabric.signal("STOP", "head")
    fabric.sh("touch go")
    time.sleep(2.5 * TIMEOUT)  # the pause is what is being tested
    fabric.signal("CONT", "head")
    job.wait()
    assert fabric.read("out") == data


def test_a_daemon_with_no_credit_still_notices_that_the_head_has_vanished(fabric):
    job = fabric.start("-H", "node1", *HASTY, *HOLD).wait_for_ranks(1)
    fabric.signal("STOP", "head")
    fabric.sh(
        """sent() { cat /sys/class/infiniband/rxe-node1/ports/1/hw_counters/rdma_sends; }
        until [ "$(sent)" = "$(sleep 3; sent)" ]; do :; done
        pgrep -fx 'sleep 3000'"""
    )
    fabric.unplug("head")
    fabric.sh("while pgrep -fx 'sleep 3000' >/dev/null; do sleep 0.2; done")
    fabric.signal("CONT", "head")
    job.wait(status=125)


def test_a_stranger_is_rejected_and_changes_nothing(fabric):
    script = "echo ready; until [ -e go ]; do sleep 0.2; done"
    job = fabric.start("-H", "node1", "--ports", "7000-7001", *PATIENT, "sh", "-c", script)
    job.wait_for_ranks(1)
    said = fabric.sh("on node2 rping -c -I 10.88.0.3 -a 10.88.0.1 -p 7000 2>&1 || touch go")
    assert "RDMA_CM_EVENT_REJECTED, error 28" in said
    job.wait()


# ---- Launches that fail ----


def test_hosts_that_cannot_use_rdma_are_each_named_with_the_reason(fabric):
    fabric.set_login("node1", "mount -t tmpfs none /dev/infiniband")
    fabric.set_login("node3", "ulimit -l 0")
    fabric.sh("ip link set node2 down; ip address flush dev node4")
    job = fabric.run(*ALL, *PATIENT, "true", status=125)
    causes = {node: "no-rdma" for node in NODES} | {"node3": "out-of-resources"}
    job.assert_blames(causes)
    reasons = {"node1": "no RDMA device", "node2": "port 1 is down", "node4": "no active RDMA port"}
    for node, reason in reasons.items():
        assert reason in job.failure(node)["output"] and reason in job.err
    assert "ulimit -l" in job.err and "firewall" not in job.err
    assert re.search(r"head +-> node3 .* rejected", job.err)


def test_a_head_that_can_lock_no_memory_is_the_one_that_is_named(fabric):
    fabric.set_login("head", "ulimit -S -l 0")
    fabric.set_login("node1", "ulimit -S -l 8192")
    job = fabric.run("-H", "node1", *PATIENT, "true", status=125)
    job.assert_blames({"head": "out-of-resources"})
    assert "ulimit -l" in job.err


def test_64_kib_of_lockable_memory_are_enough(fabric):
    data = fabric.random_file(500_000)
    fabric.set_login("head", "ulimit -l 64")  # the nodes inherit it
    fabric.run(*TWO, *PATIENT, "cat", around="{} <in >out")
    assert fabric.read("out") == data


def test_a_fabric_that_drops_everything_is_not_blamed_on_tcp(fabric):
    fabric.unplug("node1")
    job = fabric.run("-H", "node1", *PATIENT, "--connect-timeout", 8, "true", status=125)
    job.assert_blames({"node1": "firewall-drop"})
    assert "RDMA connections between head and node1 are not answered" in job.err


def test_addresses_need_a_port_and_the_nearest_device_comes_first(fabric):
    fabric.set_login(
        "head",
        # Two devices, with the file in which a PCI device would name its CPUs.
        """mount -t tmpfs two /dev/infiniband
        cp -a /run/hosts/node1/* /run/hosts/head/uverbs* /dev/infiniband
        mount -t tmpfs near /sys/class/infiniband
        for name in rxe-head rxe-node1; do
            mkdir -p /sys/class/infiniband/$name/device
            ln -s /sys/devices/virtual/infiniband/$name/* /sys/class/infiniband/$name
        done
        echo 2 >/sys/class/infiniband/rxe-head/device/local_cpus
        echo 1 >/sys/class/infiniband/rxe-node1/device/local_cpus
        taskset -p 1 $$ >/dev/null""",
    )
    info = json.loads(fabric.call("info", "--json").out)
    assert info["features"]["rdma"]
    assert [one["name"] for one in info["interfaces"] if one["usable"]] == ["node1", "head"]
    why = {one["name"]: one["why"] for one in info["interfaces"]}
    assert "near other CPUs" in why["head"] and why["node2"] == "no active RDMA port"


def test_a_head_with_no_device_says_so(fabric):
    fabric.set_login("head", "mount -t tmpfs none /dev/infiniband")
    job = fabric.run(*TWO, "true", status=125)
    assert "head cannot use --transport rdma: there is no RDMA device" in job.err


# ---- Without the guest ----


def test_tcp_loads_no_verbs_library(cluster):
    job = cluster(1).run("-H", "node1", "true", env={"LD_DEBUG": "files"})
    assert "libevent" in job.err and not re.search("rdmacm|ibverbs", job.err)


def test_it_builds_without_rdma_core_and_then_refuses_the_transport(tmp_path):
    script = f"""
        for header in /usr/include/infiniband /usr/include/rdma; do mount -t tmpfs none $header; done
        mount --bind /dev/null $(pkg-config --path librdmacm)
        {CHECKOUT}/configure --quiet --enable-werror --without-pmix CFLAGS=-O0
        make -s -j2 rollcall"""
    subprocess.run(["unshare", "--mount", "sh", "-ec", script], cwd=tmp_path, check=True)

    def rollcall(*args):
        return subprocess.run([tmp_path / "rollcall", *args], capture_output=True, text=True)

    assert re.search(r"features:.* -rdma", rollcall("info").stdout)
    refusal = rollcall("run", "--transport", "rdma", "true")
    assert refusal.returncode == 125
    assert (
        "cannot use --transport rdma: this Rollcall was built without rdma-core" in refusal.stderr
    )
