"""`stacks` and --stacks-on-timeout, with the real eu-stack and gdb."""
import re
import shutil
import signal

import pytest

from harness import DEEP, PATIENT
from live import await_ranks, frozen, named
from mpi import build
from process import wait_until


@pytest.fixture
def stuck(programs):
    return build(programs, "stuck", "stuck.c", "cc", "-g", "-O0")


def start(site, *args, ranks, **options):
    job = site.start("run", *args, **options)
    job.wait_for_out("ready", count=ranks)
    return job


def end(job):
    job.interrupt()
    job.wait(status=130)


def only_debugger(site, name):
    """A PATH for the job that has no other."""
    (site.scratch / name).symlink_to(shutil.which(name))
    return ("-x", f"PATH={site.scratch}")


def outline(text):
    """Without the C library's frames and the line numbers."""
    lines = (line for line in text.splitlines() if line.endswith(":") or "stuck.c" in line)
    return [re.sub(r" at stuck\.c:\d+$", "", line) for line in lines]


@pytest.mark.parametrize("debugger", ["eu-stack", "gdb"])
def test_the_rank_that_differs_stands_out_and_all_go_on(cluster, stuck, debugger):
    site = cluster(3)
    job = start(
        site, "-H", "head,node[1-3]", *DEEP, *only_debugger(site, debugger), stuck, 3, ranks=4
    )
    assert outline(site.call("stacks").out) == [
        "3 ranks (0-2) on head,node[1-2]:",
        "  main",
        "  with_the_rest",
        "  wait_for_ever",
        "rank 3 on node3:",
        "  main",
        "  odd_one_out",
        "  wait_for_ever",
    ]
    await_ranks(site, ["running"] * 4)
    end(job)


def test_only_the_named_ranks_are_shown(alone, stuck):
    job = start(alone, "-n", 5, stuck, 1, ranks=5)
    text = alone.call("stacks", "--rank", "0,2-4").out
    assert text.startswith("4 ranks (0,2-4) on head:\n  main at stuck.c:")
    assert text.count("main") == 1 and "odd_one_out" not in text
    end(job)


def test_the_tree_branches_where_ranks_part_ways(alone, stuck):
    job = start(alone, "-n", 3, stuck, "deep1", ranks=3)
    assert outline(alone.call("stacks").out) == [
        "3 ranks (0-2) on head:",
        "  main",
        "  2 ranks (0,2) on head:",
        "    with_the_rest",
        "    wait_for_ever",
        "  rank 1 on head:",
        "    with_the_rest",
        "    odd_one_out",
        "    wait_for_ever",
    ]
    end(job)


def test_a_wrapper_script_is_looked_through_and_a_stopped_rank_stays_so(alone, stuck):
    job = start(alone, "-n", 1, "sh", "-c", f"{stuck}; true", ":", "-n", 1, stuck, ranks=2)
    alone.call("signal", "STOP", "--rank", 1)
    await_ranks(alone, ["running", "stopped"])
    assert outline(alone.call("stacks").out)[:2] == ["2 ranks (0-1) on head:", "  main"]
    await_ranks(alone, ["running", "stopped"])
    end(job)


def test_ranks_that_are_frozen_or_gone_are_named_beside_the_others(cluster, stuck):
    site = cluster(3)
    job = start(site, *site.all, *PATIENT, "--keep-going", stuck, ranks=3)
    site.call("signal", "KILL", "--rank", 2)
    await_ranks(site, ["running", "running", "exited"])
    with frozen(site.daemon("node2")):
        text = site.call("stacks").out
    assert "rank 0 on node1:\n  main" in text
    assert "rank 1 on node2:\n  (its daemon does not answer)\n" in text
    assert "rank 2 on node3:\n  (exited)\n" in text
    job.interrupt()
    job.wait(status=137)


def test_a_host_without_a_debugger_says_so(alone, stuck):
    job = start(alone, "-n", 1, stuck, ranks=1, env={"PATH": "/nowhere"})
    assert "neither eu-stack nor gdb" in alone.call("stacks", status=125).out
    end(job)


@pytest.mark.parametrize("debugger", ["eu-stack", "gdb"])
def test_a_rank_that_another_debugger_holds_is_listed_with_the_reason(alone, stuck, debugger):
    job = start(alone, "-n", 1, *only_debugger(alone, debugger), stuck, ranks=1)
    pid = await_ranks(alone, ["running"])["ranks"][0]["pid"]
    seize = f"import ctypes, time; print(ctypes.CDLL(None).ptrace(0x4206, {pid}, 0, 0), flush=True)"
    holder = alone.command("/usr/bin/python3", "-c", seize + "; time.sleep(600)")
    holder.wait_for_out("^0$")
    assert "(no backtrace: Operation not permitted" in alone.call("stacks", status=125).out
    holder.signal(signal.SIGKILL)
    end(job)


@pytest.mark.parametrize("ending", ["job", "daemon"])
def test_a_debugger_that_hangs_does_not_outlive_the_job(cluster, stuck, ending):
    site = cluster(1)
    site.write("eu-stack", "#!/bin/sh\nexec /bin/sleep 600\n", mode=0o755)
    job = start(site, *site.all, "-x", f"PATH={site.scratch}", stuck, ranks=1)
    stacks = site.start("stacks")
    wait_until(lambda: named(site, "sleep"), "the debugger")
    if ending == "job":
        end(job)
    else:
        site.daemon("node1").signal(signal.SIGKILL)
        job.wait(status=125)
    stacks.wait(status=125)


@pytest.mark.parametrize("kept", [False, True], ids=["plain", "kept"])
def test_a_timeout_prints_them_on_request(cluster, stuck, kept):
    site = cluster(2)
    if kept:
        site.call("up", "--name", "work", *site.all)
    where = ("--on", "work") if kept else site.all
    job = site.run(*where, "--timeout", 4, "--stacks-on-timeout", stuck, 1, status=124)
    assert job.out == "ready\n" * 2 and job.err.count("reached its timeout") == 1
    assert re.search(r"rank 1 on node2:\n  main .*\n  odd_one_out", job.err)
    assert "main" not in site.run(*where, "--timeout", 0.5, stuck, status=124).err
    if kept:
        site.call("down", "--on", "work")
