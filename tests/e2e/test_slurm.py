"""Inside an allocation of a real Slurm."""
import signal

import pytest

from process import wait_until

PLACE = ("sh", "-c", 'echo "$(hostname) $ROLLCALL_RANK/$ROLLCALL_SIZE"')
HASTY = ("--launch-timeout", 5, "--connect-timeout", 3)


def salloc(*options):
    return ("salloc", "--quiet", *options)


@pytest.fixture
def site(cluster):
    """Three nodes of two CPUs, where no test may log in by ssh."""
    site = cluster(3, slurm=True)
    for host in site.hosts:
        site.set_login(host, f"touch {site.scratch}/ssh-was-used; exit 255")
    yield site
    assert not (site.scratch / "ssh-was-used").exists()


def test_salloc_gives_the_hosts_and_slots(site):
    job = site.run(*PLACE, under=salloc("-N3", "-n6"))
    assert job.lines == [f"node{rank // 2 + 1} {rank}/6" for rank in range(6)]
    assert job.err == ""


def test_uneven_slots(site):
    job = site.run(*PLACE, under=salloc("-N3", "-n4"))
    assert job.lines == ["node1 0/4", "node1 1/4", "node2 2/4", "node3 3/4"]


def test_sbatch_runs_the_launcher_on_the_first_node(site):
    script = site.write("batch", f'#!/bin/sh\n{site.rollcall} run sh -c "hostname; cat"\n')
    site.command("sbatch", "--wait", "-N3", "-n6", "--output=out", script).wait()
    assert sorted((site.scratch / "out").read_text().splitlines()) == sorted(site.nodes * 2)


def test_a_host_list_picks_from_the_allocation(site):
    assert site.run("-H", "node3", "-n", 1, "hostname", under=salloc("-N3")).out == "node3\n"


def test_hosts_in_another_order_than_slurms_get_the_right_ranks(site):
    job = site.run("-H", "node3,node1,node2", *PLACE, under=salloc("-N3"))
    assert job.lines == ["node1 1/3", "node2 2/3", "node3 0/3"]


def test_more_ranks_than_slots_are_refused(site):
    job = site.run("-n", 4, "true", under=salloc("-N2", "-n2"), status=125)
    assert "--oversubscribe" in job.err


def test_two_jobs_run_at_once_in_one_allocation(site):
    run = f"{site.rollcall} run sh -c"
    meet = "'touch $0; until [ -e $1 ]; do sleep 0.02; done; echo met'"
    job = site.command(*salloc("-N2"), "sh", "-c", f"{run} {meet} a b & {run} {meet} b a; wait")
    assert job.wait().lines == ["met"] * 4


def test_sruns_own_variables_do_not_disturb_the_launch(site):
    env = {"SLURM_LABELIO": "1", "SLURM_UNBUFFEREDIO": "1"}
    assert site.run("hostname", under=salloc("-N3"), env=env).lines == site.nodes


def test_ranks_keep_their_own_nodes_slurm_variables(site):
    script = site.write("batch", f"#!/bin/sh\n{site.rollcall} run printenv SLURMD_NODENAME\n")
    site.command("sbatch", "--wait", "-N3", "--output=out", script).wait()
    assert sorted((site.scratch / "out").read_text().splitlines()) == site.nodes


def test_stdin_and_a_ranks_status_come_through(site):
    job = site.run("-n", 1, "sh", "-c", "cat; exit 9", under=salloc("-N2"), stdin="in\n", status=9)
    assert job.out == "in\n"


def test_scancel_leaves_nothing(site):
    job = site.hold(under=salloc("-N3"))
    site.sh("head", "scancel --user=root")
    assert job.wait(status=None).status != 0
    site.assert_clean()


@pytest.mark.parametrize("slurm_ports", ["open", "closed"])
def test_a_firewalled_node_is_named_alone(site, slurm_ports):
    site.fault("drop", "node2")
    if slurm_ports == "open":  # so slurmd hears srun, but cannot call it back
        site.fault("open", "node2", "6817-6818")
    job = site.run(*HASTY, "echo", "ran", under=salloc("-N3"), status=125, report=True, timeout=30)
    assert job.out == ""
    assert job.failure("node2")["cause"] in ("login-timeout", "login-failed")
    job.assert_blames({"node2": job.failure("node2")["cause"]})
    site.fault("heal", "node2")


def test_a_node_that_drops_only_rollcalls_port_is_a_firewall_drop(site):
    for host in ("head", "node2"):
        site.sh(
            host,
            """nft 'add table ip one; add chain ip one in { type filter hook input priority 0; }
            add rule ip one in ip saddr { head, node2 } tcp dport 20000 drop'""",
        )
    options = (*HASTY, "--ports", "20000-20000")
    job = site.run(*options, "true", under=salloc("-N3"), status=125, report=True)
    job.assert_blames({"node2": "firewall-drop"})


def test_a_dead_slurmd_is_named_alone(site):
    (slurmd,) = (each for each in site.processes("node2") if each.name == "slurmd")
    slurmd.signal(signal.SIGKILL)
    wait_until(lambda: not slurmd.alive(), "slurmd to end")
    job = site.run("echo", "ran", under=salloc("-N3"), status=125, report=True)
    assert job.out == ""
    job.assert_blames({"node2": "login-failed"})


def test_a_killed_daemon_is_named_alone(site):
    job = site.hold(under=salloc("-N3"), report=True)
    site.daemon("node2").signal(signal.SIGKILL)
    job.wait(status=125).assert_blames({"node2": "daemon-exited"})
