"""What is measured. A row takes one figure from one launcher, and checks that the job was done."""
import fcntl
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Callable

from cluster import Cluster
from launchers import Launcher, parallel_scp
from process import Process, read_status, wait_until

BULK_LINE = b"0123456789" * 7 + b"abc\n"
BULK_LINES = 500_000
IDLE_SECONDS = 5


class WrongResult(Exception):
    pass


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    nodes: int
    measure: Callable[["Row", Cluster, Launcher, float], float]
    unit: str = "ms"
    each: int = 1  # ranks on a node
    program: tuple[str, ...] = ("true",)
    stdin: str = os.devnull
    words: tuple[str, ...] | None = ()  # of the right output, in any order
    size: int | None = None  # of the right output
    cluster: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None
    only: Launcher | None = None  # the one peer that can run it
    peerless: bool = False
    needs_launcher: bool = False  # bare logins cannot do it
    fails: bool = False  # the job is meant to


def hosts_of(cluster: Cluster) -> list[str]:
    return cluster.nodes or ["head"]


def run(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> dict[str, Any]:
    stopwatch = [sys.executable, Path(__file__).with_name("stopwatch.py")]
    program = [word.format(folder=cluster.directory) for word in row.program]
    command = launcher.command(hosts_of(cluster), row.each, program)
    with open(cluster.directory / row.stdin, "rb") as stdin:
        pipe = subprocess.PIPE
        child = cluster.spawn("head", [*stopwatch, *command], stdin=stdin, stdout=pipe, stderr=pipe)
    output, errors = child.communicate(timeout=timeout)
    result: dict[str, Any] = json.loads(output) if child.returncode == 0 else {"status": "unknown"}
    if result["status"] == "unknown" or (result["status"] != 0) != row.fails:
        raise WrongResult(f"status {result['status']}: {errors[:200]!r}")
    if row.words is not None and sorted(result["text"].split()) != sorted(row.words):
        raise WrongResult(f"wrong output: {result['text'][:200]!r}")
    if row.size not in (None, result["size"]):
        raise WrongResult(f"{result['size']} bytes of output, not {row.size}")
    return result


def rehearse(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> None:
    """Warms the caches, and shows that each node gets its ranks, which `true` cannot."""
    if not launcher.starts_ranks:
        return
    names = tuple(hosts_of(cluster) * row.each)
    roll = replace(
        row, program=("hostname",), stdin=os.devnull, words=names, size=None, fails=False
    )
    run(roll, cluster, launcher, timeout)


def wall_time(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    return float(run(row, cluster, launcher, timeout)["wall_ms"])


def head_cpu(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    """Needs a real sshd: a stand-in login's processes descend from the launcher too."""
    return float(run(row, cluster, launcher, timeout)["cpu_ms"])


def while_idle(
    probe: Callable[[list[Process]], float]
) -> Callable[[Row, Cluster, Launcher, float], float]:
    """Measures the launcher's own processes on node1, while every rank waits for a lock."""

    def measure(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
        def waiting() -> int:
            return sum(process.name == "flock" for process in cluster.processes())

        with open(cluster.directory / "gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            command = launcher.command(cluster.nodes, 1, ["flock", "--shared", gate.name, "true"])
            job = cluster.spawn("head", command, stdin=subprocess.DEVNULL)
            wait_until(lambda: waiting() == row.nodes, "the ranks", timeout)
            others = ("host", "flock", "sh")
            figure = probe([each for each in cluster.processes("node1") if each.name not in others])
        if job.wait(timeout):
            raise WrongResult(f"status {job.returncode}")
        return figure

    return measure


def resident_kb(processes: list[Process]) -> float:
    return max((int(process.status("VmRSS")) for process in processes), default=0)


def wakeups_a_second(processes: list[Process]) -> float:
    def count() -> int:
        threads = (thread for each in processes for thread in (each.folder / "task").iterdir())
        return sum(int(read_status(thread)["voluntary_ctxt_switches"]) for thread in threads)

    time.sleep(1)  # the launch's last messages are no part of idling
    before = count()
    time.sleep(IDLE_SECONDS)
    return (count() - before) / IDLE_SECONDS


def write_bulk(folder: Path) -> None:
    (folder / "bulk").write_bytes(BULK_LINE * BULK_LINES)


def mpi_row(peer: Launcher, hello: Path) -> Row:
    title = f"MPI hello, 16 ranks on 8 nodes, with the library of {peer.name}"
    words = tuple(f"{rank}/16" for rank in range(16))
    return Row("mpi", title, 8, wall_time, each=2, program=(str(hello),), words=words, only=peer)


ROWS = [
    Row("true-1", "true on 1 node", 1, wall_time),
    Row("true-16", "true on 16 nodes", 16, wall_time),
    Row("true-64", "true on 64 nodes", 64, wall_time),
    Row("true-256", "true on 256 nodes, 200 ms a login", 256, wall_time, cluster={"login_ms": 200}),
    Row("decoys", "true on 16 nodes with decoy interfaces", 16, wall_time, fault="decoys"),
    Row("head-cpu", "CPU on the head, 256 nodes, real sshd", 256, head_cpu, cluster={"sshd": True}),
    Row("ranks", "32 ranks of true on each of 8 nodes", 8, wall_time, each=32),
    Row(
        "stdout",
        "37 MB of stdout from each of 8 nodes",
        8,
        wall_time,
        program=("cat", "{folder}/bulk"),
        words=None,
        size=8 * BULK_LINES * len(BULK_LINE),
    ),
    Row(
        "stdin",
        "37 MB of stdin to a remote rank",
        1,
        wall_time,
        program=("wc", "-l"),
        stdin="bulk",
        words=(str(BULK_LINES),),
    ),
    Row(
        "preload",
        "37 MB preloaded on 16 nodes, real sshd",
        16,
        wall_time,
        program=("--preload-files", "{folder}/bulk", "test", "-s", "bulk"),
        cluster={"sshd": True},
        only=parallel_scp(),
    ),
    Row("memory", "an idle daemon's resident memory", 4, while_idle(resident_kb), unit="kB"),
    Row("wakeups", "an idle daemon's wake-ups", 4, while_idle(wakeups_a_second), unit="a second"),
]
