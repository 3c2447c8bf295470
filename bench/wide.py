"""The command's other features, and sizes that nothing was tuned to."""
import re
import shlex
from contextlib import contextmanager
from dataclasses import replace
from typing import Iterator

from cluster import Cluster
from launchers import Keeping, Launcher
from rows import BULK_LINE, BULK_LINES, Row, WrongResult, rehearse, run, wall_time

BULK_SIZE = BULK_LINES * len(BULK_LINE)
# One rank notes the time and dies, once all have had time to start.
FAIL_ON_NODE1 = '[ "$(hostname)" = node1 ] || exec sleep 50; sleep 1; date +%s%N; kill -9 $$'


def size_of_seq(last: int) -> int:
    return sum(len(str(number)) + 1 for number in range(1, last + 1))


def tagged_time(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    """Each launcher has a tag of its own, so only the least size of the output is known."""
    tagged = replace(row, program=(launcher.tag_option, *row.program))
    result = run(tagged, cluster, launcher, timeout)
    if result["size"] < row.nodes * (BULK_SIZE + len("[0] ") * BULK_LINES):
        raise WrongResult(f"only {result['size']} bytes of output")
    return float(result["wall_ms"])


def time_to_end(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    result = run(row, cluster, launcher, timeout)
    stamps = [int(word) for word in result["text"].split() if word.isdigit() and len(word) > 15]
    if not stamps:
        raise WrongResult("the failing rank's last line was lost")
    return float(result["ended_ns"] - stamps[0]) / 1e6


def check_time(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    program = launcher.command([], 1, [])[0]
    check = [program, "check", "--all-pairs", "-H", ",".join(cluster.nodes)]
    return wall_time(row, cluster, replace(launcher, command=lambda *_: check), timeout)


@contextmanager
def kept_daemons(cluster: Cluster, keeping: Keeping) -> Iterator[None]:
    cluster.sh("head", shlex.join(keeping.up(cluster.nodes)) + " </dev/null >/dev/null 2>&1")
    try:
        yield
    finally:
        cluster.sh("head", shlex.join(keeping.down))


def kept_time(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    """The second job on daemons that are up, or the usual start of a peer that cannot keep them."""
    if not launcher.keeping:
        return wall_time(row, cluster, launcher, timeout)
    with kept_daemons(cluster, launcher.keeping):
        client = replace(launcher, command=launcher.keeping.run)
        rehearse(row, cluster, client, timeout)
        return wall_time(row, cluster, client, timeout)


def status_time(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    assert launcher.keeping
    status = [launcher.keeping.down[0], "status"]
    with kept_daemons(cluster, launcher.keeping):
        result = run(row, cluster, replace(launcher, command=lambda *_: status), timeout)
    if not re.search(rf"\({row.nodes}\) +- +up ", result["text"]):
        raise WrongResult(f"not every daemon answered: {result['text'][:200]!r}")
    return float(result["wall_ms"])


def output_row(name: str, title: str, nodes: int, each: int, size: int, *program: str) -> Row:
    total = nodes * each * size
    return Row(name, title, nodes, wall_time, each=each, program=program, words=None, size=total)


WIDE_ROWS = [
    *(Row(f"true-{nodes}", f"true on {nodes} nodes", nodes, wall_time) for nodes in (5, 150, 640)),
    Row("local", "4 ranks of true on this machine alone", 0, wall_time, each=4),
    Row("ranks-320", "320 ranks of true on each of 3 nodes", 3, wall_time, each=320),
    output_row(
        "stdout-370",
        "370 MB of stdout from each of 2 nodes",
        2,
        1,
        10 * BULK_SIZE,
        "cat",
        *["{folder}/bulk"] * 10,
    ),
    output_row(
        "short-lines",
        "a million short lines from each of 8 nodes",
        8,
        1,
        size_of_seq(10**6),
        "seq",
        "1000000",
    ),
    output_row(
        "many-writers",
        "20,000 lines from each of 32 ranks on 8 nodes",
        8,
        32,
        size_of_seq(20_000),
        "seq",
        "20000",
    ),
    Row(
        "tagged",
        "37 MB of tagged stdout from each of 4 nodes",
        4,
        tagged_time,
        program=("cat", "{folder}/bulk"),
        words=None,
        needs_launcher=True,
    ),
    Row(
        "abort",
        "from a rank's death to the job's end, 16 nodes",
        16,
        time_to_end,
        program=("sh", "-c", FAIL_ON_NODE1),
        words=None,
        fails=True,
        needs_launcher=True,
    ),
    Row("kept", "true on 16 nodes that are up; Hydra and ORTE from cold", 16, kept_time),
    Row("status", "status of 1,000 daemons", 1000, status_time, words=None, peerless=True),
    Row("all-pairs", "check --all-pairs on 64 nodes", 64, check_time, words=None, peerless=True),
]
