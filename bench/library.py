"""The library's messages and collectives, beside the same pattern in Open MPI over TCP."""
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from cluster import Cluster
from launchers import Launcher, compile_mpi
from rows import Row, run

OVER_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


def bare_round_trips(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
    return ["sh", "-c", 'ssh "$0" "$1" </dev/null | "$1" "$0" "$2"', nodes[0], *argv]


BARE_TCP = Launcher("bare TCP", bare_round_trips, starts_ranks=False)


def microseconds(row: Row, cluster: Cluster, launcher: Launcher, timeout: float) -> float:
    routing, *pattern = row.program
    if launcher is BARE_TCP:
        command = launcher.command(
            cluster.nodes, 1, [str(cluster.directory / "bare_tcp"), pattern[-1]]
        )
    elif launcher is row.only:
        # With more ranks than cores, ranks that spin would time the scheduler.
        idle = ["--mca", "mpi_yield_when_idle", str(int(row.nodes > 1))]
        program = [*OVER_TCP, *idle, str(cluster.directory / "messages_mpi"), *pattern]
        command = launcher.command(["head", *cluster.nodes], 1, program)
    else:
        command = [str(cluster.directory / "messages"), ",".join(cluster.nodes), routing, *pattern]
    return float(run(row, cluster, replace(launcher, command=lambda *_: command), timeout)["text"])


def pattern_row(name: str, nodes: int, routing: str, pattern: str, size: int, count: int) -> Row:
    title = f"{pattern}, {size:,} bytes, the root and {nodes} more, {routing}"
    program = (routing, pattern, str(size), str(count))
    return Row(f"lib-{name}", title, nodes, microseconds, "us each", program=program, words=None)


LIBRARY_ROWS = [
    pattern_row("round-trip", 1, "radix", "round-trip", 8, 10_000),
    replace(pattern_row("round-trip-floor", 1, "radix", "round-trip", 8, 10_000), only=BARE_TCP),
    pattern_row("round-trip-1m", 1, "radix", "round-trip", 10**6, 200),
    pattern_row("rate", 1, "radix", "send", 8, 200_000),
    pattern_row("stream", 1, "radix", "stream", 10**6, 500),
    pattern_row("barrier-150", 149, "radix", "barrier", 0, 30),
    *(
        pattern_row(f"{name}-{routing}", 15, routing, pattern, size, count)
        for name, pattern, size, count in [
            ("broadcast", "broadcast", 8, 5000),
            ("broadcast-1m", "broadcast", 10**6, 30),
            ("barrier", "barrier", 0, 500),
            ("allgather", "allgather", 1000, 300),
        ]
        for routing in ("radix", "binomial", "direct", "linear")
    ),
]


def library_rows(names: list[str], build: Path, peers: list[Launcher], folder: Path) -> list[Row]:
    """Builds the programs that the chosen rows need."""
    rows = [row for row in LIBRARY_ROWS if row.name in names]
    if not rows:
        return []
    for program in ("bench/messages", "bench/bare_tcp"):
        subprocess.run(["make", "-s", "-C", build, program], check=True, stdout=subprocess.DEVNULL)
        (folder / Path(program).name).symlink_to(build / program)
    for peer in peers:
        if peer.mpicc and peer.name.startswith(("ORTE", "PRRTE")):
            if compile_mpi(peer.mpicc, "messages_mpi.c", folder / "messages_mpi"):
                mpi = replace(peer, name="Open MPI " + peer.name.split()[1])
                return [replace(row, only=row.only or mpi) for row in rows]
    return [replace(row, peerless=True) for row in rows]
