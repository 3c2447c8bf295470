#!/usr/bin/python3
"""Launches jobs on the test cluster, strikes each at a random moment, and judges how it ends.

Looks for hangs, crashes, wrong statuses, lost output, wrong blame and leftovers. A launch is drawn
from its seed alone, so `--seed N --launches 1` repeats it, though not its exact timing. Needs root.
"""
import argparse
import collections
import contextlib
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "cluster"))

from harness import PATIENT, Site
from process import wait_until

NODES = 8
LINES = 200
RANK = f'seq -f "$ROLLCALL_RANK %g" {LINES}; sleep 0.1; echo $ROLLCALL_RANK end'
# The statuses that each blow may give. Any may also come too late, and give 0.
STATUSES = {
    "none": set(),
    "reset": set(),
    "ctrl-c": {130, -signal.SIGINT},  # the latter, before the launcher has set its handlers
    "ctrl-c twice": {130, -signal.SIGINT},
    "kill launcher": {-signal.SIGKILL},
    "kill daemons": {125},
    "kill keeper": {125},
    "kill rank": {137, 125},  # the latter, before the rank's exec
}


def find_victims(site, blow):
    processes = site.processes()
    ours = {each.pid: each for each in processes if each.argv[1:] == ("daemon",)}
    daemons = [each for each in ours.values() if each.parent not in ours]

    def children(parents):
        return [each for each in processes if each.parent in {parent.pid for parent in parents}]

    keepers = [each for each in children(daemons) if each.name == "rollcall-keeper"]
    return {"kill daemons": daemons, "kill keeper": keepers, "kill rank": children(keepers)}[blow]


def strike(site, job, blow, chance):
    """Returns the hosts on which it killed something."""
    if blow.startswith("ctrl-c"):
        job.interrupt()
        if blow == "ctrl-c twice":
            time.sleep(chance.uniform(0, 0.02))
            job.interrupt()
    elif blow == "kill launcher":
        job.signal(signal.SIGKILL)
    elif blow == "reset":
        site.sh(chance.choice(site.hosts), "ss --kill --tcp state established")
    elif blow != "none":
        wait_until(lambda: find_victims(site, blow) or not job.running(), "a victim")
        victims = find_victims(site, blow)
        count = chance.randint(1, 3) if blow == "kill daemons" else 1
        victims = chance.sample(victims, min(count, len(victims)))
        for victim in victims:
            with contextlib.suppress(OSError):
                victim.signal(signal.SIGKILL)
        return {victim.host for victim in victims}
    return set()


def judge(job, blow, struck, ranks):
    missed = blow in ("kill daemons", "kill keeper", "kill rank") and not struck
    assert job.status in {0} | (set() if missed else STATUSES[blow]), "wrong status"
    assert not re.search(r"SIG(SEGV|ABRT|BUS|FPE|ILL)|Assertion", job.err), "a crash"
    if job.status > 0:
        assert job.err, "a failure without a word"
    if job.status in (125, 137):
        named = {each["host"] for each in job.report["failures"] + job.report["job_failures"]}
        assert named & struck and named <= struck | {None}, f"blames {named}, not {struck}"

    expected = [*map(str, range(1, LINES + 1)), "end"]
    lines = collections.defaultdict(list)
    for line in job.out.split("\n")[:-1]:
        rank, _, rest = line.partition(" ")
        lines[rank].append(rest)
    for rank in map(str, range(ranks)):
        assert lines[rank] == expected[: len(lines[rank])], f"rank {rank}'s output is damaged"
        assert job.status or lines[rank] == expected, f"rank {rank}'s output is cut short"


def launch(site, seed, usual_seconds):
    """Returns the blow, and the job if it ended well."""
    chance = random.Random(seed)
    blow = chance.choice(list(STATUSES))
    nodes, each = chance.randint(1, NODES), chance.randint(1, 3)
    options = ["-H", f"node[1-{nodes}]", "-N", each, "--fanout", chance.choice([1, 2, 32])]
    options += ["--routing", chance.choice(["radix", "radix:2", "binomial", "direct", "linear"])]
    options += chance.choice([[], ["--keep-going"]])
    job = site.start("run", *options, *PATIENT, "sh", "-c", RANK, report=True)
    time.sleep(chance.uniform(0, usual_seconds))
    struck = set()
    try:
        with contextlib.suppress(ProcessLookupError):
            struck = strike(site, job, blow, chance)
        job.wait(status=None, timeout=30)
        judge(job, blow, struck, nodes * each)
        site.assert_clean()
        site.assert_no_sanitizer_report()
        return blow, job
    except (AssertionError, subprocess.TimeoutExpired) as error:
        print(f"seed {seed}, {blow} {sorted(struck)}: {str(error)[-3000:]}")
        print(f"{' '.join(job.argv[1:-1])}\n{job.err}[status {job.status}]\n", flush=True)
        return blow, None


def soak(prefix, seeds):
    """Returns how often each blow led to each status, where None stands for a bad end."""
    tally = collections.Counter()
    seeds = collections.deque(seeds)
    while seeds:  # a bad end may spoil the cluster, so the rest get a new one
        with tempfile.TemporaryDirectory() as scratch:
            with Site(NODES, prefix=prefix, scratch=Path(scratch)) as site:
                usual_seconds = min(site.run(*site.all, "sh", "-c", RANK).seconds for _ in range(5))
                while seeds:
                    blow, job = launch(site, seeds.popleft(), usual_seconds)
                    tally[blow, job.status if job else None] += 1
                    if not job:
                        break
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first launch")
    parser.add_argument("prefix", type=Path, help="where rollcall is installed")
    args = parser.parse_args()
    tally = soak(args.prefix.resolve(), range(args.seed, args.seed + args.launches))
    for (blow, status), count in sorted(tally.items(), key=str):
        print(f"{count:6}  {blow}: {'BAD' if status is None else f'status {status}'}")
    return any(status is None for _, status in tally)


if __name__ == "__main__":
    sys.exit(main())
