"""A failed launch names the host and the cause, blames nobody else, and gives advice that works."""
import os
import pty
import re
import shutil
import signal

import pytest

from harness import DEEP, PATIENT, Capture
from process import wait_until

HASTY = ("--connect-timeout", 3)


def fail(site, *options, hosts=None):
    """Runs a launch that must fail with no rank started."""
    job = site.run(*(hosts or site.all), *options, "echo", "ran", status=125, report=True)
    assert job.out == ""
    assert "daemon did not report back when launched" in job.err
    assert "No rank was started." in job.err
    return job


def assert_works(site, *options):
    assert site.run(*site.all, *options, "hostname").lines == sorted(site.nodes)


def follow_ports_advice(site, job, *firewalled):
    (ports,) = set(re.findall(r"--ports (\d+-\d+)", job.err))
    for host in firewalled:
        site.fault("open", host, ports)
    assert_works(site, "--ports", ports)


def uninstall(site, node):
    site.sh(node, f"mount -t tmpfs gone {site.prefix}")


def stop_sshd(site, node):
    (sshd,) = (each for each in site.processes(node) if each.name == "sshd")
    sshd.signal(signal.SIGKILL)
    wait_until(lambda: not sshd.alive(), "sshd to end")


def wait_until_dialling(site, node):
    wait_until(lambda: site.tcp(node, "syn-sent"), f"{node} to dial")
    return site.daemon(node)


@pytest.fixture
def site(cluster):
    return cluster(3, sshd=True)


def test_unknown_host(site):
    job = fail(site, *PATIENT, hosts=("-H", "node1,nodetwo,node3"))
    job.assert_blames({"nodetwo": "unknown-host"})


def test_login_failed_because_sshd_is_down(site):
    stop_sshd(site, "node2")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "login-failed"})
    assert "Connection refused" in job.err and "Start sshd" in job.err
    site.start_sshd("node2")
    assert_works(site)


def test_login_failed_for_want_of_a_key(site):
    site.sh("node2", "mount --bind /dev/null /run/cluster/sshd/user_key.pub")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "login-failed"})
    assert "Permission denied (publickey)" in job.err and "ssh-copy-id" in job.err
    site.sh("node2", "umount /run/cluster/sshd/user_key.pub")
    assert_works(site)


def test_login_failed_on_an_unknown_host_key_without_a_prompt(site):
    site.sh("head", r"sed -i 's/^\*/node1,node3/' /run/cluster/sshd/known_hosts")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "login-failed"})
    assert "Host key verification failed" in job.err and "accept its key" in job.err
    site.sh("head", "ssh -o StrictHostKeyChecking=accept-new node2 true")
    assert_works(site)


def test_login_timeout_when_ssh_gets_no_answer(site):
    site.fault("drop-ssh", "node2")
    fail(site, "--launch-timeout", 4).assert_blames({"node2": "login-timeout"})


def test_login_timeout_when_a_login_script_hangs(site):
    site.set_login("node2", "echo 'Mounting your home'; exec cat >/dev/null")
    job = fail(site, "--launch-timeout", 4)
    job.assert_blames({"node2": "login-timeout"})
    assert "Mounting your home" in job.err


def test_not_installed_and_the_advice_of_prefix(site):
    elsewhere = shutil.copytree(site.prefix, site.scratch / "elsewhere", symlinks=True)
    uninstall(site, "node2")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "not-installed"})
    assert str(site.rollcall) in job.err and "--prefix" in job.err
    assert_works(site, "--prefix", elsewhere)


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh", "fish"])
def test_not_installed_whatever_the_login_shell(site, shell):
    site.set_login("node2", "export XDG_RUNTIME_DIR=$HOME", shell)
    uninstall(site, "node2")
    fail(site, *PATIENT).assert_blames({"node2": "not-installed"})


def test_not_installed_when_a_library_is_missing(site):
    (library,) = re.findall(r"=> (\S*libevent\S*)", site.sh("head", f"ldd {site.rollcall}"))
    site.sh("node2", f"mount --bind /dev/null {library}")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "not-installed"})
    assert "libevent" in job.err and "Install that library" in job.err
    site.sh("node2", f"umount {library}")
    assert_works(site)


