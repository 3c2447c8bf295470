"""`status` and `signal`, how they find an overlay, and who may use them."""
import re
import signal

import pytest

from cluster import CHECKOUT
from harness import DEEP, PATIENT
from live import STRANGER, await_ranks, copy_for_stranger, frozen, process_of, states, status
from process import wait_until

PYTHON = "/usr/bin/python3"
LISTEN = """import os, signal
rank = os.environ["ROLLCALL_RANK"]
wanted = {signal.SIGUSR1, signal.SIGUSR2, signal.SIGRTMIN}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
os.write(1, b"ready\\n")
while (number := signal.sigwait(wanted)) != signal.SIGRTMIN:
    os.write(1, f"{rank} got {number.name}\\n".encode())"""


def finish(site, *jobs):
    site.release()
    for job in jobs:
        job.wait()


def socket_name(site):
    (name,) = set(re.findall(r"@(rollcall/\S+)", site.sh("head", "cat /proc/net/unix")))
    return name


def test_json_has_the_real_tree_links_and_pids(cluster):
    site = cluster(4)
    job = site.hold(*site.all, *DEEP, "-N", 2, first="echo $ROLLCALL_RANK $(hostname) $$", ranks=8)
    seen = await_ranks(site, ["running"] * 8)
    assert [each["parent"] for each in seen["daemons"]] == [None, 0, 0, 1, 1]
    assert [each["id"] for each in seen["daemons"]] == [0, 1, 2, 3, 4]
    assert states(seen["daemons"], "host") == dict.fromkeys(site.hosts, "up")
    assert seen["daemons"][0]["pid"] == seen["pid"] == seen["jobs"][0]["pid"] == job.pid
    for daemon in seen["daemons"][1:]:
        assert daemon["pid"] == site.daemon(daemon["host"]).pid
        link = daemon["link"]
        assert (link["transport"], link["address"]) == ("tcp", site.address(daemon["host"]))
        assert link["round_trip_us"] > 0 and {"silence_ms", "queued"} < set(link)
    told = [f"{rank['rank']} {rank['host']} {rank['pid']}" for rank in seen["ranks"]]
    assert told == [line for line in job.lines if line != "ready"]
    finish(site, job)


def test_the_text_draws_the_tree_and_the_ranks_and_dot_has_every_link(cluster):
    site = cluster(3)
    job = site.hold(*site.all, *DEEP)
    pid = await_ranks(site, ["running"] * 3)["ranks"][2]["pid"]
    text = site.call("status").out
    stems = re.findall(r"(?m)^([|` -]*(?:head|node\d)) +\d+ +up ", text)
    assert stems == ["head", "|- node1", "|  `- node3", "`- node2"]
    assert re.search(r"node2 .* tcp +10\.77\.1\.2 +[\d.]+ ms +[\d.]+ s +\d+ B", text)
    assert re.search(rf"(?m)^2 +node3 +{pid} +running$", text)
    dot = site.call("status", "--dot").out
    assert dot.startswith("digraph") and '3 [label="node3\\nup"]' in dot
    assert re.findall(r"\d -> \d", dot) == ["0 -> 1", "0 -> 2", "1 -> 3"]
    finish(site, job)


def test_healthy_daemons_and_ranks_are_folded_around_the_others(alone):
    hosts = ("--launcher", "local", "-H", "n[1-40]", "--routing", "radix:20", *PATIENT)
    job = alone.hold(*hosts, ranks=40)
    seen = await_ranks(alone, ["running"] * 40)
    assert re.search(r"(?m)^`- n\[1-40] \(40\) +- +up +tcp ", alone.call("status").out)
    assert len(re.findall(r"(?m)^.* n\d+ .* (up|running)", alone.call("status", "--all").out)) == 80
    with frozen(process_of(alone, seen["daemons"][7]["pid"])):
        text = alone.call("status").out
    assert re.search(r"(?m)^\|- n\[1-6,8-40] \(39\) +- +up .*\n`- n7 +\d+ +silent ", text)
    assert re.search(r"(?m)^0-5,7-39 +n\[1-6,8-40] +- +running\n6 +n7 +- +unknown$", text)
    finish(alone, job)


