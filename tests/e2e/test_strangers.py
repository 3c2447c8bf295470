"""Whoever reaches a daemon's port without the key changes nothing, and costs bounded memory."""
import os
import signal
from pathlib import Path

import pytest

from harness import DEEP, PATIENT
from process import wait_until
from test_repair import Counting, reset_links

STRANGERS = Path(__file__).with_name("strangers.py")
PORT = 50000
ONE_PORT = ("--ports", PORT)
CROWD = 300
MAX_STRANGERS = 32  # as in oob/callers.c


def gather_crowd(site, kind, host):
    """They call from the last node, and are all at the port when this returns."""
    where = (site.address(host), PORT)
    crowd = site.command(STRANGERS, "call", kind, CROWD, *where, host=site.nodes[-1])
    crowd.wait_for_out("hung up", count=3)
    return crowd


def dismiss(*strangers):
    for each in strangers:
        each.signal(signal.SIGKILL)
        each.wait(status=-signal.SIGKILL)


def descriptors(process):
    return len(os.listdir(process.folder / "fd"))


def wait_for_port(site, host):
    wait_until(lambda: site.tcp(host, "listening"), f"a port on {host}")


@pytest.mark.parametrize("kind", ["silent", "slow", "garbage", "large", "keyless"])
def test_a_crowd_costs_little_and_links_are_still_made_through_it(cluster, sanitized, kind):
    site = cluster(4)
    counting = Counting(site, *ONE_PORT)
    daemon = site.daemon("node1")
    memory, files = int(daemon.status("VmHWM")), descriptors(daemon)

    crowd = gather_crowd(site, kind, "node1")
    wait_until(lambda: int(crowd.out.split()[-2]) >= CROWD - MAX_STRANGERS, "the daemon to hang up")
    assert descriptors(daemon) <= files + MAX_STRANGERS + 1
    site.fault("drop-outgoing", "node1")  # so that node3 has to get through the crowd
    reset_links(site, "node3")
    link = (f"{site.address('node1')}:{PORT}", site.address("node3"))
    wait_until(
        lambda: link in [(own, far.split(":")[0]) for own, far in site.tcp("node1", "established")],
        "node3's new link",
    )
    counting.wait_for_more_from(site.nodes)
    assert sanitized or int(daemon.status("VmHWM")) < memory + 8_000

    job = counting.finish()
    assert (job.failures, job.err) == ({}, "")
    counting.assert_whole(site.nodes)
    dismiss(crowd)


def test_a_few_that_linger_are_hung_up_on_at_the_connect_timeout(cluster):
    site = cluster(1)
    job = site.hold(*site.all, *ONE_PORT, "--connect-timeout", 2)
    few = site.command(STRANGERS, "call", "large", 3, site.address("node1"), PORT)
    few.wait_for_out("hung up on 3 times")
    site.release()
    assert job.wait().err == ""
    dismiss(few)


@pytest.mark.parametrize("files", [1024, 64])
def test_crowds_at_the_root_and_an_inner_daemon_do_not_harm_the_launch(cluster, files):
    site = cluster(7)
    limit = f"ulimit -n {files}"
    site.set_login("node1", limit)
    for node in ("node2", "node3", "node4"):
        site.set_login(node, f"until [ -e {site.scratch}/go ]; do sleep 0.05; done")
    under = ("sh", "-c", f'{limit}; exec "$@"', "-")
    options = (*site.all, *DEEP, *ONE_PORT, *PATIENT)
    job = site.start("run", *options, "hostname", under=under, report=True)
    wait_for_port(site, "node1")
    crowds = [gather_crowd(site, "all", host) for host in ("head", "node1")]
    site.write("go", "")
    assert (job.wait().lines, job.failures) == (site.nodes, {})
    dismiss(*crowds)


def test_a_daemon_of_another_overlay_is_turned_away_though_it_has_the_right_number(cluster):
    site = cluster(2)
    first = site.hold("-H", "node1", *ONE_PORT, ranks=1)
    # The second overlay's daemon 1 is led to the first one's root, and cannot be dialled.
    site.fault("drop-incoming", "node2")
    site.sh(
        "node2",
        f"""nft 'table ip astray {{ chain out {{ type nat hook output priority -100;
            tcp dport {PORT + 1} dnat to {site.address("head")}:{PORT}; }}; }}'""",
    )
    options = ("-H", "node2", "--ports", PORT + 1, "--connect-timeout", 2)
    second = site.run(*options, "echo", "ran", status=125, report=True)
    assert second.out == ""
    attempts = second.failure("node2")["attempts"]
    assert [each["outcome"] for each in attempts if each["from"] == "node2"] == [
        "something else answered"
    ]
    site.release()
    assert (first.wait().lines, first.err) == (["done", "ready"], "")


def test_a_tls_server_without_the_key_is_told_nothing_and_the_next_address_is_used(cluster):
    site = cluster(2)
    site.sh(
        "head",
        f"""cd {site.scratch}
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=head -keyout server.pem -out server.pem
        ip address add 10.66.0.1/24 dev eth0""",
    )
    server = site.command(
        STRANGERS, "serve", site.scratch / "server.pem", site.address("node2"), PORT, host="node2"
    )
    server.wait_for_out("listening")
    site.fault("drop-incoming", "node1")
    site.sh(
        "node1",
        f"""ip route add 10.66.0.0/24 dev eth0
        nft 'table ip astray {{ chain out {{ type nat hook output priority -100;
            ip daddr {site.address("head")} dnat to {site.address("node2")}; }}; }}'""",
    )
    assert site.run("-H", "node1", *ONE_PORT, *PATIENT, "hostname").lines == ["node1"]
    server.wait_for_out("^distrusted")
    dismiss(server)
    assert set(server.lines) == {"listening", "distrusted"}
