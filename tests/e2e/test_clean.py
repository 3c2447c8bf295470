"""`clean` removes what a crashed overlay left, and nothing else."""
import signal
import subprocess

from live import STRANGER, named
from process import wait_until

# A directory of the job's, a child, and a grandchild that has left the session.
LITTER = """mkdir /tmp/$ROLLCALL_MARK; touch /tmp/$ROLLCALL_MARK/file
sleep 601 & setsid -f sleep 602"""


def littering_job(site, *hosts):
    before = len(named(site, "sleep"))
    script = f"{LITTER}\necho $ROLLCALL_MARK; exec tail -f /dev/null"
    job = site.start("run", "-H", ",".join(hosts), "sh", "-c", script)
    job.wait_for_out("^rollcall", count=len(hosts))
    wait_until(lambda: len(named(site, "sleep")) == before + 2 * len(hosts), "the strays")
    return job


def crash(site, job):
    """Kills the launcher, the daemons and their keepers, so that none sees another go."""
    victims = [each for each in site.processes() if each.name.startswith("rollcall")]
    for victim in victims:
        victim.signal(signal.SIGSTOP)
    wait_until(lambda: all(each.status("State") == "T" for each in victims), "all to stop")
    for victim in sorted(victims, key=lambda each: each.name != "rollcall-keeper"):
        victim.signal(signal.SIGKILL)
    job.popen.wait()
    wait_until(lambda: not any(each.alive() for each in victims + named(site, "tail")), "the end")


def test_it_removes_processes_and_files_on_the_given_hosts_only(cluster):
    site = cluster(2)
    crash(site, littering_job(site, "head", "node1", "node2"))
    site.sh("node1", "touch /dev/shm/mpich_shm_left")
    assert len(site.leftovers()) == 3 * 3 + 1

    told = site.call("clean", "-H", "node1").out
    assert told == "node1: removed 2 processes, 1 directory, 1 shared memory segment\n"
    assert {each.host for each in named(site, "sleep")} == {"head", "node2"}
    assert {file.split(":")[0] for file in site.files()} == {"head", "node2"}
    assert site.call("clean").out == "head: removed 2 processes, 1 directory\n"
    site.call("clean", *site.all)
    assert site.leftovers() == []
    assert site.call("clean", *site.all).out == "There was nothing to remove.\n"


def test_it_leaves_a_live_overlay_alone_even_a_stopped_one(cluster):
    site = cluster(1)
    crash(site, littering_job(site, "node1"))
    remains = set(map(str, site.leftovers()))
    live = littering_job(site, "node1")
    holder = site.command("sh", "-c", "exec tail -f /dev/null >/dev/shm/mpich_shm_x", host="node1")
    wait_until(lambda: len(named(site, "tail")) == 2, "the segment")
    site.sh("node1", f"touch /dev/shm/__KMP_REGISTERED_LIB_{holder.pid}_0")
    daemon = site.daemon("node1")
    daemon.signal(signal.SIGSTOP)
    before = set(map(str, site.leftovers()))
    site.call("clean", *site.all)
    wait_until(
        lambda: set(map(str, site.leftovers())) == before - remains, "just the remains to go"
    )
    daemon.signal(signal.SIGCONT)
    holder.signal(signal.SIGKILL)
    holder.wait(status=None)
    live.interrupt()
    live.wait(status=130)
    site.call("clean", *site.all)


def test_it_leaves_what_only_looks_like_remains(cluster):
    site = cluster(2)
    mark = site.run("-H", "node1", "printenv", "ROLLCALL_MARK").out.strip()
    kept = site.write("precious/file", "")
    site.sh("node1", f"ln -s {kept.parent} /tmp/{mark}; mkdir /tmp/rollcall.notes")
    site.sh("node1", f"{' '.join(STRANGER)} mkdir /tmp/{mark[:-1]}x")
    site.sh("node2", f"mkdir /tmp/{mark}")  # as on a TMPDIR that it shares with node1
    # As a batch job does, which one of the ranks submitted.
    script = f"ROLLCALL_MARK={mark} sleep 600 & read -r _; kill $!"
    heir = site.command("sh", "-c", script, host="node1", stdin=subprocess.PIPE)
    wait_until(lambda: named(site, "sleep"), "the heir")
    site.call("up", "--name", "heir", host="node1", env={"ROLLCALL_MARK": mark})
    before = site.files()
    assert site.call("clean", *site.all).out == "There was nothing to remove.\n"
    assert site.files() == before and kept.exists() and named(site, "sleep")
    site.call("down", "--on", "heir", host="node1")
    heir.popen.stdin.close()
    heir.wait()
    for node in site.nodes:
        site.sh(node, "rm -r /tmp/rollcall.*")


def test_a_host_that_fails_is_reported_and_the_others_are_cleaned(cluster):
    site = cluster(2)
    crash(site, littering_job(site, "node1"))
    site.set_login("node2", "exit 255")
    job = site.call("clean", *site.all, status=1, report=True)
    job.assert_blames({"node2": "login-failed"})
    assert job.out == "node1: removed 2 processes, 1 directory\n"
