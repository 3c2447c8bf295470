"""What the end-to-end tests are written with: a Site runs rollcall, and a Job is one such run."""
import contextlib
import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import threading
import time
from pathlib import Path

from cluster import Cluster
from process import wait_until

DEADLINE = 60  # seconds; only a hang reaches it
# With these, a run that ends by the deadline did not wait for any timeout.
PATIENT = ("--launch-timeout", 600, "--connect-timeout", 600, "--heartbeat-timeout", 600)
# node1 is the parent of node3 and node4, node2 of node5 and node6, node3 of node7 and node8...
DEEP = ("--fanout", 2, "--routing", "radix:2")
SERVICES = {"host", "sshd", "munged", "slurmctld", "slurmscriptd", "slurmd", "slurmstepd"}


def unfold(names):
    """Yields head, node1, node2 and node7 for head,node[1-2,7]."""
    for stem, ranges in re.findall(r"([^,\[\]]+)(?:\[(.*?)])?", names):
        if not ranges:
            yield stem
        for low, high in re.findall(r"(\d+)(?:-(\d+))?", ranges):
            yield from (f"{stem}{number}" for number in range(int(low), int(high or low) + 1))


class Capture(threading.Thread):
    """Reads a pipe to its end."""

    def __init__(self, pipe):
        super().__init__(daemon=True)
        self.pipe = pipe
        self.data = bytearray()
        self.start()

    def run(self):
        if not self.pipe:
            return
        with self.pipe, contextlib.suppress(OSError):  # a terminal ends with EIO
            while chunk := os.read(self.pipe.fileno(), 1 << 20):
                self.data += chunk

    def text(self):
        return bytes(self.data).decode(errors="replace")