def test_a_frozen_part_is_shown_without_waiting_for_it(cluster):
    site = cluster(4)
    job = site.hold(*site.all, *DEEP, *PATIENT)
    await_ranks(site, ["running"] * 4)
    with frozen(site.daemon("node1")):
        seen = status(site)
        site.call("signal", "CONT", "--rank", 1)
        assert "rank 0,2-3: its daemon does not" in site.call("signal", "CONT", status=125).err
    assert [each["state"] for each in seen["daemons"]] == "up silent up cut-off cut-off".split()
    assert seen["daemons"][1]["link"]["address"] == site.address("node1")
    assert [rank["state"] for rank in seen["ranks"]] == "unknown running unknown unknown".split()
    await_ranks(site, ["running"] * 4)
    finish(site, job)


def test_ranks_that_are_stopped_have_exited_or_are_lost(cluster):
    site = cluster(4)
    first = "[ $ROLLCALL_RANK = 1 ] && exit"
    job = site.hold(*site.all, "--keep-going", first=first, ranks=3)
    site.call("signal", "STOP", "--rank", 2)
    site.daemon("node4").signal(signal.SIGKILL)
    lost = await_ranks(site, ["running", "exited", "stopped", "lost"])["daemons"][4]
    assert (lost["state"], lost["cause"]) == ("lost", "daemon-exited")
    complaints = site.call("signal", "CONT", "--rank", "1-3", status=125).err
    assert "rank 1: it has exited" in complaints and "rank 3: it was lost" in complaints
    site.release()
    assert job.wait(status=125).out.count("done") == 2


def test_a_launch_that_is_stuck_shows_who_holds_it_up(cluster):
    site = cluster(2)
    site.fault("drop", "node2")
    job = site.start("run", *site.all, *PATIENT, "true")
    site.daemon("node2")
    wait_until(lambda: "starting (connect)" in site.call("status").out, "node2 to dial")
    wait_until(lambda: status(site)["daemons"][1]["state"] == "up", "node1 to be up")
    assert "no job is running" in site.call("signal", "USR1", status=125).err
    job.interrupt()
    job.wait(status=130)


def test_a_signal_reaches_the_named_ranks_alone(cluster):
    site = cluster(2)
    job = site.start("run", *site.all, "-N", 3, PYTHON, "-c", LISTEN)
    job.wait_for_out("ready", count=6)
    site.call("signal", "USR2", "--rank", 3)
    site.call("signal", "--rank", "0, 4-5", "sigusr1")
    job.wait_for_out("got", count=4)
    site.call("signal", int(signal.SIGRTMIN))
    got = [line for line in job.wait().lines if line != "ready"]
    assert got == ["0 got SIGUSR1", "3 got SIGUSR2", "4 got SIGUSR1", "5 got SIGUSR1"]


@pytest.mark.parametrize(
    "args, words",
    [
        (["--rank", 0], "there is no signal to send"),
        (["BOGUS"], "'BOGUS' is not a signal"),
        (["0"], "'0' is not a signal"),
        (["KILL", "TERM"], "'TERM' is not an option"),
        (["KILL", "--rank", "0,2"], "the job's ranks are 0 to 1"),
        (["KILL", "--rank", "1-0"], "not a list such as"),
        (["KILL", "--rank", "0,"], "not a list such as"),
        (["KILL", "--rank", ""], "its value is empty"),
        (["KILL", "--job", 2], "job 2 is not running"),
    ],
)
def test_a_bad_signal_command_signals_nobody(alone, args, words):
    job = alone.hold("-n", 2, ranks=2)
    assert words in alone.call("signal", *args, status=125).err
    finish(alone, job)


def test_one_of_several_overlays_is_chosen_by_its_pid(alone):
    assert "you have no overlay on this host" in alone.call("status", status=125).err
    jobs = [alone.start("run", "-n", n, "sh", "-c", "echo ready; exec sleep 600") for n in (1, 2)]
    for job in jobs:
        job.wait_for_out("ready")
    refusal = alone.call("signal", "KILL", status=125).err
    assert "--on" in refusal and all(str(job.pid) in refusal for job in jobs)
    assert len(status(alone, "--on", jobs[1].pid)["ranks"]) == 2
    assert "no overlay 'other'" in alone.call("status", "--on", "other", status=125).err
    assert "takes no other jobs" in alone.run("--on", jobs[0].pid, "true", status=125).err
    assert "keeps no overlay" in alone.call("down", "--on", jobs[0].pid, status=125).err
    for job in jobs:
        alone.call("signal", "TERM", "--on", job.pid)
        job.wait(status=143)


