"""Signals sent to the launcher."""
import signal

import pytest

from process import wait_until

HOSTS = ("-H", "head,node1,node2")
ENDING = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def start_trapping(site, trap, *options):
    script = f"trap {trap}; echo ready; while :; do sleep 600 & wait; done"
    job = site.start("run", *HOSTS, *options, "sh", "-c", script)
    job.wait_for_out("ready", count=3)
    return job


@pytest.mark.parametrize("name", ["USR1", "USR2", "ALRM", "CONT"])
def test_it_is_passed_to_every_rank(cluster, name):
    job = start_trapping(cluster(2), f"'echo got $ROLLCALL_RANK; exit 0' {name}")
    job.signal(signal.Signals[f"SIG{name}"])
    assert job.wait().lines == ["got 0", "got 1", "got 2"] + ["ready"] * 3


def test_sigtstp_stops_every_rank_and_sigcont_resumes_them(cluster):
    site = cluster(2)
    job = site.hold(*HOSTS, ranks=3)

    def states():
        return [each.status("State") for each in site.processes() if each.name == "flock"]

    wait_until(lambda: states() == ["S"] * 3, "the ranks to wait")
    job.signal(signal.SIGTSTP)
    wait_until(lambda: states() == ["T"] * 3, "the ranks to stop")
    job.signal(signal.SIGCONT)
    wait_until(lambda: states() == ["S"] * 3, "the ranks to resume")
    site.release()
    assert job.wait().out.count("done") == 3


@pytest.mark.parametrize("number", ENDING, ids=lambda number: number.name)
def test_it_ends_the_job_and_ranks_may_say_goodbye(cluster, number):
    job = start_trapping(cluster(2), "'echo bye; exit 0' INT TERM HUP", "--kill-grace", 600)
    job.signal(number)
    assert job.wait(status=128 + number).out.count("bye") == 3


def test_ranks_that_ignore_the_end_are_killed_after_the_grace(cluster):
    job = start_trapping(cluster(2), "'' INT TERM HUP", "--kill-grace", 0.5)
    job.signal(signal.SIGTERM)
    job.wait(status=143)


@pytest.mark.parametrize("number", ENDING, ids=lambda number: number.name)
def test_a_second_one_ends_the_job_at_once(cluster, number):
    job = start_trapping(cluster(2), "'echo no' INT TERM HUP", "--kill-grace", 600)
    job.signal(number)
    job.wait_for_out("^no$", count=3)
    job.signal(number)
    job.wait(status=128 + number)


def test_under_nohup_a_hangup_ends_nothing(cluster):
    site = cluster(2)
    job = site.hold(*HOSTS, ranks=3, under=["nohup"])
    job.signal(signal.SIGHUP)
    site.release()
    assert job.wait().out.count("done") == 3


def test_ranks_start_with_no_signal_blocked_or_ignored(cluster):
    job = cluster(2).run(*HOSTS, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    assert [int(line.split()[1], 16) for line in job.lines] == [0] * 6