class Job:
    """A command that was started on a host. `out` and `err` are what it has written so far."""

    def __init__(self, site, argv, *, host="head", env=None, stdin=None, report=None, **options):
        """`stdin` is text, bytes or whatever Popen takes, like the other options."""
        if isinstance(stdin, (str, bytes)):
            source = site.scratch / f"stdin-{len(site.jobs)}"
            source.write_bytes(os.fsencode(stdin))
            stdin = source.open("rb")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.argv = [str(word) for word in argv]
        self.report_file = report
        self.status = None
        self.seconds = None
        self.started = time.monotonic()
        self.popen = site.spawn(
            host,
            argv,
            env=site.environment | (env or {}),
            stdin=subprocess.DEVNULL if stdin is None else stdin,
            start_new_session=True,
            **pipes | options,
        )
        self._out, self._err = Capture(self.popen.stdout), Capture(self.popen.stderr)
        site.jobs.append(self)

    def __repr__(self):
        return f"<Job {shlex.join(self.argv)[:200]}>"

    def describe(self):
        status = "still running" if self.popen.poll() is None else f"status {self.popen.poll()}"
        return f"$ {shlex.join(self.argv)[:2000]}\n{self.out[-2000:]}{self.err[-6000:]}[{status}]"

    @property
    def out(self):
        return self._out.text()

    @property
    def err(self):
        return self._err.text()

    @property
    def out_bytes(self):
        return bytes(self._out.data)

    @property
    def lines(self):
        """The lines of stdout, sorted, since ranks write in any order."""
        return sorted(self.out.splitlines())

    @property
    def pid(self):
        """As the cluster's own programs see it."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(re.search(r"(?m)^NSpid:.*\t(\d+)$", status)[1])

    @property
    def report(self):
        return json.loads(self.report_file.read_text())

    @property
    def failures(self):
        """{host: cause} from the report."""
        failures = self.report["failures"]
        causes = {entry["host"]: entry["cause"] for entry in failures}
        assert len(causes) == len(failures), "a host has two entries"
        return causes

    def failure(self, host):
        (entry,) = (each for each in self.report["failures"] if each["host"] == host)
        return entry

    def assert_blames(self, causes):
        """The report and the text name these hosts, and the text no other as a failure."""
        assert self.failures == causes
        headlines = re.findall(r"(?m)^rollcall: (\S+) - ", self.err)
        assert {host for names in headlines for host in unfold(names)} == set(causes)

    def running(self):
        return self.popen.poll() is None

    def signal(self, number):
        self.popen.send_signal(number)

    def interrupt(self):
        """As Ctrl-C does: to the whole process group."""
        os.killpg(self.popen.pid, signal.SIGINT)

    def wait_for_out(self, pattern, count=1, timeout=DEADLINE):
        """Waits until a regular expression has matched so often, and returns re.findall()."""
        return self._wait_for(self._out, pattern, count, timeout)

    def wait_for_err(self, pattern, count=1, timeout=DEADLINE):
        return self._wait_for(self._err, pattern, count, timeout)

    def wait(self, status=0, timeout=DEADLINE):
        """Waits for the end of the command and its output. A `status` of None accepts any."""
        self.status = self.popen.wait(timeout)
        self.seconds = self.seconds or time.monotonic() - self.started
        for capture in (self._out, self._err):
            capture.join(timeout)
            assert not capture.is_alive(), "something still holds the command's output open"
        assert status in (None, self.status), f"expected status {status}:\n{self.describe()}"
        return self

    def _wait_for(self, capture, pattern, count, timeout):
        def matches():
            more_may_come = capture.is_alive()
            found = re.findall(pattern, capture.text(), re.MULTILINE)
            assert len(found) >= count or more_may_come, f"no {pattern!r} in:\n{self.describe()}"
            return found if len(found) >= count else None

        return wait_until(matches, f"{count} of {pattern!r}", timeout)


class Site(Cluster):
    """A cluster with rollcall installed. Commands start in `scratch`, which all hosts share."""

    def __init__(self, nodes, *, prefix, scratch, share=(), environment=None, **options):
        self.prefix = prefix
        self.rollcall = prefix / "bin/rollcall"
        self.scratch = scratch
        self.jobs = []
        self._sanitizer_logs = scratch / ".sanitizers"
        self._sanitizer_logs.mkdir(exist_ok=True)
        self._sanitizer_logs.chmod(0o1777)
        log = f"log_path={self._sanitizer_logs}/log"
        # LeakSanitizer guesses where a loaded library's thread-local block ends, and crashes when
        # that block happens to lie 16 bytes into a page.
        sanitizers = {"ASAN_OPTIONS": f"{log}:intercept_tls_get_addr=0"}
        sanitizers["UBSAN_OPTIONS"] = f"{log}:print_stacktrace=1"
        known_leaks = self.write(".known-leaks", "leak:libpmix.so\n")  # it has some of its own
        sanitizers["LSAN_OPTIONS"] = f"suppressions={known_leaks}:print_suppressions=0"
        super().__init__(
            nodes,
            share=[prefix, scratch, *share],
            environment=sanitizers | (environment or {}),
            **options,
        )
        self.directory = scratch
        self.all = ("-H", ",".join(self.nodes))  # one slot on each node

    def command(self, *argv, **options):
        """Starts any command. The options are Job's."""
        return Job(self, argv, **options)

    def start(self, subcommand, *args, report=False, under=(), **options):
        """Starts rollcall, with --report if asked, as an argument of the command `under`."""
        file = self.scratch / f"report-{len(self.jobs)}.json" if report else None
        extra = ["--report", file] if report else []
        return self.command(
            *under, self.rollcall, subcommand, *extra, *args, report=file, **options
        )

    def call(self, subcommand, *args, status=0, timeout=DEADLINE, **options):
        """Runs rollcall to its end, and asserts its status."""
        return self.start(subcommand, *args, **options).wait(status, timeout)

    def run(self, *args, **options):
        return self.call("run", *args, **options)

    def hold(self, *args, ranks=None, first=":", **options):
        """Starts a job whose ranks run `first`, print "ready", wait for release(), and print "done".

        Returns when so many ranks are ready: by default, one for each node.
        """
        self._gate = self.write(".gate", "").open()
        fcntl.flock(self._gate, fcntl.LOCK_EX)
        script = f"{first}\necho ready; exec flock --shared {self._gate.name} echo done"
        job = self.start("run", *args, "sh", "-c", script, **options)
        job.wait_for_out("^ready$", count=ranks or len(self.nodes))
        return job

    def release(self):
        self._gate.close()

    def write(self, name, content, mode=0o644):
        """Makes a file in the scratch folder."""
        file = self.scratch / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(content))
        file.chmod(mode)
        return file

    def start_sshd(self, host, options=""):
        """Starts one more sshd, in a cluster that has them."""
        pid_file = self.scratch / f"{host}-sshd.pid"
        config = "-f /run/cluster/sshd/sshd_config"
        self.sh(host, f"/usr/sbin/sshd {config} -o PidFile={pid_file} {options}")
        wait_until(pid_file.exists, "sshd to listen")

    def daemons(self, host=None):
        """The `rollcall daemon` processes, without their keepers."""
        ours = [
            process
            for process in self.processes(host)
            if process.argv[1:2] == ("daemon",) and process.argv[0].endswith("rollcall")
        ]
        pids = {process.pid for process in ours}
        return [process for process in ours if process.parent not in pids]

    def daemon(self, host):
        (daemon,) = wait_until(lambda: self.daemons(host), f"a daemon on {host}")
        return daemon

    def tcp(self, host, state):
        """The host's TCP sockets in a state of ss(8), as (local, peer) "address:port" pairs."""
        lines = self.sh(host, f"ss --no-header --numeric --tcp state {state}").splitlines()
        return [tuple(re.sub(r"\[::ffff:(.*?)]", r"\1", line).split()[2:4]) for line in lines]

    def leftovers(self):
        return [each for each in self.processes() if each.name not in SERVICES] + self.files()

    def assert_clean(self, timeout=20):
        """No process and no file is left on any host, or will be in a moment."""
        try:
            wait_until(lambda: not self.leftovers(), "the hosts to be clean", timeout)
        except TimeoutError:
            raise AssertionError(f"left behind: {self.leftovers()[:20]}") from None

    def assert_no_sanitizer_report(self):
        reports = [log.read_text(errors="replace") for log in self._sanitizer_logs.iterdir()]
        assert not any(reports), f"{len(reports)} sanitizer reports, such as:\n{max(reports)}"