def test_version_mismatch_and_the_advice_of_prefix(site):
    elsewhere = shutil.copytree(site.prefix, site.scratch / "elsewhere", symlinks=True)
    # Every version begins its greeting with these four words.
    future = (
        "#!/bin/sh\necho @rollcall hello 999 9.9.9 and what else it says; exec cat >/dev/null\n"
    )
    site.sh("node2", f"mount --bind {site.write('future', future, mode=0o755)} {site.rollcall}")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "version-mismatch"})
    assert "9.9.9" in job.err and "--prefix" in job.err
    assert_works(site, "--prefix", elsewhere)


@pytest.mark.parametrize("status", [0, 3])
def test_daemon_exited_when_a_login_ends_without_starting_it(site, status):
    site.set_login("node2", f"echo 'This node is closed today'; exit {status}")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "daemon-exited"})
    assert "This node is closed today" in job.err


def test_daemon_exited_when_it_is_killed_while_linking(site):
    site.fault("drop", "node2")
    job = site.start("run", *site.all, *PATIENT, "true", report=True)
    wait_until_dialling(site, "node2").signal(signal.SIGKILL)
    job.wait(status=125).assert_blames({"node2": "daemon-exited"})


def test_firewall_drop_is_reported_in_about_10_s_by_default(site):
    site.fault("drop", "node2")
    job = site.run(*site.all, "echo", "ran", status=125, report=True, timeout=20)
    job.assert_blames({"node2": "firewall-drop"})
    assert job.out == ""
    assert "rollcall: node2 - daemon did not report back when launched\n" in job.err
    assert re.search(r"the daemon is running \(pid \d+\), .* in 10 s", job.err)
    assert re.search(r"node2 +-> head +10\.77\.0\.1:\d+ \(eth0\) +no answer", job.err)
    assert re.search(r"head +-> node2 +10\.77\.1\.2:\d+ \(eth0\) +no answer", job.err)
    assert job.err.endswith("2 of 3 daemons reported back. No rank was started.\n")


def test_firewall_drop_and_the_advice_of_ports(site):
    site.fault("drop", "node2")
    follow_ports_advice(site, fail(site, *HASTY), "node2")


def test_firewall_drop_and_the_advice_of_a_tunnel(site):
    site.fault("drop", "node2")
    assert "--tunnel" in fail(site, *HASTY).err
    assert_works(site, "--tunnel")


def test_firewall_drop_is_told_among_decoys(site):
    site.fault("decoys")
    site.fault("drop", "node2")
    fail(site, *HASTY).assert_blames({"node2": "firewall-drop"})


@pytest.mark.parametrize("kind", ["reject", "reset"])
def test_firewall_reject_is_reported_at_once_and_the_advice_of_ports(site, kind):
    site.fault(kind, "node2")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "firewall-reject"})
    follow_ports_advice(site, job, "node2")


@pytest.mark.parametrize("address", ["10.55.0.2/24", "fd77::2/64 nodad"], ids=["subnet", "family"])
def test_no_route_and_the_advice_of_a_tunnel(cluster, address):
    site = cluster(3)
    site.sh("node2", f"ip address flush dev eth0; ip address add {address} dev eth0")
    job = fail(site, *PATIENT)
    job.assert_blames({"node2": "no-route"})
    assert "--tunnel" in job.err
    assert_works(site, "--tunnel")


def test_mtu_and_the_advice_to_lower_it(site):
    site.fault("mtu", "node2")
    job = fail(site, *HASTY)
    job.assert_blames({"node2": "mtu"})
    assert "MTU" in job.err
    site.sh("node2", "ip link set eth0 mtu 1000")
    assert_works(site)


def test_hung_when_a_daemon_stops_while_linking(site):
    site.fault("drop-outgoing", "node2")
    site.fault("drop-incoming", "node2")
    job = site.start("run", *site.all, "--connect-timeout", 8, "true", report=True)
    daemon = wait_until_dialling(site, "node2")
    daemon.signal(signal.SIGSTOP)
    site.fault("heal", "node2")
    job.wait(status=125).assert_blames({"node2": "hung"})
    daemon.signal(signal.SIGCONT)


