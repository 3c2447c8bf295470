"""The MPIR interface, driven by a real gdb as a parallel debugger would drive it."""
import os
import re
import shutil
import signal
import subprocess
import time

from mpi import only
from process import wait_until

HOSTS = ("-H", "head,node1:2,node2")
PLACES = ["head", "node1", "node1", "node2"]
# LeakSanitizer cannot work in a process that is being traced.
TRACED = {"ASAN_OPTIONS": "detect_leaks=0"}
SYMBOLS = """MPIR_Breakpoint MPIR_acquired_pre_main MPIR_being_debugged MPIR_debug_state
    MPIR_i_am_starter MPIR_partial_attach_ok MPIR_proctable MPIR_proctable_size""".split()

# It uses no types, so that it works on a stripped program.
COMMANDS = r"""
set confirm off
set breakpoint pending on
set startup-with-shell off
set debuginfod enabled off
handle SIGTERM SIGCONT nostop noprint pass
define table
  printf "state %d size %d\n", *(int *)&MPIR_debug_state, *(int *)&MPIR_proctable_size
  set $i = 0
  while $i < *(int *)&MPIR_proctable_size
    set $entry = *(char ***)&MPIR_proctable + 3 * $i
    printf "entry %s %s %d\n", $entry[0], $entry[1], *(int *)&$entry[2]
    set $i = $i + 1
  end
  echo listed\n
end
"""


def gdb(site, *args, **options):
    commands = site.write("commands.gdb", COMMANDS)
    return site.command("gdb", "-q", "-nx", "-x", commands, *args, **options)


def say(debugger, *lines):
    debugger.popen.stdin.write("".join(f"{line}\n" for line in lines).encode())
    debugger.popen.stdin.flush()


def entries(debugger):
    found = re.findall(r"entry (\S+) (\S+) (\d+)", debugger.out)
    return [(host, executable, int(pid)) for host, executable, pid in found]


def launch(site, *args, rollcall=None):
    """Returns a gdb that has stopped the launcher at MPIR_Breakpoint."""
    command = (rollcall or site.rollcall, "run", "--stdin", "none", *args)
    debugger = gdb(site, "--args", *command, stdin=subprocess.PIPE, env=TRACED)
    say(debugger, "starti", "set var *(int *)&MPIR_being_debugged = 1", "break MPIR_Breakpoint")
    say(debugger, "continue", "table")
    debugger.wait_for_out("listed")
    return debugger


def finish(debugger):
    say(debugger, "continue", "quit $_exitcode")
    return debugger.wait(status=None)


def ranks(site, name):
    return {each.pid: each for each in site.processes() if each.name == name}


def attach(site, pid):
    return gdb(site, "-batch", "-p", pid, "-ex", "table").wait()


def test_ranks_are_held_until_the_debugger_lets_the_launcher_go_on(cluster):
    site = cluster(2)
    debugger = launch(site, *HOSTS, "printenv", "ROLLCALL_RANK")
    assert "state 1 size 4" in debugger.out
    held = ranks(site, "printenv")
    for rank, (host, executable, pid) in enumerate(entries(debugger)):
        assert (host, executable) == (PLACES[rank], os.path.realpath(shutil.which("printenv")))
        assert (held[pid].host, held[pid].status("State")) == (host, "T")
        assert held[pid].status("TracerPid") == "0"
        assert f"\0ROLLCALL_RANK={rank}\0" in "\0" + (held[pid].folder / "environ").read_text()
        assert "libc" not in (held[pid].folder / "maps").read_text()
    assert finish(debugger).status == 0
    assert sorted(re.findall(r"(?m)(?:^|\(gdb\) )(\d)$", debugger.out)) == list("0123")


def test_a_second_gdb_stops_one_rank_of_an_mpi_job_in_main(cluster, cases):
    site = cluster(2)
    debugger = launch(site, *HOSTS, cases, "hello", 4)
    host, executable, pid = entries(debugger)[3]
    steps = ("break main", r"echo attached\n", "handle SIGSTOP nostop", "continue", "detach")
    script = [word for step in steps for word in ("-ex", step)]
    other = gdb(site, "-batch", executable, "-p", pid, *script, host=host)
    other.wait_for_out("attached")
    assert finish(debugger).status == 0
    assert len(re.findall(r"rank \d of 4", debugger.out)) == 4
    assert re.search(r"Breakpoint 1, .*main", other.wait().out)


def test_a_stripped_launcher_serves_too(alone):
    stripped = alone.scratch / "rollcall"
    subprocess.run(["strip", "-o", stripped, alone.rollcall], check=True)
    exported = subprocess.check_output(["nm", "--dynamic", "--defined-only", stripped], text=True)
    assert sorted(re.findall(r"MPIR_\w+", exported)) == SYMBOLS
    debugger = launch(alone, "--launcher", "local", "-H", "a,b", "true", rollcall=stripped)
    assert [host for host, _, _ in entries(debugger)] == ["head", "head"]
    assert finish(debugger).status == 0


def test_the_table_has_the_types_that_the_interface_names(alone):
    debugger = launch(alone, "-n", 1, "true", ":", "-n", 1, "echo")
    say(debugger, "whatis *MPIR_proctable", "print MPIR_proctable[1]")
    debugger.wait_for_out("type = MPIR_PROCDESC")
    debugger.wait_for_out(r'host_name = \S+ "head",\s+executable_name = \S+ "\S+/echo",\s+pid = ')
    assert finish(debugger).status == 0


