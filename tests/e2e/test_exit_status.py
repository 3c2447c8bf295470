"""The exit status of `rollcall run`."""
import re

import pytest

# A rank fails once all three are running.
FAIL_RANK_1 = """touch up-$ROLLCALL_RANK; [ $ROLLCALL_RANK = 1 ] || exec sleep 600
until [ -e up-0 ] && [ -e up-2 ]; do sleep 0.01; done; """


def test_success_is_0_and_silent(cluster):
    site = cluster(3)
    job = site.run(*site.all, "true", report=True)
    assert (job.out, job.err, job.failures) == ("", "", {})


@pytest.mark.parametrize("status", [1, 42, 255])
def test_it_is_that_of_the_rank_that_failed_not_of_those_ended_for_it(cluster, status):
    site = cluster(3)
    job = site.run(*site.all, "sh", "-c", f"{FAIL_RANK_1} exit {status}", status=status)
    assert re.findall(r"rank (\d) with PID \d+ on (\w+)", job.err) == [("1", "node2")]


def test_a_signal_is_128_plus_its_number(cluster):
    site = cluster(3)
    job = site.run(*site.all, "sh", "-c", f"{FAIL_RANK_1} echo $$; kill -USR2 $$", status=140)
    pid = int(job.out)
    assert f"rollcall: rank 1 with PID {pid} on node2 exited on signal 12 (SIGUSR2)" in job.err


def test_keep_going_lets_the_others_finish_and_keeps_the_status(cluster):
    site = cluster(3)
    first = "[ $ROLLCALL_RANK != 1 ] || exit 7"
    job = site.hold(*site.all, "--keep-going", first=first, ranks=2)
    job.wait_for_err("rank 1 ")
    site.release()
    assert job.wait(status=7).out.count("done") == 2


def test_the_jobs_timeout_is_124(cluster):
    site = cluster(2)
    assert site.run(*site.all, "--timeout", 1, "sleep", 600, status=124).err != ""


def test_the_jobs_timeout_covers_the_launch(cluster):
    site = cluster(2)
    site.fault("drop", "node2")
    job = site.run(*site.all, "--timeout", 2, "--connect-timeout", 600, "true", status=124)
    assert "node2" in job.err


@pytest.mark.parametrize(
    "args, complaint",
    [
        (["--no-such-option", "true"], "--no-such-option"),
        (["--hostfile", "absent", "true"], "absent"),
        (["-n", "many", "true"], "many"),
        (["-n", "1"], "program"),
    ],
    ids=["option", "hostfile", "number", "no-program"],
)
def test_bad_usage_is_125(alone, args, complaint):
    job = alone.run(*args, status=125)
    assert job.out == ""
    assert complaint in job.err.lower()


@pytest.mark.parametrize("host", ["head", "node1"])
def test_a_program_that_cannot_be_run_is_126(cluster, host):
    site = cluster(1)
    site.write("text", "not executable")
    assert "./text" in site.run("-H", host, "./text", status=126).err


@pytest.mark.parametrize("host", ["head", "node1"])
@pytest.mark.parametrize("program", ["no-such-program", "./no-such-program"])
def test_a_program_that_is_not_found_is_127(cluster, host, program):
    assert program in cluster(1).run("-H", host, program, status=127).err


def test_a_program_that_one_node_lacks_names_that_node(cluster):
    site = cluster(3)
    program = site.write("bin/program", "#!/bin/sh\nexec sleep 600\n", mode=0o755)
    site.sh("node2", "mount -t tmpfs gone bin")
    job = site.run(*site.all, program, status=127)
    assert set(re.findall(r"node\d", job.err)) == {"node2"}
