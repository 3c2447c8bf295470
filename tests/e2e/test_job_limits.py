"""Jobs that run into a limit, or treat their descriptors oddly."""
import hashlib
import random

import pytest


def test_out_of_descriptors(alone):
    job = alone.run("-n", 40, "true", under=("prlimit", "--nofile=64"), status=125)
    assert "out of file descriptors" in job.err


@pytest.mark.parametrize("hosts", [(), ("--launcher", "local", "-H", "a")], ids=["root", "daemon"])
def test_the_soft_limit_is_raised_for_rollcall_and_not_for_ranks(alone, hosts):
    job = alone.run(*hosts, "-n", 40, "sh", "-c", "ulimit -n", under=("prlimit", "--nofile=64:"))
    assert job.lines == ["64"] * 40


def test_out_of_processes(alone):
    stranger = ("setpriv", "--reuid=54321", "--regid=54321", "--clear-groups")
    job = alone.run("-n", 20, "sleep", 600, under=(*stranger, "prlimit", "--nproc=10"), status=125)
    assert "out of processes" in job.err


def test_ranks_that_do_not_read_stdin_yet_hold_up_nobody_and_miss_nothing(cluster):
    data = random.Random(1).randbytes(30_000_000)
    script = "[ $ROLLCALL_RANK = 0 ] || until [ -e go ]; do sleep 0.05; done; sha256sum; touch go"
    job = cluster(2).run("-H", "node1:2,node2", "--stdin", "all", "sh", "-c", script, stdin=data)
    assert job.lines == [f"{hashlib.sha256(data).hexdigest()}  -"] * 3


def test_a_stdout_that_was_closed_from_the_start_is_a_failure(alone):
    job = alone.command("sh", "-c", f"{alone.rollcall} run -n 1 echo lost >&-").wait(status=125)
    assert "cannot write to stdout" in job.err


def test_a_filter_that_outlives_its_rank_may_finish(alone):
    assert alone.run("-n", 1, "bash", "-c", "exec > >(tac); seq 2").out == "2\n1\n"
