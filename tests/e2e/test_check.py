"""`rollcall check`."""
import re

import pytest

from harness import DEEP, PATIENT

HASTY = ("--connect-timeout", 3)


def table(job):
    """{host: {column: cell}}"""
    rows = [re.split(r"  +", line.strip()) for line in job.out.splitlines() if "  " in line]
    heading = rows[0]
    return {row[0]: dict(zip(heading, row)) for row in rows[1:] if len(row) == len(heading)}


def column(job, name):
    return {host: row[name] for host, row in table(job).items()}


def failed_pairs(job):
    return {(pair["from"], pair["to"]) for pair in job.report["failed_pairs"]}


def test_a_healthy_cluster_is_a_table_and_status_0(cluster):
    site = cluster(3, sshd=True)
    site.fault("decoys")
    site.sh("node3", "ip link set eth0 mtu 1300")
    version = site.call("info").out.split()[1]
    job = site.call("check", *site.all, report=True)
    assert (job.err, job.failures) == ("", {})
    assert list(table(job)) == site.nodes
    for node, row in table(job).items():
        assert re.fullmatch(r"[1-9]\d* ms", row["LOGIN"])
        assert row["VERSION"] == version
        assert row["ADDRESS"] == f"{site.address(node)} (eth0)"
        assert row["CONNECTS"] == "both ways"
        assert re.fullmatch(r"\d+\.\d\d ms", row["ROUND TRIP"])
        assert row["RESULT"] == "ok"
    assert column(job, "PACKET") == {"node1": "1500", "node2": "1500", "node3": "1300"}

    hosts = job.report["hosts"]
    assert [(each["host"], each["address"]) for each in hosts] == [
        (node, site.address(node)) for node in site.nodes
    ]
    assert all(each["to_head"] and each["from_head"] and each["round_trip_us"] for each in hosts)


def test_it_tells_which_directions_work(cluster):
    site = cluster(3)
    site.fault("drop-incoming", "node1")
    site.fault("drop-outgoing", "node3")
    job = site.call("check", *site.all, *HASTY)
    directions = {"node1": "only to head", "node2": "both ways", "node3": "only from head"}
    assert column(job, "CONNECTS") == directions


def test_faulty_hosts_are_named_beside_the_healthy_and_the_status_is_1(cluster):
    site = cluster(5, sshd=True)
    site.fault("drop", "node1")
    site.set_login("node4", "exit 0")
    job = site.call("check", *site.all, *DEEP, *HASTY, status=1, report=True)
    causes = {"node1": "firewall-drop", "node4": "daemon-exited"}
    assert job.failures == causes
    assert column(job, "RESULT") == dict.fromkeys(site.nodes, "ok") | causes
    assert "node1 - daemon did not report back when launched" in job.out + job.err


def test_all_pairs_of_a_healthy_cluster(cluster):
    site = cluster(9)
    job = site.call("check", "--all-pairs", *site.all, *PATIENT, report=True)
    assert "can reach every other" in job.out
    assert failed_pairs(job) == set()


@pytest.mark.parametrize("options", [(), DEEP], ids=["flat", "deep"])
def test_all_pairs_sums_up_a_partition_by_group(cluster, options):
    site = cluster(8)
    for node in site.nodes[:4]:
        site.fault("cut", node, *site.nodes[4:])
    job = site.call("check", "--all-pairs", *site.all, *options, *HASTY, status=1, report=True)
    assert "node[1-4] cannot reach node[5-8]" in job.out
    assert failed_pairs(job) == {("node[1-4]", "node[5-8]"), ("node[5-8]", "node[1-4]")}
    assert job.failures == {}


def test_only_all_pairs_finds_one_cut_between_two_nodes(cluster):
    site = cluster(5)
    site.fault("cut", "node2", "node5")
    site.call("check", *site.all, *HASTY)
    job = site.call("check", "--all-pairs", *site.all, *HASTY, status=1, report=True)
    assert failed_pairs(job) == {("node[2,5]", "node[2,5]")}
    assert "node[2,5] cannot reach each other" in job.out


def test_all_pairs_finds_a_node_that_cannot_be_dialled(cluster):
    site = cluster(4)
    site.fault("drop-incoming", "node4")
    job = site.call("check", "--all-pairs", *site.all, *HASTY, status=1, report=True)
    assert failed_pairs(job) == {("node[1-3]", "node4")}


def test_ctrl_c_prints_the_evidence_so_far(cluster):
    site = cluster(2)
    site.fault("drop", "node2")
    job = site.start("check", *site.all, *PATIENT)
    job.wait_for_err("node2")
    job.interrupt()
    assert job.wait(status=None).status != 0
    assert re.search(r"node2 +-> head .* no answer", job.out + job.err)
