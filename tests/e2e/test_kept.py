"""`up`, `run --on` and `down`."""
import os
import pty
import re
import signal

import pytest

from harness import DEADLINE, DEEP, PATIENT
from live import ON, await_ranks, copy_for_stranger, frozen, named, process_of, sleeper
from live import states, status
from mpi import build
from process import wait_until

SHORT_JOBS = int(os.environ.get("TEST_SHORT_JOBS", 600))


def end(job):
    job.interrupt()
    job.wait(status=130)


def test_up_lets_go_of_its_caller_and_down_waits_until_all_is_gone(cluster):
    site = cluster(3, sshd=True)
    up = f"{site.rollcall} up --name work -H head,node[1-3]"
    assert site.sh("head", f"{up} 7>&1 | cat; echo $?") == "0\n"
    seen = status(site, *ON)
    assert states(seen["daemons"], "host") == dict.fromkeys(site.hosts, "up")
    assert os.readlink(process_of(site, seen["pid"]).folder / "cwd") == "/"
    assert site.run(*ON, "hostname").lines == site.hosts
    site.call("down", *ON)
    assert site.leftovers() == []
    assert "no overlay 'work'" in site.call("down", *ON, status=125).err


def test_a_failed_up_gives_the_usual_report_and_leaves_nothing(cluster):
    site = cluster(2)
    site.set_login("node2", "exit 255")
    job = site.call("up", "--name", "work", *site.all, status=125, report=True)
    job.assert_blames({"node2": "login-failed"})
    assert site.leftovers() == []