def test_unreachable_when_a_host_vanishes_while_linking(site):
    site.fault("drop", "node2")
    options = ("--connect-timeout", 8, "--heartbeat-timeout", 3)
    job = site.start("run", *site.all, *options, "true", report=True)
    wait_until_dialling(site, "node2")
    site.fault("vanish", "node2")
    job.wait(status=125).assert_blames({"node2": "unreachable"})


def test_several_faults_in_a_deep_tree_are_each_named_and_hide_nobody(cluster):
    site = cluster(20, sshd=True)
    site.fault("drop", "node1")  # above node3 and node4
    stop_sshd(site, "node2")  # above node5 and node6
    uninstall(site, "node3")  # above node7 and node8
    site.fault("reject", "node6")  # above node13 and node14
    site.set_login("node8", "exit 0")  # above node17 and node18
    site.fault("mtu", "node9")  # above node19 and node20
    site.fault("drop", "node17")
    job = fail(site, *DEEP, "--connect-timeout", 6)
    job.assert_blames(
        {
            "node1": "firewall-drop",
            "node2": "login-failed",
            "node3": "not-installed",
            "node6": "firewall-reject",
            "node8": "daemon-exited",
            "node9": "mtu",
            "node17": "firewall-drop",
        }
    )
    assert "13 of 20 daemons reported back" in job.err


@pytest.mark.parametrize("routing", ["linear", "binomial", "direct"])
def test_a_firewalled_node_is_named_alone_on_every_tree(cluster, routing):
    site = cluster(7)
    site.fault("drop", "node2")
    fail(site, "--fanout", 2, "--routing", routing, *HASTY).assert_blames(
        {"node2": "firewall-drop"}
    )


@pytest.mark.heavy
def test_200_hosts_with_one_cause_are_one_paragraph(cluster):
    site = cluster(202)
    faulty = site.nodes[1:201]
    site.sh("head", f"for node in {' '.join(faulty)}; do fault drop $node; done")
    job = fail(site, "--connect-timeout", 8)
    job.assert_blames(dict.fromkeys(faulty, "firewall-drop"))
    report = job.err[job.err.index("rollcall: node[2-201] - ") :]
    assert job.err.count("did not report back") == 1
    assert len(report.splitlines()) < 20


@pytest.mark.parametrize("options", [(), DEEP], ids=["flat", "deep"])
def test_when_all_fail_towards_the_head_it_is_called_the_common_factor(cluster, options):
    site = cluster(4, sshd=True)
    site.fault("drop", "head")
    job = fail(site, *options, *HASTY)
    assert set(job.failures.values()) == {"firewall-drop"}
    assert re.search(r"head\b.*common factor|common factor.*\bhead", job.err)
    follow_ports_advice(site, job, "head")


def test_one_bad_node_does_not_put_the_blame_on_the_head(site):
    site.fault("drop", "node2")
    assert "common factor" not in fail(site, *HASTY).err


def start_stuck(site, **options):
    """node2 never links, and node3 never gets past its login."""
    site.fault("drop", "node2")
    site.set_login("node3", "exec cat >/dev/null")
    return site.start("run", *site.all, *PATIENT, "true", report=True, **options)


def test_a_long_wait_says_whom_for_and_at_which_step(site):
    job = start_stuck(site)
    job.wait_for_err("node2")
    job.wait_for_err("node3")
    assert "node2 (connecting)" in job.err and "node3 (logging in)" in job.err
    assert "node1" not in job.err and "\r" not in job.err
    job.interrupt()
    job.wait(status=130)


def test_on_a_terminal_the_wait_is_a_live_line(site):
    controller, terminal = pty.openpty()
    screen = Capture(open(controller, "rb"))
    job = start_stuck(site, stderr=terminal, env={"TERM": "xterm"})
    wait_until(lambda: screen.text().count("node2") >= 2, "the line to be redrawn")
    assert "\n" not in screen.text()
    job.interrupt()
    job.wait(status=130)
    os.close(terminal)


def test_ctrl_c_prints_the_evidence_so_far(site):
    job = start_stuck(site)
    job.wait_for_err("node2")
    job.interrupt()
    job.wait(status=130)
    assert re.search(r"node2 +-> head +10\.77\.0\.1:\d+ \(eth0\) +no answer", job.err)
    assert set(job.failures) == {"node2", "node3"}
