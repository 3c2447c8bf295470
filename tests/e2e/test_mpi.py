"""Programs built with MPICH and with Open MPI."""
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import DEEP
from mpi import only
from process import wait_until

HOSTS = ("-H", "head,node1,node2")


def greetings(*places):
    """What the case "hello" prints for ranks on these hosts."""
    return [
        f"rank {rank} of {len(places)} on {host} with {places.count(host)}, app 0"
        for rank, host in enumerate(places)
    ]


def test_ranks_on_several_nodes_are_one_world(cluster, cases):
    site = cluster(4, sshd=True)
    job = site.run("--hostfile", site.hostfile, *DEEP, "-N", 2, cases, "hello", 8)
    assert job.lines == greetings(*sorted(site.nodes * 2))
    assert job.err == ""


def test_ranks_dealt_round_the_nodes_know_their_neighbours(cluster, cases):
    job = cluster(2).run("-H", "node1:3,node2:2", "--map-by", "node", cases, "hello", 5)
    assert job.lines == greetings("node1", "node2", "node1", "node2", "node1")


def test_on_this_machine_alone(alone, cases):
    assert alone.run("-n", 3, cases, "hello", 3).lines == greetings(*["head"] * 3)


def test_with_the_local_launcher(alone, cases):
    job = alone.run("--launcher", "local", "-H", "a,b", "-N", 2, cases, "hello", 4)
    assert [line[:11] for line in job.lines] == [f"rank {rank} of 4" for rank in range(4)]


def test_under_slurm(cluster, cases):
    job = cluster(2, slurm=True).run(cases, "hello", 4, under=("salloc", "-Q", "-N2", "-n4"))
    assert job.lines == greetings("node1", "node1", "node2", "node2")


def test_programs_between_colons_are_one_world(cluster, cases):
    job = cluster(2).run(*HOSTS, "-n", 2, cases, "hello", 3, ":", "-n", 1, cases, "hello", 3)
    assert [line[-5:] for line in job.lines] == ["app 0", "app 0", "app 1"]


def test_a_wrapper_may_use_its_own_descriptors(cluster, cases):
    wrapper = 'exec 3>&1 4>&1 5>&1 6>&1 7>&1 8>&1 9>&1; "$@" | cat'
    job = cluster(2).run(*HOSTS, "sh", "-c", wrapper, "sh", cases, "hello", 3)
    assert job.lines == greetings("head", "node1", "node2")


@pytest.mark.parametrize("code, status", [(42, 42), (256, 1)])
def test_the_code_of_mpi_abort_is_the_status(cluster, cases, code, status):
    job = cluster(2).run(*HOSTS, "--keep-going", cases, "abort", 3, code, status=status)
    assert "last words" in job.lines
    assert re.search(rf"rank 2 with PID \d+ on node2 called MPI_Abort with code {code}\n", job.err)


def test_a_rank_that_exits_before_mpi_finalize_is_named(cluster, cases):
    job = cluster(2).run(*HOSTS, cases, "exit", 3, status=1)
    assert re.search(r"rank 2 with PID \d+ on node2 exited without calling MPI_Finalize", job.err)


def test_a_rank_that_crashes_ends_the_others(cluster, cases):
    job = cluster(2).run(*HOSTS, cases, "crash", 3, status=128 + signal.SIGKILL)
    assert re.search(r"rank 2 with PID \d+ on node2 exited on signal 9", job.err)


@pytest.mark.parametrize("hosts", ["node1,node2,head", "node1,head:2"], ids=["alone", "beside"])
@pytest.mark.parametrize("options", [(), ("--keep-going",)], ids=["default", "keep-going"])
def test_a_rank_that_never_joins_is_named(cluster, cases, hosts, options):
    apps = ("-n", 2, cases, "hello", 3, ":", "-n", 1, "true")
    job = cluster(2).run("-H", hosts, *options, *apps, status=1)
    assert re.search(r"rank 2 with PID \d+ on head exited without calling MPI_Init", job.err)


def test_ranks_wait_for_a_daemon_that_was_stopped(cluster, cases):
    site = cluster(1)
    script = 'echo ready; until [ -e go ]; do sleep 0.05; done; exec "$@"'
    job = site.start("run", "-H", "node1:2", "sh", "-c", script, "sh", cases, "hello", 2)
    job.wait_for_out("ready", count=2)
    daemon = site.daemon("node1").pid
    site.sh("node1", f"kill -STOP {daemon}; touch {site.scratch}/go")
    job.wait_for_err("node1")  # as silent, which takes longer than libpmix waits by default
    site.sh("node1", f"sleep 1; kill -CONT {daemon}")
    assert job.wait().lines == greetings("node1", "node1") + ["ready"] * 2


def test_names_are_published_found_and_withdrawn(cluster, cases):
    job = cluster(2).run(*HOSTS, cases, "names", 3)
    assert job.lines == [f"found {rank} of 3" for rank in range(3)]


