"""The contenders, and how each is told to run a program on some nodes."""
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

# (nodes, ranks on each, program) -> the command line
Command = Callable[[Sequence[str], int, Sequence[str]], list[str]]


@dataclass(frozen=True)
class Keeping:
    """How a launcher's daemons are kept for many jobs."""

    up: Callable[[Sequence[str]], list[str]]
    run: Command
    down: list[str]


@dataclass(frozen=True)
class Launcher:
    name: str
    command: Command
    mpicc: Path | None = None  # of the MPI library that it comes with
    tag_option: str = "--tag-output"
    keeping: Keeping | None = None
    starts_ranks: bool = True


def rollcall(program: Path) -> Launcher:
    def command(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
        return [str(program), "run", "-H", ",".join(nodes), "-N", str(each), *argv]

    keeping = Keeping(
        lambda nodes: [str(program), "up", "--name", "bench", "-H", ",".join(nodes)],
        lambda nodes, each, argv: [str(program), "run", "--on", "bench", "-N", str(each), *argv],
        [str(program), "down", "--on", "bench"],
    )
    return Launcher("rollcall", command, keeping=keeping)


def bare_logins() -> Launcher:
    """The floor: all logins at once from one shell, and nothing else."""

    def command(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
        rank = shlex.join([shutil.which(argv[0]) or argv[0], *argv[1:]])  # never a built-in
        remote = shlex.quote(f"exec {rank}" if each == 1 else f"{rank} & " * each + "wait")
        if len(nodes) == 1:
            return ["sh", "-c", f"exec ssh {nodes[0]} {remote}"]
        return ["sh", "-c", f"for node in {' '.join(nodes)}; do ssh $node {remote} & done; wait"]

    return Launcher("bare logins", command)


def parallel_scp() -> Launcher:
    """Copies the file of --preload-files to all nodes at once. It is spared running the program."""

    def command(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
        if argv[0] != "--preload-files":
            return bare_logins().command(nodes, each, argv)
        copy = ["xargs", "-P0", "-I%", "scp", "-q", argv[1], "%:/tmp"]
        return ["sh", "-c", f"printf '%s\\n' {' '.join(nodes)} | {shlex.join(copy)}"]

    return Launcher("parallel scp", command)


def hydra(mpiexec: Path) -> Command:
    def command(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
        ranks = ["-ppn", str(each), "-n", str(each * len(nodes))]
        return [str(mpiexec), "-launcher", "ssh", "-hosts", ",".join(nodes), *ranks, *argv]

    return command


def open_mpi(mpirun: Path) -> Command:
    def command(nodes: Sequence[str], each: int, argv: Sequence[str]) -> list[str]:
        hosts = ",".join(f"{node}:{each}" for node in nodes)
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        return [str(mpirun), *options, "-H", hosts, "-n", str(each * len(nodes)), *argv]

    return command


def prte(programs: Path) -> Keeping:
    as_root, uri = "--allow-run-as-root", "/tmp/prte.uri"
    start = [str(programs / "prte"), as_root, "--daemonize", "--report-uri", uri]
    client = [str(programs / "prun"), as_root, "--dvm-uri", f"file:{uri}", "--bind-to", "none"]
    return Keeping(
        lambda nodes: [*start, "-H", ",".join(nodes)],
        lambda nodes, each, argv: [*client, "--map-by", f"ppr:{each}:node", *argv],
        [str(programs / "pterm"), "--dvm-uri", f"file:{uri}"],
    )


# A name, the daemon that gives it away, Debian's suffix for its programs, and its command line.
PEERS = [
    ("Hydra", "hydra_pmi_proxy", ".mpich", hydra),
    ("ORTE", "orted", ".openmpi", open_mpi),
    ("PRRTE", "prted", ".openmpi", open_mpi),
]


def find_peers(prefix: Path) -> Iterator[Launcher]:
    for name, daemon, suffix, command in PEERS:
        if not (prefix / "bin" / daemon).exists():
            continue
        mpiexec, mpicc = (
            prefix / "bin" / (tool + suffix * (prefix == Path("/usr")))
            for tool in ("mpiexec", "mpicc")
        )
        about = subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout
        version = re.search(r"\d+\.\d+[.\d]*", about)
        title = f"{name} {version[0] if version else prefix}"
        tag_option = "-prepend-rank" if command is hydra else "--tag-output"
        keeping = prte(prefix / "bin") if name == "PRRTE" else None
        yield Launcher(title, command(mpiexec), mpicc, tag_option, keeping)


def compile_mpi(mpicc: Path, name: str, program: Path) -> bool:
    """Returns False where the library's headers are not installed."""
    source = Path(__file__).with_name(name)
    environment = os.environ | {"MPICH_CC": "cc", "OMPI_CC": "cc"}
    command = [
        str(mpicc),
        f"-Wl,-rpath,{mpicc.parent.parent}/lib",
        "-O2",
        "-o",
        str(program),
        str(source),
    ]
    return mpicc.exists() and subprocess.run(command, env=environment).returncode == 0
