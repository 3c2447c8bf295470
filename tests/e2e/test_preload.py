"""--preload-binary and --preload-files. Originals lie in the head's own /tmp, which no node sees."""
import fcntl
import hashlib
import os
import pty
import random
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import DEEP, Capture
from mpi import only
from process import wait_until

WORK = Path("/tmp/work")
LIST = "find . -mindepth 1 -printf '%m %P\\n'"
MEBIBYTE = 1 << 20


@pytest.fixture
def apart(cluster):
    """Makes a Site whose commands start in a folder that only the head has."""
    folders = []

    def make(nodes, **options):
        site = cluster(nodes, **options)
        site.work = site.path("head", WORK)
        site.work.mkdir()
        site.directory = WORK
        folders.append(site.work)
        return site

    yield make
    for folder in folders:
        shutil.rmtree(folder)


def put(site, name, content="", mode=0o644):
    file = site.work / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.fsencode(content))
    file.chmod(mode)


def put_sparse(site, name, size):
    put(site, name)
    os.truncate(site.work / name, size)


def copies(site):
    return [file for file in site.files() if "/rollcall." in file]


def porter(site, host):
    def find():
        return [each for each in site.processes(host) if each.name == "rollcall-porter"]

    return wait_until(find, f"a porter on {host}")[0]


