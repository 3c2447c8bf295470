"""Where ranks run: on the real affinity mask, and on hwloc's synthetic topologies."""
import os
import re

import pytest

MASK = (
    "/usr/bin/python3",
    "-Ic",
    'import os; print(os.environ["ROLLCALL_RANK"], *sorted(os.sched_getaffinity(0)))',
)
WHERE = ("sh", "-c", "echo $ROLLCALL_RANK $(hostname) $ROLLCALL_LOCAL_RANK")
TWO_PACKAGES = {"HWLOC_SYNTHETIC": "pack:2 core:4 pu:1"}


def masks(job):
    rows = sorted([int(word) for word in line.split()] for line in job.lines)
    return [set(row[1:]) for row in rows]


def table(job):
    """(host, CPUs) for each rank of a dry run."""
    return re.findall(r"(?m)^ *\d+  (\S+) .*?(?:\(CPUs? (.*)\)|not bound)$", job.out)


@pytest.fixture
def two_cores():
    """One CPU on each of two cores, and the command that confines a job to them."""
    by_core = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as siblings:
            by_core.setdefault(siblings.read(), cpu)
    if len(by_core) < 2:
        pytest.skip("binding shows only on two cores or more")
    first, second = list(by_core.values())[:2]
    return first, second, ("taskset", "-c", f"{first},{second}")


def test_ranks_are_bound_by_default_only_where_they_fill_the_cores(alone, two_cores):
    first, second, under = two_cores
    assert masks(alone.run(*MASK, under=under)) == [{first}, {second}]
    for args, count in (["-n", 1], 1), (["-n", 3], 3), (["--bind-to", "none"], 2):
        assert masks(alone.run(*args, *MASK, under=under)) == count * [{first, second}]


def test_the_inherited_cpuset_is_all_there_is(alone, two_cores):
    second = two_cores[1]
    under = ("taskset", "-c", second)
    job = alone.run("--bind-to", "core", "--report-bindings", *MASK, under=under)
    assert masks(job) == [{second}]
    assert job.err == f"rollcall: rank 0 on head: bound to package 0, core 0 (CPU {second})\n"
    assert masks(alone.run("--bind-to", "package", *MASK, under=under)) == [{second}]
    refused = alone.run("-n", 2, "--bind-to", "core", *MASK, under=under, status=125)
    assert "would share a core" in refused.err and refused.out == ""
    advised = alone.run("-n", 2, "--bind-to", "core:overload-allowed", *MASK, under=under)
    assert masks(advised) == [{second}, {second}]


def test_each_node_binds_within_its_own_cpuset(cluster, two_cores):
    first, second, _ = two_cores
    site = cluster(2)
    cpus = f'case "$*" in *node1*) cpus={second};; *) cpus={first},{second};; esac'
    login = site.write("login", f'#!/bin/sh\n{cpus}\nexec taskset -c $cpus ssh "$@"\n', 0o755)
    job = site.run("--ssh", login, "--hostfile", site.write("hosts", "node[1-2]"), *MASK)
    assert masks(job) == [{second}, {first}, {second}]


def test_a_wide_rank_gets_both_cores(alone, two_cores):
    first, second, under = two_cores
    assert masks(alone.run("--map-by", "slot:PE=2", *MASK, under=under)) == [{first, second}]


def test_a_rank_file_gives_hosts_and_cores(alone, two_cores):
    first, second, under = two_cores
    file = alone.write(
        "ranks", "rank 1=head slot=0\r\nRank 0 = localhost slot = 1\r\nrank 2=head\r\n"
    )
    job = alone.run("--rankfile", file, *MASK, under=under)
    assert masks(job) == [{second}, {first}, {first, second}]


@pytest.mark.parametrize(
    "args, expected",
    [
        ("", "0 node1 0|1 node1 1|2 node2 0"),
        ("--map-by node", "0 node1 0|1 node2 0|2 node1 1"),
        ("--map-by seq", "0 node1 0|1 node2 0|2 node1 1"),
        ("-N 2 --rank-by node", "0 node1 0|1 node2 0|2 node1 1|3 node2 1"),
        ("--map-by ppr:1:node", "0 node1 0|1 node2 0"),
    ],
)
def test_ranks_run_where_the_dry_run_says(cluster, args, expected):
    site = cluster(2)
    args = ["-H", "node1,node2,node1", *args.split()]
    assert site.run(*args, *WHERE).lines == expected.split("|")
    rows = site.run(*args, "--dry-run", *WHERE).out.splitlines()[1:]
    assert [" ".join(row.split()[:3]) for row in rows] == expected.split("|")


