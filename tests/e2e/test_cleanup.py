"""However a job ends, no process and no file is left on any host."""
import signal

import pytest

from harness import DEEP
from process import wait_until

OPTIONS = ("-H", "head,node1,node2,node3", *DEEP, "--kill-grace", 0.5)
STRAYS = """sleep 601 &
setsid -f sleep 602
setsid -f sh -c 'trap "" TERM HUP INT; exec sleep 603' </dev/null >/dev/null 2>&1"""


@pytest.fixture
def site(cluster):
    return cluster(3, sshd=True)


@pytest.fixture
def job(site):
    """A running job, each of whose ranks has a child, and two grandchildren in other sessions."""
    job = site.hold(*OPTIONS, first=STRAYS, ranks=4)
    wait_until(lambda: len(named(site, "sleep")) == 12 and len(named(site, "flock")) == 4, "strays")
    return job


def named(site, name, host=None):
    return [process for process in site.processes(host) if process.name == name]


def keeper_of(site, pid):
    (keeper,) = (each for each in named(site, "rollcall-keeper") if each.parent == pid)
    return keeper


def test_after_success(site, job):
    site.release()
    job.wait()
    assert named(site, "sleep") == []
    site.assert_clean()


def test_after_a_rank_fails(site, job):
    named(site, "flock", "node2")[0].signal(signal.SIGKILL)
    job.wait(status=137)
    assert named(site, "sleep") == []
    site.assert_clean()


def test_after_ctrl_c(site, job):
    job.interrupt()
    job.wait(status=130)
    assert named(site, "sleep") == []
    site.assert_clean()


def test_after_sigkill_of_the_launcher(site, job):
    job.signal(signal.SIGKILL)
    job.wait(status=-signal.SIGKILL)
    site.assert_clean()


@pytest.mark.parametrize("node", ["node1", "node3"], ids=["inner", "leaf"])
def test_after_sigkill_of_a_daemon(site, job, node):
    site.daemon(node).signal(signal.SIGKILL)
    job.wait(status=125)
    site.assert_clean()


def test_after_sigkill_of_a_keeper(site, job):
    keeper_of(site, site.daemon("node2").pid).signal(signal.SIGKILL)
    assert "node2" in job.wait(status=125).err
    site.assert_clean()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
def test_after_the_launcher_ends_in_mid_launch(site, number):
    site.fault("drop", "node3")
    job = site.start("run", *OPTIONS, "--connect-timeout", 600, "true")
    site.daemon("node3")
    job.signal(number)
    assert job.wait(status=None).status != 0
    site.assert_clean()