def start_with_a_stalled_disk(site, host, *options, data=None, **more):
    """A lease keeps the head from opening the second file until the host's porter is stopped."""
    put_sparse(site, "a", MEBIBYTE // 2)
    put(site, "data", data) if data else put_sparse(site, "data", 999_475_712)
    with open(site.work / "data") as leased:
        fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        files = ("--preload-files", "a,data")
        job = site.start("run", *site.all, *options, *files, "sha256sum", "data", **more)
        stalled = porter(site, host)
        stalled.signal(signal.SIGSTOP)
    return job, stalled


def test_a_program_that_only_the_head_has_runs_everywhere(apart):
    site = apart(3)
    shutil.copy("/bin/hostname", site.work / "app")
    hosts = ("-H", "head,node1,node2,node3")
    site.run(*hosts, "./app", status=127)
    assert site.run(*hosts, "--preload-binary", "./app").lines == ["head", *site.nodes]


def test_each_program_is_sent_also_from_the_path_and_under_one_base_name(apart):
    site = apart(3)
    for name in ("a/app", "b/app", "bin/tool"):
        put(site, name, f"#!/bin/sh\necho {name}\n", 0o755)
    path = {"PATH": f"{WORK}/bin:{site.environment['PATH']}"}
    programs = "-H node1 a/app : -H node2 b/app : -H node3 tool".split()
    assert site.run("-s", *programs, env=path).lines == ["a/app", "b/app", "bin/tool"]


def test_with_only_the_binary_ranks_keep_their_working_directory(cluster):
    site = cluster(1)
    site.write("app", "#!/bin/sh\necho $0 >result\n", 0o755)
    site.run(*site.all, "--preload-binary", "./app")
    assert re.fullmatch(r"/tmp/rollcall\.[^/]+/app\n", (site.scratch / "result").read_text())


def test_ranks_start_among_the_files_in_a_private_directory(apart):
    site = apart(2)
    put(site, "input", "hello\n")
    script = 'cat input; stat -c %a .; test "$PWD" = "$ROLLCALL_PRELOAD_DIR"'
    job = site.run(*site.all, "-N", 2, "--preload-files", "input", "sh", "-c", script)
    assert (job.lines, job.err) == (["700"] * 4 + ["hello"] * 4, "")


def test_what_ranks_write_among_the_files_is_kept_and_named(apart):
    site = apart(2)
    put(site, "input", "hello\n")
    put(site, "tree/untouched")
    script = "[ $(hostname) = node1 ] || { echo 42 >result; echo more >>input; }"
    job = site.run(*site.all, "--preload-files", "input,tree", "sh", "-c", script)
    (path,) = re.fullmatch(r"rollcall: .* is kept in node2:(\S+)\n", job.err).groups()
    kept = site.path("node2", path)
    assert {file.name: file.read_text() for file in kept.iterdir()} == {
        "input": "hello\nmore\n",
        "result": "42\n",
    }
    shutil.rmtree(kept)


def test_with_wdir_a_variable_leads_to_the_files(apart):
    site = apart(1)
    put(site, "input", "hello\n")
    script = "pwd; cat $ROLLCALL_PRELOAD_DIR/input"
    job = site.run(*site.all, "--wdir", "/usr", "--preload-files", "input", "sh", "-c", script)
    assert job.out == "/usr\nhello\n"


def test_a_program_in_the_launchers_directory_is_still_found(cluster):
    site = cluster(1)
    site.write("app", "#!/bin/sh\ncat input\n", 0o755)
    site.write("input", "hello\n")
    for name in ("app", "./app"):
        assert site.run(*site.all, "--preload-files", "input", name).out == "hello\n"


def test_names_modes_directories_and_empty_files_are_kept(apart):
    site = apart(1)
    put(site, "empty", mode=0o600)
    put(site, "deep/er/one", mode=0o444)
    put(site, "deep/unnamed")
    put(site, "tree/setuid", mode=0o4775)
    put(site, "far/absolute")
    put(site, "far/climbing")
    put(site, "far/home")
    (site.work / "tree/hollow").mkdir(0o700)
    (site.work / "tree/link").symlink_to("../empty")
    (site.work / "tree").chmod(0o550)
    first = f"./empty, deep//er/one,tree/,{WORK}/far/absolute,"
    second = "../work/far/climbing,~/home,tree/setuid,empty"
    options = ("--preload-files", first, "--preload-files", second)
    job = site.run(*site.all, *options, "sh", "-c", LIST, env={"HOME": f"{WORK}/far"})
    assert job.lines == sorted(
        ["600 empty", "755 deep", "755 deep/er", "444 deep/er/one"]
        + ["550 tree", "775 tree/setuid", "700 tree/hollow", "600 tree/link"]
        + ["644 absolute", "644 climbing", "644 home"]
    )


def test_odd_names_stay_as_they_are(apart):
    site = apart(1)
    names = ["a b", "-n", "x,y", "$(id)'\"*", "new\nline", os.fsdecode(b"\xff"), "n" * 255]
    for number, name in enumerate(names):
        put(site, name, f"{number}\n")
    listed = ",".join(name.replace(",", r"\,") for name in names)
    for files in (listed, "."):
        job = site.run(*site.all, "--preload-files", files, "cat", "--", *names)
        assert job.out.split() == list("0123456")


def test_an_empty_directory_is_nothing_to_send(apart):
    site = apart(1)
    assert site.run(*site.all, "--preload-files", ".", "ls", "-A").out == ""


def test_ten_thousand_files(apart):
    site = apart(2)
    for number in range(10_000):
        put(site, f"many/{number % 100}/{number:0100}", f"{number}\n")
    script = "find many -type f -exec cat {} + | sort -un | wc -l"
    assert site.run(*site.all, "--preload-files", "many", "sh", "-c", script).lines == ["10000"] * 2


@pytest.mark.parametrize(
    "files, words",
    [
        ("missing", "missing: No such file or directory"),
        (f"{WORK}/a/same,{WORK}/b/same", "each would be called same"),
        ("pipe", "pipe: it is neither a regular file nor a directory"),
        ("dangling", "dangling/link: it is a link that leads nowhere"),
        ("loop", "loop/link: it is a link to a directory that holds it"),
        (",", "it names no file"),
    ],
    ids=["missing", "one-name", "pipe", "dangling", "loop", "none"],
)
def test_what_cannot_be_sent_is_refused_before_any_rank_starts(apart, files, words):
    site = apart(1)
    for name in ("a/same", "b/same", "dangling/file", "loop/file"):
        put(site, name)
    os.mkfifo(site.work / "pipe")
    (site.work / "dangling/link").symlink_to("nowhere")
    (site.work / "loop/link").symlink_to(".")
    job = site.run(*site.all, "--preload-files", files, "echo", "ran", status=125)
    assert words in job.err
    assert job.out == ""


def test_a_program_that_is_missing_or_not_executable_has_its_usual_status(apart):
    site = apart(1)
    put(site, "plain")
    assert "no such program" in site.run(*site.all, "-s", "./missing", status=127).err
    assert "not an executable" in site.run(*site.all, "-s", "./plain", status=126).err


@pytest.mark.heavy
def test_the_head_sends_each_byte_once_a_child(apart):
    site = apart(8)
    data = random.Random(1).randbytes(20 * MEBIBYTE + 1)
    put(site, "data", data)
    job = site.run(*site.all, *DEEP, "--preload-files", "data", "sha256sum", "data")
    assert job.lines == [f"{hashlib.sha256(data).hexdigest()}  data"] * 8
    sent = int(site.sh("head", "cat /sys/class/net/eth0/statistics/tx_bytes"))
    assert 2 * len(data) < sent < 2.5 * len(data)


@pytest.mark.heavy
def test_the_death_of_a_relay_loses_no_byte(apart):
    site = apart(4)
    data = random.Random(2).randbytes(20 * MEBIBYTE)
    ranks = site.write("ranks", "rank 0=node3 slot=0\nrank 1=node4 slot=0\n")
    job, stalled = start_with_a_stalled_disk(site, "node3", *DEEP, "--rankfile", ranks, data=data)
    site.daemon("node1").signal(signal.SIGKILL)
    stalled.signal(signal.SIGCONT)
    assert job.wait().lines == [f"{hashlib.sha256(data).hexdigest()}  data"] * 2


def test_a_stalled_disk_is_named_and_costs_no_memory_and_no_blame(apart, sanitized):
    site = apart(4)
    job, stalled = start_with_a_stalled_disk(site, "node3", *DEEP, "--heartbeat-timeout", 2)
    job.wait_for_err(r"^rollcall: preloading, [\d.]+ of 1000.0 MB, waiting for node3$")
    peaks = [int(each.status("VmHWM")) for each in site.processes() if "rollcall" in each.name]
    assert len(peaks) >= 9
    assert max(peaks) < (256_000 if sanitized else 32_000)
    job.interrupt()
    job.wait_for_err("ended by signal 2")
    stalled.signal(signal.SIGCONT)
    assert "did not report back" not in job.wait(status=130).err
    assert job.out == ""


def test_a_terminal_shows_progress_and_is_left_clean(apart):
    site = apart(2)
    controller, terminal = pty.openpty()
    job, stalled = start_with_a_stalled_disk(site, "node2", stderr=terminal)
    os.close(terminal)
    screen = Capture(open(controller, "rb"))
    wait_until(lambda: screen.text().count("waiting for node2\r\033[K") > 1, "a redrawn line")
    job.interrupt()
    stalled.signal(signal.SIGCONT)
    job.wait(status=130)
    screen.join(60)
    assert screen.text().endswith("\r\033[Krollcall: the job was ended by signal 2 (SIGINT)\r\n")
    assert screen.text().count("\n") == 1


def test_a_full_disk_is_named(apart):
    site = apart(4)
    site.sh("node3", "mount -o remount,size=1m /tmp")
    put_sparse(site, "big", 8 * MEBIBYTE)
    options = (*site.all, *DEEP, "--keep-going", "--preload-files", "big")
    job = site.run(*options, "echo", "ran", status=125)
    (line,) = job.err.splitlines()
    assert line.startswith("rollcall: node3 - cannot preload big into /tmp: No space left")
    assert job.out == ""


def test_noexec_is_named_and_tmpdir_is_the_way_round_it(apart):
    site = apart(2)
    site.sh("node2", "mount -o remount,noexec /tmp")
    put(site, "app", "#!/bin/sh\necho ran\n", 0o755)
    for options in (["--preload-binary"], ["--preload-files", "app"]):
        job = site.run(*site.all, *options, "./app", status=125)
        assert "node2 - cannot run a preloaded program: /tmp is mounted noexec" in job.err
        assert job.out == ""
    assert site.run(*site.all, "--preload-files", "app", "sh", "app").lines == ["ran"] * 2
    site.set_login("node2", "export TMPDIR=/dev/shm")
    assert site.run(*site.all, "--preload-files", "app", "./app").lines == ["ran"] * 2


def test_a_missing_temporary_directory_is_named(apart):
    site = apart(2)
    site.set_login("node2", "export TMPDIR=/missing")
    job = site.run(*site.all, "--preload-binary", "true", status=125)
    assert "node2 - cannot preload into /missing: No such file or directory" in job.err


def test_a_node_that_is_lost_meanwhile_is_named(apart):
    site = apart(2)
    job, stalled = start_with_a_stalled_disk(site, "node2", report=True)
    site.daemon("node2").signal(signal.SIGKILL)
    stalled.signal(signal.SIGCONT)
    job.wait(status=125).assert_blames({"node2": "daemon-exited"})
    assert job.out == ""


@pytest.mark.parametrize("victim", ["launcher", "daemon", "porter"])
def test_the_copies_go_after_a_kill(apart, victim):
    site = apart(2)
    put(site, "input")
    job = site.hold("-H", "head,node1,node2", "--preload-files", "input", ranks=3)
    assert {file.split(":")[0] for file in copies(site)} == set(site.hosts)
    victims = {"launcher": job, "daemon": site.daemon("node1"), "porter": porter(site, "node1")}
    victims[victim].signal(signal.SIGKILL)
    job.wait(status=-signal.SIGKILL if victim == "launcher" else 125)
    wait_until(lambda: not copies(site), "the copies to go")


def test_read_only_directories_go_too_for_a_user_who_is_not_root(apart):
    site = apart(0)
    put(site, "locked/file", "hello\n")
    (site.work / "locked").chmod(0o555)
    site.sh("head", f"mkdir -m 755 bin; cp {site.rollcall} bin")
    user = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "bin/rollcall", "run")
    options = ("-n", 1, "--preload-files", "locked")
    job = site.command(*user, *options, "cat", "locked/file", env={"ASAN_OPTIONS": ""})
    assert job.wait().out == "hello\n"
    assert copies(site) == []


