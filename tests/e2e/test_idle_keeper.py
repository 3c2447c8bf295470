"""A keeper serves one job of a kept overlay after another, and none may learn of the last."""
import os
import signal

import pytest

from live import ON, frozen, named, sleeper
from process import wait_until

PARENT = ("sh", "-c", "echo $PPID")


def keeper(site):
    (only,) = named(site, "rollcall-keeper", "node1")
    return only


def test_the_next_job_has_its_own_variables_directory_files_and_cpus(kept):
    site = kept(1)
    site.write("data", "")
    script = "echo $PPID ${A-none} ${ROLLCALL_PRELOAD_DIR:+staged} $(nproc) $ROLLCALL_SIZE; pwd"
    show = ("sh", "-c", script)
    pid = site.run(*ON, *PARENT).out.strip()
    first = ("-x", "A=1", "--preload-files", "data", "--bind-to", "hwthread", "--wdir", "/usr")
    assert site.run(*ON, *first, *show).out == f"{pid} 1 staged 1 1\n/usr\n"
    cpus = len(os.sched_getaffinity(0))
    second = site.run(*ON, "-n", 3, "--bind-to", "none", "--wdir", "/etc", *show)
    assert second.lines == sorted([f"{pid} none {cpus} 3", "/etc"] * 3)
    assert os.readlink(keeper(site).folder / "cwd") == "/run/cluster/home"


@pytest.mark.parametrize(
    "options",
    [("-n", 70), ("-n", 1, "-x", "A=" + "a" * 100_000, "-x", "B=" + "b" * 100_000)],
    ids=["many-ranks", "much-text"],
)
def test_a_job_too_large_to_hand_over_gets_a_new_keeper(kept, options):
    site = kept(1)
    old = site.run(*ON, *PARENT).lines
    new = site.run(*ON, *options, *PARENT).lines
    assert new == [str(keeper(site).pid)] * options[1] and new[0] not in old


def test_an_idle_keeper_that_was_killed_or_stopped_is_replaced(kept):
    site = kept(1)
    site.run(*ON, "true")
    killed = keeper(site)
    killed.signal(signal.SIGKILL)
    wait_until(lambda: not killed.alive(), "its end")
    assert site.run(*ON, "hostname").out == "node1\n"
    with frozen(keeper(site)):
        assert site.run(*ON, "hostname").out == "node1\n"


def test_ranks_get_the_daemons_priority_and_cpus_as_they_are_now(kept):
    site = kept(1)
    usual = site.run(*ON, "nice").out
    site.run(*ON, "sh", "-c", "renice -n 19 -p $PPID")
    assert site.run(*ON, "nice").out == usual != "19\n"
    site.sh("head", f"taskset -pc {min(os.sched_getaffinity(0))} {site.daemon('node1').pid}")
    assert site.run(*ON, "--bind-to", "none", "nproc").out == "1\n"


def test_jobs_side_by_side_have_a_keeper_each_and_one_stays(kept):
    site = kept(1)
    site.run(*ON, "true")
    jobs = [sleeper(site, "node1") for _ in range(3)]
    assert len(named(site, "rollcall-keeper")) == 3
    for job in jobs:
        job.interrupt()
        job.wait(status=130)
    assert site.run(*ON, *PARENT).out == f"{keeper(site).pid}\n"


@pytest.mark.parametrize("victim", ["daemon", "keeper"])
def test_a_later_job_is_cleaned_up_after_a_kill_as_the_first_is(kept, victim):
    site = kept(1)
    site.run(*ON, "true")
    job = sleeper(site, "node1", program=("sh", "-c", "setsid sleep 600 & echo ready; wait"))
    wait_until(lambda: named(site, "sleep"), "the rank's child")
    (site.daemon("node1") if victim == "daemon" else keeper(site)).signal(signal.SIGKILL)
    job.wait(status=125)
    wait_until(lambda: not named(site, "sleep") + named(site, "rollcall-keeper"), "their end")
