"""What the tests of live overlays share."""
import json
import signal
from contextlib import contextmanager

from process import wait_until

ON = ("--on", "work")
SLEEP = ("sh", "-c", "echo ready; exec sleep 600")
STRANGER = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def status(site, *args, **options):
    return json.loads(site.call("status", "--json", *args, **options).out)


def states(entries, key):
    return {entry[key]: entry["state"] for entry in entries}


def await_ranks(site, expected, *args):
    """Waits until the ranks are in these states, in order, and returns the status."""

    def reached():
        seen = status(site, *args)
        return seen if [rank["state"] for rank in seen["ranks"]] == expected else None

    return wait_until(reached, f"ranks that are {expected}")


def process_of(site, pid):
    (process,) = (each for each in site.processes() if each.pid == pid)
    return process


def named(site, name, host=None):
    return [process for process in site.processes(host) if process.name == name]


@contextmanager
def frozen(process):
    process.signal(signal.SIGSTOP)
    wait_until(lambda: process.status("State") == "T", "it to stop")
    try:
        yield
    finally:
        if process.alive():
            process.signal(signal.SIGCONT)


def copy_for_stranger(site):
    """The command by a relative path, since only root can enter the folders above the scratch."""
    site.write("rollcall", site.rollcall.read_bytes(), mode=0o755)
    return (*STRANGER, "./rollcall")


def sleeper(site, hosts, *options, program=SLEEP, **more):
    job = site.start("run", *ON, "-H", hosts, *options, *program, **more)
    job.wait_for_out("ready", count=len(hosts.split(",")))
    return job