def test_unlike_nodes_are_surveyed(cluster):
    site = cluster(2)
    for name, shape in ("node1", "pack:1 core:2 pu:2"), ("node2", "pack:2 core:3 pu:1"):
        site.sh(name, f"echo '{shape}' > /tmp/shape")
    shaped = f'#!/bin/sh\nHWLOC_SYNTHETIC=$(cat /tmp/shape) exec {site.rollcall} "$@"\n'
    site.write("shaped/bin/rollcall", shaped, 0o755)
    args = ["--prefix", site.scratch / "shaped", "--hostfile", site.write("hosts", "node[1-2]")]

    assert site.run(*args, "hostname").lines == 2 * ["node1"] + 6 * ["node2"]
    job = site.run(*args, "--dry-run", "--map-by", "ppr:1:socket:PE=2", "x")
    assert table(job) == [("node1", "0-3"), ("node2", "0-1"), ("node2", "3-4")]
    refused = site.run(*args, "--map-by", "ppr:1:socket:PE=3", "true", status=125)
    assert "node1 - a rank needs 3 cores, and a package has 2" in refused.err
    for name in site.nodes:
        site.sh(name, "rm /tmp/shape")


def test_a_rank_file_has_packages_and_relative_hosts(alone):
    lines = (
        "rank 0=+n1 slot=1:0-1\nrank 1=a slot=0:*\nrank 2=+n0 slot=0:3;1:1,3\nrank 3=b slot=2,5-6\n"
    )
    args = ["--dry-run", "--launcher", "local", "-H", "a,b", "--map-by"]
    job = alone.run(*args, f"rankfile:file={alone.write('r:f', lines)}", "x", env=TWO_PACKAGES)
    assert table(job) == [("b", "4-5"), ("a", "0-3"), ("a", "3,5,7"), ("b", "2,5-6")]


@pytest.mark.parametrize(
    "lines, words",
    [
        ("rank 0=head slot=0\nrank 0=head slot=1", "ranks:2: 'rank 0' is on line 1 too"),
        ("rank 0=head\nrank 2=head", "ranks has no line for rank 1"),
        ("rank 0=head", "ranks has no place for rank 1"),
        ("rank 0=head slot=x", "ranks:1: 'slot=x'"),
        ("rank 0=head core=1", "ranks:1: 'rank 0=head core=1' is not of the form"),
        ("rank 0=head\nrank 1=far", "ranks:2: far is not in the host list"),
        ("rank 0=head\nrank 1=+n1", "ranks:2: '+n1' is none of the hosts"),
        ("rank 0=head slot=0\nrank 1=head slot=1:4", "rank 1 has 'slot=1:4': there is no core 4"),
    ],
)
def test_a_bad_rank_file_is_refused(alone, lines, words):
    args = ["-H", "head", "-n", 2, "--rankfile", alone.write("ranks", lines), "true"]
    assert words in alone.run(*args, env=TWO_PACKAGES, status=125).err


def test_a_synthetic_topology_binds_nothing_and_says_so(alone):
    job = alone.run("-n", 1, "--bind-to", "core", "--report-bindings", *MASK, env=TWO_PACKAGES)
    assert masks(job) == [os.sched_getaffinity(0)]
    assert "not bound, as hwloc describes another machine" in job.err


def test_a_dry_run_starts_no_rank(alone):
    job = alone.run("--dry-run", "-n", 1, "touch", "ran", ":", "-n", 1, "other", env=TWO_PACKAGES)
    assert job.out == (
        "RANK  HOST  LOCAL  PROGRAM  BINDING\n"
        "   0  head      0  touch    not bound\n"
        "   1  head      1  other    not bound\n"
    )
    assert not (alone.scratch / "ran").exists()


def test_a_count_for_each_node_contradicts_a_sequence(alone):
    job = alone.run("-H", "a,b", "-N", 2, "--map-by", "seq", "true", status=125)
    assert "--map-by seq cannot be combined with -N" in job.err
