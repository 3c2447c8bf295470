"""A process of the test cluster, as seen from outside it."""
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, TypeVar

T = TypeVar("T")


def wait_until(probe: Callable[[], T], what: str, timeout: float = 30) -> T:
    """Returns the first true value of probe()."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


@dataclass(frozen=True)
class Process:
    """Its numbers are those that the cluster's own programs see."""

    host: str
    pid: int
    parent: int
    name: str
    argv: tuple[str, ...]
    folder: Path  # in the cluster's /proc

    def __repr__(self) -> str:
        return f"<{self.host} pid {self.pid}: {' '.join(self.argv)[:200]}>"

    def status(self, field: str) -> str:
        """The first word of a line of /proc/PID/status, such as "State" or "VmRSS"."""
        return read_status(self.folder)[field]

    def alive(self) -> bool:
        try:
            return self.status("State") not in "ZX"
        except OSError:
            return False

    def signal(self, number: int) -> None:
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            signal.pidfd_send_signal(handle, number)
        finally:
            os.close(handle)


def read_status(folder: Path) -> dict[str, str]:
    lines = (line.split() for line in (folder / "status").read_text(errors="replace").splitlines())
    return {words[0].rstrip(":"): words[1] for words in lines if len(words) > 1}


def list_processes(proc: Path, hosts: dict[str, str]) -> list[Process]:
    """The living processes in `proc`. `hosts` names the host of each UTS namespace."""
    found = []
    for folder in (proc / entry for entry in os.listdir(proc) if entry.isdigit()):
        try:
            status = read_status(folder)
            argv = tuple(os.fsdecode((folder / "cmdline").read_bytes()).split("\0")[:-1])
            host = hosts.get(os.readlink(folder / "ns/uts"), "?")
        except OSError:
            continue  # it has ended
        name = status.get("Name", "")
        found.append(Process(host, int(folder.name), int(status["PPid"]), name, argv, folder))
    return found
