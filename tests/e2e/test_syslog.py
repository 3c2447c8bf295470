"""--syslog. Each test gives the head a /dev of its own, so this machine's log gets nothing."""
import contextlib
import os
import re
import signal
import socket

import pytest

OWN_DEV = """mkdir /run/dev; mount -t tmpfs -o mode=755 dev /run/dev
    cp -a /dev/null /dev/zero /dev/random /dev/urandom /run/dev; ln -s /proc/self/fd /run/dev/fd
    mkdir /run/dev/shm; mount --bind /dev/shm /run/dev/shm; mount --move /run/dev /dev"""
LINE = r"<(\d+)>\w{3} [ \d]\d \d\d:\d\d:\d\d rollcall\[\d+]: host=(\S+) cause=(\S+) uid=0: (.+)"
ERROR, NOTICE = 11, 13  # of the facility "user"


class Log:
    def __init__(self, site):
        site.sh("head", OWN_DEV)
        self.path = site.path("head", "/dev/log")
        assert self.path.parent.stat().st_dev != os.stat("/dev").st_dev
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(self.path))

    def next(self, timeout=60):
        """(priority, host, cause, text)"""
        self.socket.settimeout(timeout)
        priority, *rest = re.fullmatch(LINE, self.socket.recv(4096).decode()).groups()
        return int(priority), *rest

    def rest(self):
        lines = []
        with contextlib.suppress(BlockingIOError):
            while True:
                lines.append(self.next(timeout=0))
        return sorted(lines)

    def fill(self):
        """A sender may run out of its own buffer first, so go on until a new one is refused."""
        accepted = True
        while accepted:
            accepted = False
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                with contextlib.suppress(BlockingIOError):
                    while sender.sendto(b"x", socket.MSG_DONTWAIT, str(self.path)):
                        accepted = True


@pytest.fixture
def site(cluster):
    made = cluster(3)
    made.log = Log(made)
    with made.log.socket:
        yield made


@pytest.mark.parametrize("command, status", [(("run", "true"), 125), (("check",), 1)])
def test_each_host_that_fails_to_launch_has_one_line(site, command, status):
    for host in ("node1", "node3"):
        site.set_login(host, "echo 'Permission denied' >&2; exit 255")
    site.call(command[0], "--syslog", "-H", "node[1-3],nowhere", *command[1:], status=status)
    lines = site.log.rest()
    assert [line[:3] for line in lines] == [
        (ERROR, "node1", "login-failed"),
        (ERROR, "node3", "login-failed"),
        (ERROR, "nowhere", "unknown-host"),
    ]
    assert lines[0][3] == "The login failed with status 255: Permission denied"


def test_a_good_run_logs_nothing(site):
    assert site.run("--syslog", *site.all, "true").err == ""
    assert site.log.rest() == []


def test_it_is_off_until_a_setting_turns_it_on(site):
    site.run("-H", "nowhere", "true", status=125)
    assert site.log.rest() == []
    system = {"ROLLCALL_SYSTEM_FILE": str(site.write("site.conf", "syslog = yes\n"))}
    site.run("-H", "nowhere", "--syslog=no", "true", status=125, env=system)
    assert site.log.rest() == []
    for variables in (system, {"ROLLCALL_SYSLOG": "1"}):
        site.run("-H", "nowhere", "true", status=125, env=variables)
        assert [line[1] for line in site.log.rest()] == ["nowhere"]
    job = site.run("true", status=125, env={"ROLLCALL_SYSLOG": "maybe"})
    assert "ROLLCALL_SYSLOG: syslog cannot be" in job.err


def test_a_lost_node_is_logged_at_once_and_only_once(site):
    job = site.hold("--syslog", "--keep-going", *site.all)
    site.daemon("node2").signal(signal.SIGKILL)
    assert site.log.next()[:3] == (ERROR, "node2", "daemon-exited")
    site.release()
    job.wait(status=125)
    assert site.log.rest() == []


def test_failed_ranks_are_one_line_a_host_at_a_lower_level(site):
    script = "test $(hostname) != node2"
    site.run("--syslog", "--keep-going", *site.all, "-N", 3, "sh", "-c", script, status=1)
    ((*fields, text),) = site.log.rest()
    assert fields == [NOTICE, "node2", "exited"]
    assert re.fullmatch(r"rank [345] with PID \d+ on node2 exited with status 1", text)


def test_a_users_text_cannot_begin_another_line(site):
    site.run("--syslog", "-H", "node1", "no\n<0>such\033%n", status=127)
    ((_, _, _, text),) = site.log.rest()
    assert "cannot run no <0>such %n" in text


def test_a_host_that_its_neighbours_cannot_reach_is_logged_by_check(site):
    site.sh("node2", f"ip route add prohibit {site.address('node3')}")
    site.call("check", "--syslog", "--all-pairs", "--connect-timeout", 2, *site.all, status=1)
    lines = site.log.rest()
    assert {line[1:3] for line in lines} == {("node2", "failed-pair"), ("node3", "failed-pair")}
    assert len(lines) == 2


def test_a_host_that_failed_is_in_no_failed_pair(site):
    site.call("check", "--syslog", "--all-pairs", "-H", "node1,nowhere", status=1)
    assert [line[1:3] for line in site.log.rest()] == [("nowhere", "unknown-host")]


@pytest.mark.heavy
def test_more_lines_than_the_socket_holds_all_arrive(site):
    job = site.start("run", "--syslog", "-H", "nowhere[1-600]", "true")
    assert len({site.log.next()[1] for _ in range(600)}) == 600
    assert "syslog" not in job.wait(status=125).err


@pytest.mark.parametrize(
    "fault, why",
    [
        (lambda log: log.path.unlink(), "No such file or directory"),
        (lambda log: log.socket.close(), "Connection refused"),
        (Log.fill, "its daemon is not reading"),
    ],
    ids=["missing", "dead", "stalled"],
)
def test_a_log_that_takes_nothing_is_mentioned_and_changes_no_status(site, fault, why):
    fault(site.log)
    job = site.run("--syslog", "-H", "node1", "sh", "-c", "exit 3", status=3)
    assert job.err.endswith(f"rollcall: 1 of 1 lines did not reach syslog (/dev/log): {why}\n")


def test_a_kept_overlay_logs_its_losses_and_each_job(site):
    site.call("up", "--syslog", "--name", "kept", *site.all)
    for _ in range(2):
        site.run("--syslog", "--on", "kept", "-H", "node1", "false", status=1)
        assert [line[:3] for line in site.log.rest()] == [(NOTICE, "node1", "exited")]
    site.daemon("node2").signal(signal.SIGKILL)
    assert site.log.next()[:3] == (ERROR, "node2", "daemon-exited")
    site.call("down", "--on", "kept", status=None)
