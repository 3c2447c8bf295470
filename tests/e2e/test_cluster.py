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


@pytest.mark.parametrize(
    "bug, report",
    [("return argc << 31;", "runtime error"), ("free(argv[0]);", "AddressSanitizer")],
    ids=["undefined", "address"],
)
def test_a_sanitizer_report_on_a_node_is_noticed(cluster, bug, report):
    site = cluster(1, sshd=True)
    site.write("bug.c", f"#include <stdlib.h>\nint main(int argc, char **argv) {{ argc++; {bug} }}")
    site.sh("head", "cc -fsanitize=address,undefined -static-libasan -static-libubsan bug.c")
    site.command("ssh", "node1", site.scratch / "a.out").wait(status=None)
    with pytest.raises(AssertionError, match=report):
        site.assert_no_sanitizer_report()
    site.sh("head", "rm .sanitizers/*")


def test_no_host_picks_a_port_that_tests_use_as_a_fixed_one(cluster):
    site = cluster(1)
    port = "(each := socket.socket()).bind(('', 0)) or each.getsockname()[1]"
    pick = f"import socket; print(*({port} for _ in range(3000)))"
    for host in site.hosts:
        ports = {int(word) for word in site.sh(host, f'/usr/bin/python3 -c "{pick}"').split()}
        assert len(ports) > 1000 and not ports & set(range(50000, 50101))
