"""What a user sees who types at an interactive bash, on a real terminal."""
import fcntl
import os
import pty
import re
import shlex
import struct
import termios

import pytest

from harness import DEADLINE, Capture
from process import wait_until

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"
PROMPT = r"<(\d+)> "
ECHO = """sh -c 'echo ready; while read line; do echo "$ROLLCALL_RANK got $line"; done'"""


class Shell:
    """Each expect() goes on from where the last one matched."""

    def __init__(self, site):
        self.site = site
        self.keyboard, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 132, 0, 0))
        variables = {"PS1": "<$?> ", "TERM": "dumb", "HISTFILE": ""}
        variables["PATH"] = f"{site.rollcall.parent}:{site.environment['PATH']}"
        self.bash = site.spawn(
            "head",
            "setsid --ctty bash --norc --noediting -i".split(),
            env=site.environment | variables,
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        os.close(terminal)
        self.screen = Capture(open(os.dup(self.keyboard), "rb"))
        self.seen = 0
        self.prompt()

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, pattern):
        def search():
            return re.compile(pattern, re.DOTALL).search(self.screen.text(), self.seen)

        try:
            match = wait_until(search, pattern)
        except TimeoutError:
            raise AssertionError(f"no {pattern!r} on:\n{self.screen.text()[-3000:]}") from None
        self.seen = match.end()
        return match

    def prompt(self, status=0):
        """Returns what came before it."""
        before, shown = self.expect(f"(.*?){PROMPT}").groups()
        assert int(shown) == status, self.screen.text()
        return before

    def enter(self, line):
        self.type(line + "\n")
        self.expect(re.escape(line) + "\r\n")

    def run(self, line, status=0):
        self.enter(line)
        return self.prompt(status)

    def wait_for_ranks(self, name, states):
        def found():
            ranks = (each for each in self.site.processes() if each.name == name)
            return "".join(rank.status("State") for rank in ranks)

        wait_until(lambda: found() == states, f"ranks in the states {states}")


@pytest.fixture
def shell(cluster):
    bash = Shell(cluster(2))
    yield bash
    bash.bash.kill()
    bash.bash.wait(DEADLINE)
    os.close(bash.keyboard)


def run(options, program):
    return f"rollcall run -H node1,node2 {options} {program}"


def python(code):
    return f"/usr/bin/python3 -c {shlex.quote(code)}"


def test_ranks_have_a_terminal_of_the_same_size(shell):
    shown = shell.run(run("", python("import os; print(*os.get_terminal_size())")))
    assert shown == "132 40\r\n" * 2


def test_a_c_library_sends_each_line_at_once(shell):
    shell.enter(run("", "sed s/^/got-/"))
    shell.enter("one")
    shell.expect("got-one\r\n")
    shell.type(CTRL_D)
    shell.prompt()


def test_in_a_pipeline_ranks_have_no_terminal(shell):
    assert shell.run(run("", "sh -c 'test -t 1 || echo pipe'") + " | cat") == "pipe\r\n" * 2


def test_the_terminal_is_left_as_it_was(shell):
    flags = "stty -g; grep flags /proc/self/fdinfo/0"
    before = shell.run(flags)
    shell.run(run("", "hostname"))
    assert shell.run(flags) == before


def test_tags_and_times_begin_each_line_of_both_streams(shell):
    script = "sh -c 'printf a; printf \"b\\n\\n\"; echo c >&2'"
    lines = shell.run(run("--tag-output --timestamp-output", script)).split("\r\n")[:-1]
    stamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z "
    assert all(re.search(stamp, line) for line in lines)
    expected = [f"[{rank}] {text}" for rank in "01" for text in ("", "ab", "c")]
    assert sorted(re.sub(stamp, "", line) for line in lines) == expected


def test_a_tagged_prompt_waits_for_its_answer(shell):
    script = """sh -c 'printf "name? "; read name; echo hello $name'"""
    shell.enter(f"rollcall run -H node1 --tag-output {script}")
    shell.expect(r"\[0] name\? ")
    shell.enter("you")
    assert shell.prompt().endswith("hello you\r\n")


def test_output_dir_is_made_with_its_parents_and_gets_plain_lines(shell):
    assert shell.run(run("--output-dir logs/today", "hostname")) == ""
    assert (shell.site.scratch / "logs/today/rank1.out").read_bytes() == b"node2\n"


@pytest.mark.parametrize("option, readers", [("", "0"), ("--stdin 1", "1"), ("--stdin all", "01")])
def test_typed_lines_reach_the_chosen_ranks_until_ctrl_d(shell, option, readers):
    shell.enter(run(option, ECHO))
    shell.expect("ready.*ready\r\n")
    shell.enter("hello")
    shell.type(CTRL_D)
    assert sorted(shell.prompt().splitlines()) == [f"{rank} got hello" for rank in readers]


def test_with_stdin_none_what_is_typed_ahead_is_left_for_the_shell(shell):
    shell.type(run("--stdin none", "cat") + "\necho $((6 * 7))\n")
    shell.prompt()
    assert shell.prompt() == "42\r\n"