def test_it_is_found_from_another_login_and_makes_no_file(cluster):
    site = cluster(1, sshd=True)
    job = site.hold("-n", 1, host="node1", env={"TMPDIR": "/nowhere"})
    assert site.files() == []
    text = site.sh("head", f"ssh node1 TMPDIR=/dev/shm {site.rollcall} status")
    assert re.search(r"(?m)^0 +node1 ", text)
    finish(site, job)


def test_a_stopped_launcher_is_named_and_gets_no_late_signal(alone):
    job = alone.hold("-n", 1, ranks=1)
    with frozen(process_of(alone, job.pid)):
        for command in (["status"], ["signal", "KILL"]):
            assert f"kill -CONT {job.pid}" in alone.call(*command, status=125).err
    await_ranks(alone, ["running"])
    finish(alone, job)


def test_commands_that_stall_or_talk_nonsense_hold_up_nobody(alone):
    job = alone.hold("-n", 1, ranks=1)
    script = f"""import socket, time
kept = []
cut_short = [bytes([0, 0, 0, 1, kind]) for kind in range(16)]
for words in b"", bytes([0, 0, 1]), bytes(4), bytes([255] * 999), *cut_short:
    kept.append(socket.socket(socket.AF_UNIX))
    kept[-1].connect("\\0{socket_name(alone)}")
    kept[-1].sendall(words)
print("connected", flush=True)
time.sleep(600)"""
    idler = alone.command(PYTHON, "-c", script)
    idler.wait_for_out("connected")
    await_ranks(alone, ["running"])
    finish(alone, job)
    idler.signal(signal.SIGKILL)


def test_another_user_can_neither_see_nor_steer(alone):
    job = alone.hold("-n", 1, ranks=1)
    for command in (["status"], ["signal", "KILL", "--on", job.pid]):
        refusal = alone.command(*copy_for_stranger(alone), *command).wait(status=125)
        assert "you have no overlay" in refusal.err and not refusal.out

    # What `signal KILL` says, sent without the command's own checks.
    kinds = re.findall(r"(?m)^    ((?:TELL|ASK)_\w+),", (CHECKOUT / "cli/live/talk.h").read_text())
    script = f"""import contextlib, socket, struct
line = socket.socket(socket.AF_UNIX)
line.connect("\\0{socket_name(alone)}")
heard = b""
with contextlib.suppress(ConnectionError):
    line.sendall(struct.pack(">IBIIBI", 14, {kinds.index("ASK_SIGNAL")}, 0, 1, 0, 9))
    while len(heard) < 30 and (more := line.recv(999)):
        heard += more
print(len(heard))"""
    assert alone.command(*STRANGER, PYTHON, "-c", script).wait().out == "0\n"
    await_ranks(alone, ["running"])
    alone.command(PYTHON, "-c", script).wait()
    job.wait(status=137)


def test_another_user_who_takes_the_name_first_stops_and_fools_nobody(alone):
    script = """import select, socket
def listen(random, backlog):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"\\0rollcall/0/{random}/1/work")
    listener.listen(backlog)
    return listener
eager, full = listen("aa", 99), listen("bb", 0)
filler = socket.socket(socket.AF_UNIX)
filler.connect(full.getsockname())
print("listening", flush=True)
while True:
    print("heard", socket.recv_fds(eager.accept()[0], 999, 3)[:2], flush=True)"""
    squatter = alone.command(*STRANGER, PYTHON, "-c", script)
    squatter.wait_for_out("listening")
    assert "no overlay 'work'" in alone.run("--on", "work", "true", status=125).err
    alone.call("up", "--name", "work")
    assert alone.run("--on", "work", "-n", 1, "echo", "mine").out == "mine\n"
    assert status(alone)["name"] == "work"
    alone.call("down", "--on", "work")
    assert set(squatter.wait_for_out("heard (.*)", count=5)) == {"(b'', [])"}
    squatter.signal(signal.SIGKILL)
