"""A throw-away cluster made of Linux namespaces. It has no route out. See README.md."""
import ctypes
import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterable, Mapping, Self, Sequence

from process import Process, list_processes, wait_until

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
STATE = "/run/cluster"
PATH = f"{STATE}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
PRIVATE = ("/tmp", "/dev/shm")  # each host has its own
MAX_NODES = 1000  # a bridge has 1,024 ports

libc = ctypes.CDLL(None, use_errno=True)


@functools.cache
def host_program() -> bytes:
    """Linked statically, so that a stand-in login costs next to nothing."""
    with tempfile.TemporaryDirectory() as folder:
        compile_it = ["cc", "-D_GNU_SOURCE", "-O1", "-static", "-o", f"{folder}/host"]
        subprocess.run([*compile_it, HERE / "host.c"], check=True)
        return Path(folder, "host").read_bytes()


def make_room_for_neighbours(hosts: int) -> None:
    """All namespaces share one neighbour table, whose default size fits about 32 hosts."""
    entries = hosts * min(hosts, 64)
    for limit in Path("/proc/sys/net").glob("ipv?/neigh/default/gc_thresh[23]"):
        needed = entries * int(limit.name[-1])
        if int(limit.read_text()) < needed:
            print(f"cluster: raising {limit} to {needed}", file=sys.stderr)
            limit.write_text(str(needed))


def start_children_in(pid_namespace: str) -> None:
    with open(pid_namespace, "rb") as namespace:
        if libc.setns(namespace.fileno(), 0):
            raise OSError(ctypes.get_errno(), "setns")


def hidden_by_hosts(folders: Iterable[Path]) -> list[str]:
    covered = [Path(top) for top in (*PRIVATE, "/run")]
    resolved = {folder.resolve() for folder in folders}
    return sorted(str(each) for each in resolved if any(top in each.parents for top in covered))