def test_a_launcher_held_past_the_heartbeat_timeout_ends_nothing(cluster):
    site = cluster(2)
    heartbeat_timeout = 2
    debugger = launch(site, *HOSTS, "--heartbeat-timeout", heartbeat_timeout, "hostname")
    time.sleep(3 * heartbeat_timeout)  # the stall is what is being tested
    assert finish(debugger).status == 0
    assert len(re.findall(r"(?m)(head|node\d)$", debugger.out)) == 4
    assert "rollcall:" not in debugger.err


def test_killing_the_launcher_at_the_breakpoint_leaves_no_held_rank(cluster):
    site = cluster(2)
    debugger = launch(site, *HOSTS, "sleep", 600)
    assert len(ranks(site, "sleep")) == 4
    say(debugger, "kill", "quit")
    debugger.wait()
    site.assert_clean()


def test_a_program_that_is_missing_fails_as_usual(cluster):
    debugger = launch(cluster(2), *HOSTS, "-n", 3, "true", ":", "-n", 1, "missing")
    debugger.wait_for_out("exited with code 0177")  # 127
    say(debugger, "quit")
    assert "cannot run missing" in debugger.wait().err


def test_attaching_to_a_running_job(cluster):
    site = cluster(2)
    job = site.hold(*HOSTS, ranks=4)
    table = wait_until(lambda: entries(attach(site, job.pid)), "the table")
    running = ranks(site, "flock")
    assert [(host, running[pid].host) for host, _, pid in table] == list(zip(PLACES, PLACES))
    site.release()
    assert job.wait().out.count("done") == 4
    assert job.err == ""


def test_a_debugger_that_attaches_before_the_ranks_start_gets_the_breakpoint(cluster):
    site = cluster(2)
    gate = site.scratch / "gate"
    os.mkfifo(gate)
    site.set_login("node2", f"read _ <{gate}")
    job = site.start("run", *HOSTS, "hostname", env=TRACED)
    site.daemon("node1")
    debugger = gdb(site, "-p", job.pid, stdin=subprocess.PIPE)
    say(debugger, "table", "set var *(int *)&MPIR_being_debugged = 1", "break MPIR_Breakpoint")
    debugger.wait_for_out("state 0 size 0")
    gate.write_text("\n")
    say(debugger, "continue", "table", "detach", "quit")
    assert [host for host, _, _ in entries(debugger.wait())] == PLACES
    assert job.wait().lines == PLACES


def test_attaching_while_the_job_ends_is_harmless(cluster):
    site = cluster(2)
    script = "trap 'echo ending' TERM; echo ready; while :; do sleep 600 & wait; done"
    job = site.start("run", *HOSTS, "--kill-grace", 600, "sh", "-c", script, env=TRACED)
    job.wait_for_out("ready", count=4)
    wait_until(lambda: entries(attach(site, job.pid)), "the table")
    job.signal(signal.SIGTERM)
    job.wait_for_out("ending", count=4)

    debugger = gdb(site, "-p", job.pid, stdin=subprocess.PIPE)
    say(debugger, "set var *(int *)&MPIR_being_debugged = 1", "break MPIR_Breakpoint", "table")
    debugger.wait_for_out("listed")
    for _, _, pid in entries(debugger):
        ranks(site, "sh")[pid].signal(signal.SIGKILL)
    say(debugger, "break _exit", "continue", "table", "detach", "quit")
    assert re.findall(r"state \d size \d", debugger.wait().out) == [
        "state 1 size 4",
        "state 0 size 0",
    ]
    job.wait(status=143)


def test_on_a_kept_overlay_the_client_is_the_starter(cluster):
    site = cluster(2)
    site.call("up", "--name", "kept", *HOSTS)
    debugger = launch(site, "--on", "kept", "hostname")
    held = ranks(site, "hostname")
    seen = [(host, held[pid].status("State")) for host, _, pid in entries(debugger)]
    assert seen == [(host, "T") for host in PLACES]
    assert site.run("--on", "kept", "hostname").lines == PLACES
    assert finish(debugger).status == 0
    site.call("down", "--on", "kept")


@only("openmpi")
def test_open_mpi_goes_on_in_a_rank_that_is_told_of_the_debugger(cluster, cases):
    """It then waits in MPI_Init: for the debugger to open its gate, or for the launcher's word."""
    site = cluster(2)
    debugger = launch(site, *HOSTS, cases, "hello", 4)
    host, executable, pid = entries(debugger)[3]
    steps = ["break main", r"echo attached\n", "handle SIGSTOP nostop", "continue"]
    steps += [f"set var *(int *)&MPIR_{name} = 1" for name in ("being_debugged", "debug_gate")]
    script = [word for step in [*steps, "detach"] for word in ("-ex", step)]
    other = gdb(site, "-batch", executable, "-p", pid, *script, host=host)
    other.wait_for_out("attached")
    say(debugger, "continue", "quit $_exitcode")
    assert len(re.findall(r"rank \d of 4", debugger.wait().out)) == 4
    assert "No symbol" not in other.wait().err