@pytest.mark.parametrize("number, code", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_up_that_is_ended_takes_the_launch_with_it(cluster, number, code):
    site = cluster(2)
    site.fault("drop", "node2")
    up = site.start("up", "--name", "work", *site.all, *PATIENT)
    site.daemon("node2")
    assert "is not ready yet" in site.run(*ON, "true", status=125).err
    up.signal(number)
    up.wait(status=code)


def test_down_ends_an_overlay_that_is_still_starting(cluster):
    site = cluster(1)
    site.fault("drop", "node1")
    up = site.start("up", "--name", "work", *site.all, *PATIENT)
    site.daemon("node1")
    site.call("down", *ON)
    assert "taken down" in up.wait(status=125).err


@pytest.mark.parametrize(
    "args, words",
    [
        (["up"], "needs --name"),
        (["up", "--name", "work"], "an overlay 'work' already"),
        (["up", "--name", "123"], "cannot be named"),
        (["up", "--name", "a b"], "cannot be named"),
        (["up", "--name", "x" * 49], "cannot be named"),
        (["down"], "needs --on"),
        (["run", "--on", "wrok", "true"], "no overlay 'wrok' on this host, only: work"),
        (["run", *ON, "-H", "node9", "true"], "node9 is not in the overlay, which has node1"),
        (["run", *ON, "--ports", "1-2", "true"], "give it to `rollcall up`"),
    ],
)
def test_bad_usage_is_refused_and_the_overlay_goes_on(kept, args, words):
    site = kept(1)
    assert words in site.call(*args, status=125).err
    assert site.run(*ON, "hostname").out == "node1\n"


@pytest.mark.parametrize(
    "args",
    [
        ("-n", 5, "--map-by", "node", "--tag-output", "hostname"),
        ("-H", "node2:1,head:1", "--tag-output", "hostname"),
        ("-N", 1, "--nolocal", "--dry-run", "true"),
        ("-n", 1, "-x", "A=1", "printenv", "A", ":", "-n", 1, "--wdir", "/usr", "pwd"),
        ("-H", "node1:1", "--no-copy-env", "printenv", "MINE"),
        ("-n", 2, "--stdin", "all", "cat"),
        ("-n", 7, "true"),
        ("-n", 1, "no-such-program"),
        ("-n", 1, "/etc/passwd"),
        ("-n", 1, "sh", "-c", "echo last words >&2; exit 7"),
        ("-n", 1, "sh", "-c", "kill -SEGV $$"),
        ("-n", 2, "--keep-going", "sh", "-c", "echo $MINE; exit $ROLLCALL_RANK"),
        ("-n", 2, "--timeout", 0.3, "sleep", 600),
        ("-H", "node1:1", "--preload-files", "hosts", "sh", "-c", "cat $ROLLCALL_PRELOAD_DIR/*"),
    ],
    ids=lambda args: " ".join(map(str, args)),
)
def test_a_job_goes_just_as_a_plain_run_does(cluster, args):
    site = cluster(2)
    hosts = ("--hostfile", site.write("hosts", "head slots=2\nnode1 slots=2\nnode2 slots=2\n"))
    site.call("up", "--name", "work", *hosts)

    def how_it_goes(where):
        job = site.run(*where, *args, status=None, report=True, stdin="in\n", env={"MINE": "x"})
        causes = [(each["cause"], each.get("rank")) for each in job.report["job_failures"]]
        said = re.sub(r"PID \d+", "PID", job.err)
        return job.status, job.lines, said, job.report["status"], job.report["size"], causes

    assert how_it_goes(ON) == how_it_goes(hosts)
    site.call("down", *ON)


def test_jobs_at_once_have_their_own_stdio_status_environment_and_directory(kept):
    site = kept(2)
    script = 'cat; echo "$MINE $PWD"; echo "$MINE" >&2; flock -s "$0" true; exit "$MINE"'
    gate = site.hold(*ON)
    jobs = []
    for number in range(8):
        folder = site.write(f"{number}/file", "").parent
        options = {"env": {"MINE": str(number)}, "cwd": folder, "stdin": f"for {number}\n"}
        jobs.append(site.start("run", *ON, "sh", "-c", script, site.scratch / ".gate", **options))
    for job in jobs:
        job.wait_for_err(r"^\d$", count=2)
    assert len(await_ranks(site, ["running"] * 18)["jobs"]) == 9
    site.release()
    gate.wait()
    for number, job in enumerate(jobs):
        job.wait(status=number)
        assert job.lines == [f"{number} {site.scratch}/{number}"] * 2 + [f"for {number}"]


def test_each_job_is_an_mpi_world_of_its_own(kept, cases):
    site = kept(2)
    jobs = [site.start("run", *ON, "-N", n, cases, "hello", 2 * n) for n in (1, 2)]
    for job in jobs:
        job.wait()
    site.run(*ON, cases, "hello", 2)


def test_signals_and_ctrl_c_reach_one_job_alone(kept):
    site = kept(2)
    program = ("sh", "-c", "trap 'echo usr1' USR1; echo ready; while :; do sleep 9 & wait; done")
    first, second = (sleeper(site, "node1,node2", program=program) for _ in range(2))
    assert "Choose one with --job" in site.call("signal", "KILL", status=125).err
    first.signal(signal.SIGUSR1)
    first.wait_for_out("usr1", count=2)
    end(first)
    assert "ended by signal 2" in first.err
    site.call("signal", "USR1", "--job", 2, "--rank", 1)
    second.wait_for_out("usr1")
    end(second)
    assert second.out.count("usr1") == 1


def test_a_second_ctrl_c_kills_at_once(kept):
    site = kept(1)
    program = ("sh", "-c", "trap 'echo no' TERM; echo ready; while :; do sleep 9 & wait; done")
    job = sleeper(site, "node1", "--kill-grace", 600, program=program)
    job.interrupt()
    job.wait_for_out("no")
    end(job)
    wait_until(lambda: not named(site, "sh"), "the rank to be killed")


def test_ctrl_z_stops_the_job_and_not_the_overlay(kept):
    site = kept(1)
    job = sleeper(site, "node1")
    job.signal(signal.SIGTSTP)
    await_ranks(site, ["stopped"])
    wait_until(lambda: process_of(site, job.pid).status("State") == "T", "the client to stop")
    site.run(*ON, "true")
    job.signal(signal.SIGCONT)
    await_ranks(site, ["running"])
    end(job)


def test_the_terminal_is_read_only_while_the_client_runs(kept):
    site = kept(1)
    keyboard, terminal = pty.openpty()
    job = sleeper(site, "node1", program=("sh", "-c", "echo ready; exec cat"), stdin=terminal)
    os.write(keyboard, b"for the job\n")
    job.wait_for_out("for the job")
    with frozen(process_of(site, job.pid)):
        os.write(keyboard, b"for the shell\n")
        site.run(*ON, "true")
        assert site.command("head", "-n1", stdin=terminal).wait().out == "for the shell\n"
    os.write(keyboard, b"\x04")
    assert job.wait().out == "ready\nfor the job\n"
    os.close(keyboard)
    os.close(terminal)


def test_a_killed_client_takes_only_its_own_job(kept):
    site = kept(2)
    other = site.hold(*ON)
    victim = sleeper(site, "node1,node2")
    victim.signal(signal.SIGKILL)
    victim.wait(status=-signal.SIGKILL)
    wait_until(lambda: not named(site, "sleep"), "its ranks to end")
    site.release()
    assert other.wait().out.count("done") == 2


@pytest.mark.parametrize("ending", ["kill", "down"])
def test_a_reader_that_never_reads_holds_up_neither_other_jobs_nor_the_end(kept, ending):
    # ASan trips over its own red zones when it takes down the stack of a cancelled thread.
    site = kept(1, sanitizer=":use_sigaltstack=0")
    unread, pipe = os.pipe()
    job = site.start("run", *ON, "--kill-grace", 0.1, "yes", stdout=pipe)
    os.close(pipe)
    os.read(unread, 1)
    assert site.run(*ON, "head", "-c", 20_000_000, "/dev/zero").out_bytes == bytes(20_000_000)
    if ending == "kill":
        job.signal(signal.SIGKILL)
        wait_until(lambda: not named(site, "yes"), "its end")
        assert site.run(*ON, "hostname").out == "node1\n"
    site.call("down", *ON)
    job.wait(status=-signal.SIGKILL if ending == "kill" else 125)
    os.close(unread)


def test_a_closed_pipe_ends_the_job_in_silence(kept):
    site = kept(1)
    script = f"{site.rollcall} run --on work yes | head -n1; echo ${{PIPESTATUS[0]}}"
    job = site.command("bash", "-c", script).wait()
    assert (job.out, job.err) == ("y\n141\n", "")


def test_a_lost_node_fails_only_the_jobs_on_it(kept):
    site = kept(4, "-H", "node[1-4]", *DEEP)
    below = site.hold(*ON, "-H", "node2,node3", ranks=2, report=True)
    victim = sleeper(site, "node1,node2", report=True)
    site.daemon("node1").signal(signal.SIGKILL)
    victim.wait(status=125).assert_blames({"node1": "daemon-exited"})
    later = site.run(*ON, "hostname", report=True)
    assert (later.lines, later.err, later.failures) == (["node2", "node3", "node4"], "", {})
    assert "node1 is not in the overlay" in site.run(*ON, "-H", "node1", "true", status=125).err
    site.release()
    assert (below.wait().err, below.failures) == ("", {})


def test_ending_a_job_does_not_expel_a_silent_daemon(kept):
    site = kept(3, "-H", "node[1-3]", *DEEP, *PATIENT)
    patient = site.hold(*ON, "-H", "node1", ranks=1)
    impatient, elsewhere = sleeper(site, "node1,node2,node3"), sleeper(site, "node2")
    with frozen(site.daemon("node1")):
        end(impatient)
        assert "not waiting for node1;" in impatient.err
        late = site.start("run", *ON, "-H", "node3", "hostname")
        late.wait_for_err("node1 has gone silent")
    assert late.wait().out == "node3\n"
    end(elsewhere)
    assert "node1" not in elsewhere.err
    wait_until(lambda: not named(site, "sleep"), "the ranks behind it to be ended")
    patient.wait_for_err("node1 answers again")
    site.release()
    patient.wait()


@pytest.mark.parametrize("how", ["down", "sigterm", "sigkill"])
def test_the_end_of_the_overlay_ends_its_jobs_and_says_so(kept, how):
    site = kept(2, "-H", "head,node1,node2")
    job = sleeper(site, "head,node1,node2", report=True)
    if how == "down":
        site.call("down", *ON)
        assert not named(site, "sleep") and not site.daemons()
    else:
        site.root.signal(getattr(signal, how.upper()))
    assert ("has ended" if how == "sigkill" else "was taken down") in job.wait(status=125).err
    assert job.report["status"] == 125
    site.assert_clean()


def test_a_stopped_root_hangs_no_command(kept):
    site = kept(1)
    job = sleeper(site, "node1")
    with frozen(site.root):
        for command in (["run", *ON, "touch", "ran"], ["down", *ON]):
            assert "it is stopped" in site.call(*command, status=125).err
        job.interrupt()
        assert job.popen.wait(DEADLINE) == 130
    wait_until(lambda: not named(site, "sleep"), "the job to be ended")
    site.run(*ON, "test", "!", "-e", "ran")


def test_another_user_has_overlays_of_their_own(kept):
    site = kept(0, "-H", "head")
    stranger = copy_for_stranger(site)
    for command in (["run", *ON, "id", "-u"], ["down", *ON]):
        assert "no overlay 'work'" in site.command(*stranger, *command).wait(status=125).err
    site.command(*stranger, "up", "--name", "work").wait()
    assert site.command(*stranger, "run", *ON, "-n", 1, "id", "-u").wait().out == "65534\n"
    assert site.run(*ON, "id", "-u").out == "0\n"
    site.command(*stranger, "down", *ON).wait()


def heap_in_use(site, process):
    file = site.write(str(process.pid), "")

    def ask():
        size = file.read_text()
        if not size:
            process.signal(signal.SIGWINCH)
        return size

    return int(wait_until(ask, "the heap's size"))


def up_with_gauges(alone, programs, sanitized):
    """Returns the processes of the root and three daemons."""
    gauge = build(programs, "heap-gauge.so", "heap_gauge.c", "cc", "-shared", "-fPIC")
    gauged = {"LD_PRELOAD": str(gauge), "HEAP_FOLDER": str(alone.scratch)}
    gauged["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"  # what that holds counts as in use
    hosts = ("--launcher", "local", "-H", "a,b,c", *DEEP)
    alone.call("up", "--name", "work", *hosts, env={} if sanitized else gauged)
    return [process_of(alone, daemon["pid"]) for daemon in status(alone)["daemons"]]


@pytest.mark.parametrize("number, code", [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_job_that_is_ended_in_a_barrier_leaves_no_data(alone, programs, sanitized, number, code):
    processes = up_with_gauges(alone, programs, sanitized)

    def heaps():
        return 0 if sanitized else sum(heap_in_use(alone, each) for each in processes)

    before = heaps()
    script = """if [ $PMI_RANK = 0 ]; then
        for key in $(seq 4000); do
            printf 'cmd=put key=%s value=%01000d\\n' $key 0 >&$PMI_FD; read -r <&$PMI_FD
        done
        echo cmd=barrier_in >&$PMI_FD
    fi; echo ready; exec sleep 600"""
    job = sleeper(alone, "a,b", program=("bash", "-c", script))
    job.signal(number)
    job.wait(status=code)
    wait_until(lambda: heaps() < before + 3_000_000, "the barrier's 4 MB to be freed")
    alone.call("down", *ON)


@pytest.mark.heavy
def test_many_short_jobs_leave_memory_and_descriptors_flat(alone, programs, sanitized):
    processes = up_with_gauges(alone, programs, sanitized)
    # Four jobs: with input and output, with a survey, one that fails, and one that cannot start.
    script = """set -e; for _ in $(seq $1); do
        test "$(echo in | $0 run --on work -H c cat)" = in
        $0 run --on work --bind-to core echo out >/dev/null
        if $0 run --on work false 2>/dev/null; then exit 1; fi
        if $0 run --on work no-such-program 2>/dev/null; then exit 1; fi
        $0 status >/dev/null
    done"""

    def run_jobs(count):
        alone.command("sh", "-c", script, alone.rollcall, count // 4).wait(timeout=60 + count)

    def descriptors():
        return [len(os.listdir(each.folder / "fd")) for each in processes]

    def heaps():
        return [] if sanitized else [heap_in_use(alone, each) for each in processes]

    def settled_heaps():
        """What was sent is kept until its receipt, which an idle link brings within seconds."""
        samples = []
        wait_until(lambda: samples.append(heaps()) or len(samples) > 60, "samples")
        return [min(column) for column in zip(*samples)]

    def keepers():
        return [
            (each.pid, len(os.listdir(each.folder / "fd")), sanitized or each.status("VmData"))
            for each in named(alone, "rollcall-keeper")
        ]

    root, *nodes = descriptors()
    idle = [root, *(count + 1 for count in nodes)]  # for the keeper that stays
    run_jobs(100)
    warm = settled_heaps()
    warm_keepers = keepers()
    assert len(warm_keepers) == 3
    run_jobs(SHORT_JOBS // 6 if sanitized else SHORT_JOBS)
    wait_until(lambda: all(map(int.__le__, descriptors(), idle)), "no more descriptors")
    assert keepers() == warm_keepers
    flat = f"heaps of at most 4 kB over {warm}"
    wait_until(lambda: all(now <= then + 4096 for now, then in zip(heaps(), warm)), flat)
    print(f"bytes in use: {warm} at first, and {settled_heaps()} after {SHORT_JOBS} more jobs")
    alone.call("down", *ON)