def test_ctrl_c_ends_the_job(shell):
    shell.enter(run("--stdin all", ECHO))
    shell.expect("ready.*ready")
    shell.type(CTRL_C)
    assert "ended by signal 2" in shell.prompt(130)


def test_ctrl_z_stops_the_ranks_and_fg_resumes_them(shell):
    shell.enter(run("--stdin all", "sed s/^/got-/"))
    for word in ("once", "twice"):
        shell.wait_for_ranks("sed", "SS")
        shell.type(CTRL_Z)
        assert "Stopped" in shell.prompt(148)
        shell.wait_for_ranks("sed", "TT")
        assert shell.run("echo mine") == "mine\r\n"
        shell.enter("fg")
        shell.wait_for_ranks("sed", "SS")
        shell.enter(word)
        shell.expect(f"got-{word}.*got-{word}")
    shell.type(CTRL_D)
    shell.prompt()


def test_ctrl_z_in_a_pipeline_leaves_the_keyboard_to_the_shell(shell):
    shell.enter(run("--stdin all", "sed -u s/^/got-/") + " | cat")
    shell.wait_for_ranks("sed", "SS")
    shell.type(CTRL_Z)
    shell.expect("Stopped.*?" + PROMPT)
    shell.wait_for_ranks("sed", "TT")
    assert shell.run("echo mine") == "mine\r\n"
    shell.enter("fg")
    shell.wait_for_ranks("sed", "SS")
    shell.type(CTRL_D)
    assert "got-echo" not in shell.prompt()


def test_a_stopped_job_can_be_killed(shell):
    shell.enter(run("", "sleep 600"))
    shell.wait_for_ranks("sleep", "SS")
    shell.type(CTRL_Z)
    shell.prompt(148)
    shell.enter("kill %1")
    shell.expect("ended by signal 15")
    shell.wait_for_ranks("sleep", "")


@pytest.mark.parametrize("how", ["ampersand", "bg"])
def test_in_the_background_it_neither_reads_nor_stops_and_after_fg_it_reads(shell, how):
    shell.enter(run("--stdin all", "sed s/^/got-/") + (" &" if how == "ampersand" else ""))
    shell.wait_for_ranks("sed", "SS")
    if how == "bg":
        shell.type(CTRL_Z)
        shell.prompt(148)
        shell.enter("bg")
    shell.prompt()
    shell.wait_for_ranks("sed", "SS")
    for number in range(20):
        assert shell.run(f"echo {number}") == f"{number}\r\n"
    assert "Running" in shell.run("jobs")
    shell.enter("fg")
    shell.expect("rollcall run.*?\n")
    shell.enter("yours")
    shell.type(CTRL_D)
    assert shell.prompt() == "got-yours\r\n" * 2


def test_on_a_kept_overlay_the_keyboard_follows_job_control_too(shell):
    shell.run("rollcall up --name work -H node1,node2")
    shell.enter(run("--on work --stdin all", "sed s/^/got-/") + " &")
    shell.prompt()
    shell.wait_for_ranks("sed", "SS")
    assert shell.run("echo mine") == "mine\r\n"
    shell.enter("fg")
    shell.expect("rollcall run.*?\n")
    shell.enter("yours")
    shell.expect("got-yours.*got-yours")
    shell.type(CTRL_Z)
    shell.prompt(148)
    shell.wait_for_ranks("sed", "TT")
    assert shell.run("echo mine") == "mine\r\n"
    shell.enter("fg")
    shell.wait_for_ranks("sed", "SS")
    shell.type(CTRL_C)
    shell.prompt(130)
    shell.run("rollcall down --on work")


def test_a_job_in_the_background_writes_and_ends(shell):
    shown = shell.run(run("", "hostname") + " & wait $!")
    assert sorted(re.findall(r"(node\d)\r\n", shown)) == ["node1", "node2"]


def test_closing_the_terminal_ends_the_job(cluster):
    site = cluster(2)
    controller, terminal = pty.openpty()
    command = ["setsid", "--ctty", site.rollcall, "run", *site.all, "sleep", 600]
    job = site.spawn("head", command, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    wait_until(lambda: sum(each.name == "sleep" for each in site.processes()) == 2, "the ranks")
    os.close(controller)
    assert job.wait(DEADLINE) == 129


def test_ctrl_z_freezes_nothing_where_no_shell_could_resume_it(cluster):
    site = cluster(1)
    controller, terminal = pty.openpty()
    script = "trap 'exit 7' CONT; echo ready; sleep 600 & wait"
    command = ["setsid", "--ctty", site.rollcall, "run", *site.all, "sh", "-c", script]
    job = site.spawn("head", command, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    screen = Capture(open(controller, "rb"))
    wait_until(lambda: "ready" in screen.text(), "the rank")
    os.write(controller, CTRL_Z.encode())
    assert job.wait(DEADLINE) == 7