# Debian's MPICH is built on UCX, where it has no dynamic processes under any launcher.
@only("openmpi")
class TestDynamicProcesses:
    def test_two_halves_connect(self, cluster, cases):
        job = cluster(2).run(*HOSTS, "-N", 2, cases, "connect", 6)
        assert [line[:19] for line in job.lines] == [f"peer {n} of 6 among 6" for n in range(6)]

    def test_spawned_ranks_fill_the_free_slots(self, cluster, cases):
        job = cluster(2).run("-H", "head,node1:2,node2:2", "-n", 2, cases, "spawn", 2, "child", 3)
        assert job.lines == [
            "child 0 of 3 among 5 on node1",
            "child 1 of 3 among 5 on node2",
            "child 2 of 3 among 5 on node2",
            "parent 0 of 2 among 5 on head",
            "parent 1 of 2 among 5 on node1",
        ]

    def test_a_spawn_goes_to_the_host_that_it_names(self, cluster, cases):
        job = cluster(2).run(*HOSTS, "-n", 1, cases, "spawn", 1, "child", 2, "node2")
        assert job.lines[:2] == [f"child {rank} of 2 among 3 on node2" for rank in range(2)]

    def test_a_spawn_on_a_host_outside_the_job_fails_at_once(self, cluster, cases):
        job = cluster(2).run(*HOSTS, "-n", 1, cases, "spawn", 1, "child", 2, "far", status=None)
        assert job.status != 0
        assert 'spawn was refused: the job has no host among "far"' in job.err

    def test_a_spawned_rank_that_fails_ends_the_job(self, cluster, cases):
        job = cluster(2).run(*HOSTS, "-n", 1, cases, "spawn", 1, "nonsense", 1, status=99)
        assert re.search(r"rank 0 of spawn 1 with PID \d+ on node1 exited with status 99", job.err)


@only("openmpi")
def test_help_is_shown_once_with_a_count(cluster, cases):
    mistake = ("--mca", "btl_tcp_if_include", "192.0.2.0/24,eth0")
    job = cluster(2).run(*HOSTS, "-N", 2, *mistake, cases, "hello", 6)
    assert len(job.lines) == 6
    assert job.err.count("An invalid value was given") == 1
    assert "came 6 times" in job.err


@pytest.mark.parametrize("victim", ["rank", "daemon", "keeper", "launcher"])
def test_no_file_stays_after_a_kill(cluster, cases, family, victim):
    site = cluster(1)
    job = site.start("run", "-H", "head,node1", "-N", 2, cases, "hold", 4, "never")
    job.wait_for_out(r"ready \d of 4", count=4)
    assert family == "mpich" or site.files()
    names = {"rank": cases.name, "keeper": "rollcall-keeper", "daemon": "rollcall"}
    pids = [each.pid for each in site.processes("node1") if each.name == names.get(victim)]
    site.sh("node1", f"kill -KILL {(pids or [job.pid])[0]}")
    assert job.wait(status=None).status != 0
    site.assert_clean()


@only("mpich")
def test_a_segment_that_mpich_was_still_setting_up_is_removed(cluster, cases):
    site = cluster(1)
    never_attach = "while echo cmd=barrier_in >&$PMI_FD; do read -r <&$PMI_FD; done"
    late = ("-n", 1, "bash", "-c", never_attach)
    job = site.start("run", "-H", "node1:2", "-n", 1, cases, "hello", 2, ":", *late)
    wait_until(lambda: any("mpich_shar" in file for file in site.files()), "the segment")
    job.signal(signal.SIGTERM)
    job.wait(status=143)
    assert site.files() == []


def test_a_segment_that_another_job_uses_stays(cluster, cases):
    site = cluster(1)
    job = site.start("run", "-H", "node1", cases, "hold", 1, "go")
    job.wait_for_out("ready 0 of 1")
    segment = "/dev/shm/mpich_shar_tmpOTHER"
    script = f"exec 3>{segment}; echo made; read _; rm {segment}"
    other = site.command("sh", "-c", script, host="node1", stdin=subprocess.PIPE)
    other.wait_for_out("made")
    site.write("go", "")
    job.wait()
    assert site.files() == [f"node1:{segment}"]
    other.popen.stdin.close()
    other.wait()


@pytest.mark.heavy
@pytest.mark.parametrize("program, problems", [("xdlu", "LU.dat"), ("xdinv", "INV.dat")])
def test_scalapacks_own_tests_pass(cluster, family, program, problems):
    (suite,) = Path("/usr/lib").glob(f"*/scalapack/{family}-tests")
    site = cluster(2)
    # Two ranks spin on two cores. Grids that need both are refused if the world is smaller.
    text, grids = re.subn(
        r"(?im)^.*number of process(or)? grids.*\n.*\n.*\n",
        "2\n1 2\n2 1\n",
        (suite / problems).read_text(),
    )
    assert grids == 1
    site.write(problems, text)
    out = site.run(*site.all, suite / program, timeout=300).out
    passed = int(re.search(r"(\d+) tests completed and passed", out)[1])
    assert passed == int(re.search(r"Finished +(\d+) tests", out)[1]) > 0
    assert "ILLEGAL GRID" not in out
