"""What ranks read and write."""
import hashlib
import os
import pty
import random
import re
import subprocess
import time

import pytest

from harness import DEEP, Capture


@pytest.mark.heavy
@pytest.mark.parametrize("hosts", ["head", "node1"])
def test_50_mb_of_binary_data_come_back_byte_for_byte(cluster, hosts):
    data = random.Random(1).randbytes(50_000_000)
    job = cluster(1).run("-H", hosts, "cat", stdin=data)
    assert len(job.out_bytes) == len(data)
    assert hashlib.sha256(job.out_bytes).digest() == hashlib.sha256(data).digest()


@pytest.mark.heavy
def test_long_lines_from_8_ranks_are_never_torn(cluster):
    site = cluster(4)
    script = 'yes "$(printf %9999s | tr " " "$ROLLCALL_RANK")" | head -n 500'
    lines = site.run(*site.all, *DEEP, "-N", 2, "sh", "-c", script).out.splitlines()
    assert [(line[:20], len(line)) for line in lines if line != line[:1] * 9999] == []
    assert sorted(line[0] for line in lines) == sorted("01234567" * 500)


def test_each_ranks_lines_keep_their_order(cluster):
    site = cluster(4)
    job = site.run(*site.all, *DEEP, "sh", "-c", 'seq -f "$ROLLCALL_RANK %g" 20000')
    lines = [line.split() for line in job.out.splitlines()]
    for rank in "0123":
        assert [int(number) for who, number in lines if who == rank] == list(range(1, 20001))


@pytest.mark.heavy
def test_an_absent_reader_costs_no_memory_no_output_and_no_blame(cluster, sanitized):
    site = cluster(4)
    heartbeat_timeout = 2
    reader, writer = os.pipe()
    flood = 'echo started >&2; yes "$(printf %999s "$ROLLCALL_RANK")" | head -n 40000'
    options = (*site.all, *DEEP, "--heartbeat-timeout", heartbeat_timeout)
    job = site.start("run", *options, "sh", "-c", flood, stdout=writer)
    os.close(writer)
    job.wait_for_err("started")

    time.sleep(2.5 * heartbeat_timeout)  # the stall is what is being tested
    assert job.running()
    peaks = [int(each.status("VmHWM")) for each in site.processes() if "rollcall" in each.name]
    assert len(peaks) >= 5
    assert max(peaks) < (128_000 if sanitized else 32_000)

    output = Capture(open(reader, "rb"))
    assert job.wait().err == "started\n" * 4
    output.join(60)
    assert len(output.data) == 4 * 40000 * 1000
    assert [output.data.count(b"%999d\n" % rank) for rank in range(4)] == [40000] * 4


def test_stdout_and_stderr_stay_apart(cluster):
    job = cluster(1).run("-H", "node1", "sh", "-c", "echo out; echo err >&2")
    assert (job.out, job.err) == ("out\n", "err\n")


def test_a_prompt_shows_before_its_line_is_complete(cluster):
    script = 'printf "name? "; read name; printf "hello $name"'
    job = cluster(1).start("run", "-H", "node1", "sh", "-c", script, stdin=subprocess.PIPE)
    job.wait_for_out(r"name\? ")
    job.popen.stdin.write(b"you\n")
    job.popen.stdin.flush()
    assert job.wait().out == "name? hello you"


@pytest.mark.parametrize(
    "option, readers",
    [((), "0"), (("--stdin", 2), "2"), (("--stdin", "all"), "012"), (("--stdin", "none"), "")],
    ids=["default", "rank", "all", "none"],
)
def test_stdin_goes_to_the_chosen_ranks_and_the_others_see_its_end(cluster, option, readers):
    site = cluster(3)
    job = site.run(*site.all, *option, "sh", "-c", 'sed "s/^/$ROLLCALL_RANK /"', stdin="in\n")
    assert job.lines == [f"{rank} in" for rank in readers]


def test_a_job_ends_though_its_stdin_does_not(cluster):
    site = cluster(1)
    with open("/dev/zero", "rb") as endless:
        assert site.run(*site.all, "head", "-c", 3, stdin=endless).out == "\0\0\0"


def test_ranks_see_a_terminal_only_where_the_launcher_does(cluster):
    site = cluster(1)
    assert site.run(*site.all, "test", "-t", 1, status=None).status == 1
    controller, terminal = pty.openpty()
    with open(controller), open(terminal):
        assert site.run(*site.all, "test", "-t", 1, stdout=terminal, status=None).status == 0


def test_a_ranks_last_words_come_before_the_report_of_its_failure(cluster):
    job = cluster(1).run("-H", "node1", "sh", "-c", "seq 50000 >&2; exit 3", status=3)
    words = "".join(f"{number}\n" for number in range(1, 50001))
    assert job.err.startswith(words + "rollcall: rank 0")


def test_output_that_cannot_be_written_is_a_failure(cluster):
    with open("/dev/full", "wb") as full:
        job = cluster(1).run("-H", "node1", "echo", "lost", stdout=full, status=None)
    assert job.status != 0
    assert "No space left on device" in job.err


def test_a_reader_that_leaves_ends_the_job(cluster):
    site = cluster(2)
    job = site.command("sh", "-c", f"{site.rollcall} run -H node1,node2 yes | head -n 1")
    assert job.wait().out == "y\n"


def test_lines_can_carry_their_rank_and_time(cluster):
    site = cluster(2)
    job = site.run(*site.all, "--tag-output", "sh", "-c", "echo a; echo b >&2; echo c")
    assert job.lines == ["[0] a", "[0] c", "[1] a", "[1] c"]
    assert sorted(job.err.splitlines()) == ["[0] b", "[1] b"]
    job = site.run("-H", "node1", "--timestamp-output", "echo", "a")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z a\n", job.out)


def test_output_dir_gets_a_file_for_each_stream_of_each_rank(cluster):
    site = cluster(2)
    site.run(*site.all, "--output-dir", "logs", "sh", "-c", "hostname; echo $ROLLCALL_RANK >&2")
    files = {file.name: file.read_text() for file in (site.scratch / "logs").iterdir()}
    assert files == {
        "rank0.out": "node1\n",
        "rank0.err": "0\n",
        "rank1.out": "node2\n",
        "rank1.err": "1\n",
    }
