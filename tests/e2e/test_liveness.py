"""Daemons and launchers that stop, die or are cut off while a job runs."""
import signal
import time

import pytest

from harness import DEEP, PATIENT

TIMEOUT = 3


@pytest.mark.parametrize("node", ["node1", "node4"], ids=["inner", "leaf"])
def test_a_stopped_daemon_is_lost_at_the_timeout_as_hung(cluster, node):
    site = cluster(4, sshd=True)
    job = site.hold(*site.all, *DEEP, "--heartbeat-timeout", TIMEOUT, report=True)
    daemon = site.daemon(node)
    daemon.signal(signal.SIGSTOP)
    job.wait(status=125).assert_blames({node: "hung"})
    assert f"rollcall: {node} - daemon did not report back for {TIMEOUT} s" in job.err
    if daemon.alive():
        daemon.signal(signal.SIGCONT)  # it must now end its ranks and go


@pytest.mark.parametrize("node", ["node1", "node4"], ids=["inner", "leaf"])
def test_a_pulled_cable_is_lost_at_the_timeout_as_unreachable(cluster, node):
    site = cluster(4)
    job = site.hold(*site.all, *DEEP, "--heartbeat-timeout", TIMEOUT, report=True)
    site.fault("vanish", node)
    job.wait(status=125).assert_blames({node: "unreachable"})
    assert f"rollcall: {node} - daemon did not report back for {TIMEOUT} s" in job.err


def test_a_node_whose_cable_is_pulled_ends_its_ranks_by_itself(cluster):
    site = cluster(2, sshd=True)
    job = site.hold(*site.all, "--heartbeat-timeout", TIMEOUT, report=True)
    site.fault("vanish", "node2")
    job.wait(status=125).assert_blames({"node2": "unreachable"})
    site.assert_clean()


@pytest.mark.parametrize("fault", ["stopped", "cable"])
def test_by_default_a_silent_daemon_is_named_in_5_s_and_may_come_back(cluster, fault):
    site = cluster(3, sshd=True)
    job = site.hold(*site.all, report=True)
    daemon = site.daemon("node2")
    if fault == "stopped":
        daemon.signal(signal.SIGSTOP)
    else:
        site.fault("vanish", "node2")
    job.wait_for_err("node2", timeout=5 + 2)  # silence is counted in whole ticks

    daemon.signal(signal.SIGCONT)
    site.fault("heal", "node2")
    site.release()
    assert job.wait().out.count("done") == 3
    assert job.failures == {}
    assert "node1" not in job.err and "node3" not in job.err


@pytest.mark.parametrize("node", ["node1", "node4"], ids=["inner", "leaf"])
def test_a_killed_daemon_is_lost_at_once(cluster, node):
    site = cluster(4, sshd=True)
    job = site.hold(*site.all, *DEEP, *PATIENT, report=True)
    site.daemon(node).signal(signal.SIGKILL)
    job.wait(status=125).assert_blames({node: "daemon-exited"})


def test_with_keep_going_the_others_finish_and_the_status_is_still_125(cluster):
    site = cluster(3)
    job = site.hold(*site.all, "--keep-going", report=True)
    site.daemon("node2").signal(signal.SIGKILL)
    job.wait_for_err("node2")
    site.release()
    job.wait(status=125).assert_blames({"node2": "daemon-exited"})
    assert job.out.count("done") == 2


def test_a_launcher_stopped_for_longer_than_the_timeout_finishes_its_job(cluster):
    site = cluster(4, sshd=True)
    job = site.hold(*site.all, *DEEP, "--heartbeat-timeout", TIMEOUT)
    job.signal(signal.SIGSTOP)
    time.sleep(2.5 * TIMEOUT)  # the pause is what is being tested
    job.signal(signal.SIGCONT)
    site.release()
    assert job.wait().out.count("done") == 4
    assert job.err == ""


def test_killing_ssh_does_not_end_a_job(cluster):
    site = cluster(4, sshd=True)
    job = site.hold(*site.all, *DEEP)
    logins = [process for process in site.processes() if process.name == "ssh"]
    assert len(logins) == 4
    for login in logins:
        login.signal(signal.SIGKILL)
    site.release()
    assert job.wait().out.count("done") == 4
