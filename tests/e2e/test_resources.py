"""Out of descriptors, processes or temporary space: a clear error, and a clean end.

A sweep lowers a limit step by step, so that every call that needs one more is the one to fail.
"""
import os
import random
import re

import pytest

from harness import DEEP

NO_DESCRIPTORS = (
    "out of file descriptors|Too many open files|Error 24"  # the last is the dynamic loader's
)
NO_PROCESSES = "out of processes|Resource temporarily unavailable"
NO_SPACE = "No space left on device"
USER = 2_000_000 + os.getpid()  # the process limit counts all of a user's, in any namespace
AS_USER = ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups")
JOB = ("--connect-timeout", 4, "-N", 2, "echo", "ran")
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}  # it needs descriptors and a thread of its own


def sweep(site, limits, start, ranks, words, at_fault=""):
    """Raises the limit until the job works. Each run before that must say what it lacks."""
    for limit in limits:
        job = start(limit).wait(status=None)
        site.assert_clean()
        if job.status == 0:
            assert job.lines == ["ran"] * ranks
            assert limit != limits[0], "the lowest limit was no hindrance"
            return
        assert job.status == 125, job.describe()
        assert re.search(words, job.err), job.describe()
        assert "irewall" not in job.err, job.describe()
        assert at_fault in job.err, job.describe()
    pytest.fail("the highest limit was not enough")


@pytest.mark.parametrize(
    "hosts, ranks", [("head", 2), ("head,node[1-3]", 8)], ids=["alone", "with-nodes"]
)
def test_out_of_descriptors_at_the_root(cluster, hosts, ranks):
    site = cluster(3, environment=NO_LEAK_CHECK)

    def start(limit):
        under = ("prlimit", f"--nofile={limit}")
        return site.start("run", "-H", hosts, *JOB, under=under)

    sweep(site, range(4, 80), start, ranks, NO_DESCRIPTORS)


@pytest.mark.parametrize("node", ["node1", "node4"], ids=["inner", "leaf"])
def test_out_of_descriptors_on_a_node(cluster, node):
    site = cluster(4, environment=NO_LEAK_CHECK)

    def start(limit):
        site.set_login(node, shell=f"prlimit --nofile={limit} sh")
        return site.start("run", *site.all, *DEEP, *JOB)

    sweep(site, range(4, 80), start, 8, NO_DESCRIPTORS, at_fault=node)


@pytest.mark.parametrize(
    "hosts, ranks",
    [((), 2), (("--launcher", "local", "-H", "a,b,c", *DEEP), 6)],
    ids=["alone", "with-daemons"],
)
def test_out_of_processes_at_the_root(cluster, hosts, ranks):
    site = cluster(0, environment=NO_LEAK_CHECK)

    def start(limit):
        return site.start("run", *hosts, *JOB, under=(*AS_USER, "prlimit", f"--nproc={limit}"))

    sweep(site, range(1, 40), start, ranks, NO_PROCESSES)


def test_out_of_processes_on_a_node(cluster):
    site = cluster(4, environment=NO_LEAK_CHECK)

    def start(limit):
        site.set_login("node4", shell=" ".join([*AS_USER, f"prlimit --nproc={limit} sh"]))
        return site.start("run", *site.all, *DEEP, *JOB)

    sweep(site, range(1, 20), start, 8, NO_PROCESSES, at_fault="node4")


def full_disk(site, *hosts):
    folder = site.scratch / "full"
    folder.mkdir()
    for host in hosts:
        site.sh(
            host,
            f"mount -t tmpfs -o size=4k,nr_inodes=2 full {folder}; fallocate -l 4k {folder}/filler",
        )
    return folder


def test_a_plain_job_needs_no_temporary_space(cluster):
    site = cluster(2)
    variable = f"TMPDIR={full_disk(site, *site.hosts)}"
    site.set_login("node1", f"export {variable}")
    site.set_login("node2", "export TMPDIR=/nowhere")
    job = site.run("-H", "head,node1,node2", "hostname", under=("env", variable))
    assert (job.lines, job.err) == (site.hosts, "")


@pytest.mark.parametrize("host", ["head", "node1"])
def test_stdin_for_a_late_reader_waits_where_there_is_no_space_to_keep_it(cluster, host):
    site = cluster(1)
    variable = f"TMPDIR={full_disk(site, *site.hosts)}"
    site.set_login("node1", f"export {variable}")
    source = site.write("input", random.Random(1).randbytes(30 << 20))
    # Rank 1 begins only when rank 0 has read all that a daemon keeps in memory.
    script = f"""if [ $ROLLCALL_RANK = 0 ]; then tee first; else
        until [ "$(stat -c %s first 2>&-)" -gt 5000000 ] 2>&-; do sleep 0.05; done; cat
        fi | cmp - {source} && echo same"""
    options = ("-H", f"{host}:2", "--stdin", "all")
    with source.open("rb") as stdin:
        job = site.run(*options, "sh", "-c", script, stdin=stdin, under=("env", variable))
    assert job.lines == ["same", "same"]


@pytest.mark.parametrize("host", ["head", "node1"])
def test_no_space_for_the_output_files(cluster, host):
    site = cluster(1)
    folder = full_disk(site, *site.hosts)
    job = site.run("-H", host, "--output-dir", folder / "out", "echo", "ran", status=125)
    assert NO_SPACE in job.err


def test_no_space_for_the_report(alone):
    job = alone.run("--report", full_disk(alone, "head") / "report", "-n", 1, "true", status=125)
    assert NO_SPACE in job.err


@pytest.mark.parametrize("host", ["head", "node1"])
def test_no_space_for_the_directory_of_pmix(cluster, pmix_client, host):
    site = cluster(1)
    variable = f"TMPDIR={full_disk(site, host)}"
    site.set_login("node1", f"export {variable}")
    job = site.run("-H", f"{host}:2", pmix_client, under=("env", variable), status=125)
    assert re.search(f"{host} - .*{NO_SPACE}", job.err)
