"""Many real daemons, and many launches that are struck at random."""
import pytest

from soak import soak

pytestmark = pytest.mark.heavy


def test_1000_daemons_on_this_machine(alone, sanitized):
    count = 200 if sanitized else 1000  # a sanitized daemon takes ten times the memory
    hosts = ("--launcher", "local", "-H", f"n[1-{count}]")
    job = alone.hold(*hosts, first="echo $ROLLCALL_RANK", ranks=count, report=True)
    daemons = [each for each in alone.processes() if each.argv[1:] == ("daemon",)]
    assert len(daemons) == 2 * count  # each has its keeper
    alone.release()
    assert job.wait().lines == sorted([*map(str, range(count)), *["ready", "done"] * count])
    assert job.failures == {}


def test_200_nodes_with_256_descriptors_each(cluster):
    site = cluster(200)
    job = site.run(*site.all, "sh", "-c", "hostname; ulimit -Hn", under=["prlimit", "--nofile=256"])
    assert job.lines == sorted(site.nodes + ["256"] * 200)


def test_a_short_soak(cluster, prefix):
    tally = soak(prefix, range(60))
    assert [blow for blow, status in tally if status is None] == []
    assert {0, 130, -9} <= {status for _, status in tally}