class Cluster:
    """The hosts "head" and "node1" to "nodeN". Every process in it ends with close()."""

    def __init__(
        self,
        nodes: int,
        *,
        sshd: bool = False,
        slurm: bool = False,
        login_ms: int = 0,
        share: Iterable[Path] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """All hosts see the `share` folders, even under /tmp. Logins get `environment`."""
        if not 0 <= nodes <= MAX_NODES:
            raise ValueError(f"a cluster has 0 to {MAX_NODES} nodes")
        self.nodes = [f"node{number}" for number in range(1, nodes + 1)]
        self.hosts = ["head", *self.nodes]
        self.hostfile = f"{STATE}/hostfile"
        self.directory = Path("/")
        self.environment = {"PATH": PATH, "HOME": f"{STATE}/home", "USER": "root"}
        self.environment |= {"SLURM_CONF": "/run/slurm/slurm.conf"} if slurm else {}
        self.environment |= {"CLUSTER_LOGIN_MS": str(login_ms)} if login_ms else {}
        self.environment |= environment or {}
        self._shared = hidden_by_hosts([CHECKOUT, *share])
        self._children: list[subprocess.Popen[bytes]] = []
        self._pids = {"head": 1}

        make_room_for_neighbours(len(self.hosts))
        self._start_head()
        try:
            self._write_state()
            self._add_nodes()
            if sshd:
                self.sh("head", "start-sshd")
            if slurm:
                self.sh("head", "start-slurm")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for child in self._children:  # the namespace cannot end until they are reaped
            child.kill()
            child.wait()
        self._unshare.communicate(timeout=60)

    def address(self, host: str) -> str:
        if host == "head":
            return "10.77.0.1"
        high, low = divmod(int(host.removeprefix("node")) - 1, 250)
        return f"10.77.{high + 1}.{low + 1}"

    def path(self, host: str, path: str | Path) -> Path:
        """Where a host's file is found from outside."""
        return self._root / f"proc/{self._pids[host]}/root" / Path(path).relative_to("/")

    def spawn(
        self, host: str, argv: Sequence[object], cwd: Path | None = None, **options: Any
    ) -> "subprocess.Popen[bytes]":
        """Starts a command on a host as a child of this process. The options are Popen's."""
        enter = ["/usr/bin/nsenter", f"-t{self._init}", "-m", "-n", "-u", "-i"]
        enter += [f"-W{cwd or self.directory}", "--"]
        enter += [] if host == "head" else [f"{STATE}/bin/on", host]
        options.setdefault("env", self.environment)
        start_children_in(f"/proc/{self._init}/ns/pid")
        try:
            child = subprocess.Popen([*enter, *map(str, argv)], **options)
        finally:
            start_children_in("/proc/self/ns/pid")
        self._children = [each for each in self._children if each.returncode is None] + [child]
        return child

    def sh(self, host: str, script: str, timeout: float = 120) -> str:
        """Runs a shell script, which must succeed, on a host, and returns its output."""
        pipe = subprocess.PIPE
        shell = self.spawn(host, ["sh", "-ec", script], stdin=pipe, stdout=pipe, stderr=pipe)
        output, errors = shell.communicate(timeout=timeout)
        if shell.returncode:
            raise RuntimeError(f"{host}: {script}: status {shell.returncode}\n{errors.decode()}")
        return output.decode()

    def fault(self, *words: str) -> None:
        """Runs the `fault` script, which lists the kinds."""
        self.sh("head", shlex.join(["fault", *words]))

    def set_login(self, host: str, script: str = "", shell: str = "sh") -> None:
        """Each later login to the host runs the script, then the shell. "$2" is its command."""
        self._write(f"login-{host}/sh", f'#!/bin/sh\n{script}\nexec {shell} "$@"\n', mode=0o755)
        self.sh(host, f"mount --bind {STATE}/login-{host} {STATE}/login")

    def wait_for_carriers(self) -> None:
        """The kernel notes a new carrier up to a second late, and forwards nothing until then."""
        links = f"ip -o link; for node in $(cat {self.hostfile}); do on $node ip -o link; done"
        late = re.compile(r"(?m)^\d+: (eth|to).*NO-CARRIER")
        wait_until(lambda: not late.search(self.sh("head", links)), "the links to come up")

    def processes(self, host: str | None = None) -> list[Process]:
        found = list_processes(self._root / "proc", self._uts_names)
        return [process for process in found if host in (None, process.host)]

    def files(self) -> list[str]:
        """What lies in the hosts' own /tmp and /dev/shm, as "host:path"."""
        mounted = {str(up) for each in self._shared for up in (each, *Path(each).parents)}
        return [
            f"{host}:{folder}/{name}"
            for host in self.hosts
            for folder in PRIVATE
            for name in os.listdir(self.path(host, folder))
            if f"{folder}/{name}" not in mounted
        ]

    def _write(self, name: str, content: str | bytes, mode: int = 0o644) -> None:
        file = self.path("head", f"{STATE}/{name}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(mode)

    def _start_head(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "host")
            program.write_bytes(host_program())
            program.chmod(0o755)
            unshare = ["unshare", "--pid", "--ipc", "--mount-proc", "--kill-child"]
            self._unshare = subprocess.Popen(
                [*unshare, program, "head", *self._shared],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
            if not (self._unshare.stdout and self._unshare.stdout.readline()):
                raise RuntimeError("cannot make namespaces: the test cluster needs root")
        pid = self._unshare.pid
        self._init = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        self._root = Path(f"/proc/{self._init}/root")

    def _write_state(self) -> None:
        for name in ("host", "on", "ssh"):
            self._write(f"bin/{name}", host_program(), mode=0o755)
        for name in ("fault", "start-sshd", "start-slurm"):
            self._write(f"bin/{name}", (HERE / name).read_bytes(), mode=0o755)
        self._write("hostfile", "".join(f"{node}\n" for node in self.nodes))
        variables = (f"{name}={value}\0" for name, value in self.environment.items())
        self._write("login-environment", "".join(variables))

        # Root gets a home and a shell of the cluster's, so this machine's login scripts stay out.
        root = f"root:x:0:0:root:{STATE}/home:{STATE}/login/sh"
        self._write("etc/passwd", re.sub("(?m)^root:.*", root, Path("/etc/passwd").read_text()))
        self._write("etc/shadow", "root:*:::::::\n")
        self._write("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
        names = "".join(f"{self.address(host)} {host}\n" for host in self.hosts)
        self._write("etc/hosts", f"127.0.0.1 localhost\n::1 ip6-localhost\n{names}")
        self.sh(
            "head",
            f"""cd {STATE}; mkdir home hosts login; ln -s /bin/sh login/sh
            for file in etc/*; do mount --bind $file /$file; done""",
        )

    def _add_nodes(self) -> None:
        """The head's eth0 is the switch, and its port to a node is named "to-NODE"."""
        starts = (shlex.join(["host", node, *self._shared]) for node in self.nodes)
        self._write("start-nodes", "\n".join(starts))
        pids = self.sh("head", f". {STATE}/start-nodes").split()
        self._pids |= dict(zip(self.nodes, map(int, pids), strict=True))
        self._uts_names = {
            os.readlink(self._root / f"proc/{pid}/ns/uts"): host for host, pid in self._pids.items()
        }
        aliases = {self.address(host): pid for host, pid in self._pids.items()}
        for name, pid in (self._pids | aliases).items():
            self.path("head", f"{STATE}/hosts/{name}").symlink_to(f"/proc/{pid}")

        # The kernel lists interfaces by index. A high one lets decoys come before eth0.
        cables = ["link add eth0 index 5000 address 02:77:00:00:00:01 type bridge"]
        # A bridge has a carrier only while a port does, so one port stays whatever the nodes do.
        cables += [
            "link add to-spare type veth peer name spare",
            "link set to-spare addrgenmode none",
            "link set spare addrgenmode none",
            "link set spare arp off up",
            "link set to-spare master eth0 up",
        ]
        for node in self.nodes:
            cables += [
                f"link add to-{node} type veth peer name eth0 netns {self._pids[node]}",
                f"link set to-{node} addrgenmode none",
                f"link set to-{node} master eth0 up",
            ]
        self._write("cables", "\n".join(cables) + "\n")
        for host in self.hosts:
            up = ["link set lo up", "link set eth0 addrgenmode none"]
            up += [f"address add {self.address(host)}/16 dev eth0", "link set eth0 up"]
            self._write(f"ip/{host}", "\n".join(up) + "\n")
        self.sh(
            "head",
            f"cd {STATE}; ip -batch cables; for host in $(ls ip); do on $host ip -batch ip/$host; done",
        )
        self.wait_for_carriers()
