"""The cluster and the harness themselves: a check that cannot fail would prove nothing."""
import signal

import pytest

from process import wait_until


@pytest.mark.parametrize("sshd", [False, True], ids=["stand-in", "sshd"])
def test_a_login_reaches_its_node_with_the_login_environment(cluster, sshd):
    site = cluster(2, sshd=sshd, environment={"GIVEN": "a b"})
    site.set_login("node2", "echo welcome")
    login = site.command("ssh", "node2", 'hostname; echo "$GIVEN/$LOCAL"', env={"LOCAL": "x"})
    assert login.wait().out == "welcome\nnode2\na b/\n"


def test_a_leftover_process_or_file_is_noticed(cluster):
    site = cluster(2)
    site.sh("node2", "setsid -f sleep 600 >/dev/null 2>&1; touch /dev/shm/litter")
    with pytest.raises(AssertionError, match=r"node2 pid \d+: sleep 600.*node2:/dev/shm/litter"):
        site.assert_clean(timeout=0.2)
    site.sh("node2", "rm /dev/shm/litter")
    (sleeper,) = site.leftovers()
    sleeper.signal(signal.SIGKILL)
    wait_until(lambda: not sleeper.alive(), "it to die")


def test_hosts_share_the_scratch_folder_and_have_no_route_out(cluster):
    site = cluster(1)
    site.write("shared", "text")
    assert site.sh("node1", "cat shared") == "text"
    for host in site.hosts:
        assert site.sh(host, "ip route | cut -d' ' -f1") == "10.77.0.0/16\n"


def test_slurm_runs_a_step_on_each_node(cluster):
    site = cluster(2, slurm=True)
    assert site.command("salloc", "-N2", "srun", "hostname").wait().lines == site.nodes