def test_daemons_that_share_a_machine_each_have_their_own_copy(apart):
    site = apart(0)
    put(site, "input")
    job = site.run("--launcher", "local", "-H", "a,b", "--preload-files", "input", "pwd")
    assert len(set(job.lines)) == 2


@only("openmpi")
def test_a_preloaded_mpi_program_can_spawn_itself_on_another_node(apart, cases):
    site = apart(2)
    shutil.copy(cases, site.work / "app")
    put(site, "input")
    options = (*site.all, "--preload-binary", "--preload-files", "input")
    job = site.run(*options, "./app", "spawn", 2, "child", 1, "node2")
    assert job.lines[0] == "child 0 of 1 among 3 on node2"


def test_on_a_kept_overlay_the_copies_go_with_each_job(apart):
    site = apart(2)
    site.call("up", "--name", "kept", *site.all)
    put(site, "app", "#!/bin/sh\ncat input\n", 0o755)
    for word in ("one", "two"):
        put(site, "input", f"{word}\n")
        job = site.run("--on", "kept", "-s", "--preload-files", "input", "./app")
        assert job.lines == [word] * 2
        wait_until(lambda: not copies(site), "the copies to go")

    job, stalled = start_with_a_stalled_disk(site, "node2", "--on", "kept")
    assert site.run("--on", "kept", "hostname").lines == site.nodes
    job.signal(signal.SIGKILL)
    stalled.signal(signal.SIGCONT)
    wait_until(lambda: not copies(site), "the copies to go")
    site.call("down", "--on", "kept")
