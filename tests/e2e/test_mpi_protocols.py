"""PMIx and PMI-1 themselves, and the variables that wrappers read."""
import os
import re

import pytest

HOSTS = ("-H", "head,node1,node2")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
PMI = 'ask() { printf "%s\\n" "$@" >&$PMI_FD; read -r answer <&$PMI_FD; }\n'


def test_data_is_fetched_without_a_fence(cluster, pmix_client):
    job = cluster(2).run(*HOSTS, "-N", 2, pmix_client, "modex")
    assert job.lines == [f"{rank} of 6 got {((rank + 1) % 6) ** 2}" for rank in range(6)]


def test_some_ranks_meet_at_a_fence_of_their_own(cluster, pmix_client):
    job = cluster(2).run(*HOSTS, "-N", 2, pmix_client, "pairs")
    assert job.lines == [f"{rank} of 6 met" for rank in range(6)]


def test_a_log_message_is_shown_once_with_a_count(cluster, pmix_client):
    assert cluster(2).run(*HOSTS, "-N", 2, pmix_client, "log").err == (
        "the same words\n"
        'rollcall: the message "the same words" came 6 times, and was shown once\n'
    )


def test_a_message_while_the_job_is_ending_is_harmless(cluster, pmix_client):
    job = cluster(2).run(*HOSTS, "--kill-grace", 600, pmix_client, "late", status=3)
    assert job.err.startswith("too late\n")


def test_what_is_not_served_fails_at_once(alone, pmix_client):
    assert alone.run("-n", 1, pmix_client, "allocate").out == "NOT-SUPPORTED\n"


def test_libpmix_is_loaded_only_when_a_rank_asks(cluster, pmix_client):
    site = cluster(1)
    for first, loaded in ((":", False), (pmix_client, True)):
        job = site.hold(*site.all, first=first)
        maps = site.sh("node1", f"cat /proc/{site.daemon('node1').pid}/maps")
        assert ("libpmix" in maps) == loaded
        site.release()
        job.wait()


def test_no_room_for_mpis_files_is_a_clear_error(alone, pmix_client):
    job = alone.run("-n", 2, pmix_client, env={"TMPDIR": "/proc"}, status=125)
    assert "cannot make the directory /proc/rollcall." in job.err


def test_another_user_cannot_get_in_by_any_port(cluster, pmix_client, claim_root):
    site = cluster(1)
    job = site.hold(*site.all, first=f"{pmix_client}; env | grep ^PMIX_")
    secrets = dict(re.findall(r"(?m)^(PMIX_\w+)=(.*)$", job.out))
    ports = [local for local, _ in site.tcp("node1", "listening") if local.startswith("127.")]
    assert len(ports) == 2  # ours and libpmix's own

    for port in ports:
        env = {name: re.sub(r"127\.0\.0\.1:\d+", port, value) for name, value in secrets.items()}
        disguised = (*NOBODY, "env", f"LD_PRELOAD={claim_root}", pmix_client)
        intruder = site.command(*disguised, "abort", host="node1", env=env)
        assert intruder.wait(status=99).out.startswith("init: ")
        assert "LD_PRELOAD" not in intruder.err
    assert job.running()

    site.command(pmix_client, "abort", host="node1", env=secrets).wait(status=None)
    assert "an intruder was here" in job.wait(status=13).err  # so the owner was all that differed


def test_pmi1_spawns(cluster):
    site = cluster(2)
    child = site.write(
        "child",
        f"#!/bin/bash\n{PMI}ask 'cmd=get kvsname=any key=port'\n"
        'echo "$(hostname) $PMI_SPAWNED $PMI_RANK/$PMI_SIZE $1 ${answer#*value=}"\n',
        mode=0o755,
    )
    request = f"mcmd=spawn nprocs=2 execname={child} totspawns=1 spawnssofar=1 'arg1=a b' argcnt=1"
    preput = "preput_num=1 preput_key_0=port preput_val_0=home info_num=0 endcmd"
    job = site.run(*HOSTS, "-n", 1, "bash", "-c", f"{PMI}ask {request} {preput}; echo $answer")
    assert job.lines == [
        "cmd=spawn_result info=ok rc=0",
        "node1 1 0/2 a b home",
        "node2 1 1/2 a b home",
    ]


ASK_TOPOLOGY = PMI + "ask 'cmd=get key=PMI_hwloc_xmlfile'; file=${answer#*value=}\n"


def test_the_ranks_of_a_node_share_one_file_of_its_topology(cluster):
    script = ASK_TOPOLOGY + 'echo $(hostname) $file $(grep -c \'type="PU"\' "$file")'
    lines = cluster(2).run(*HOSTS, "-N", 3, "--bind-to", "none", "bash", "-c", script).lines
    assert len(lines) == 9 and len(set(lines)) == 3
    assert all(int(line.split()[2]) >= len(os.sched_getaffinity(0)) for line in lines)


def test_ranks_go_on_without_the_topology_where_there_is_no_room_for_it(alone):
    job = alone.run("-n", 2, "bash", "-c", ASK_TOPOLOGY + "echo $file", env={"TMPDIR": "/nowhere"})
    assert (job.lines, job.err) == (["unknown"] * 2, "")


def test_a_rank_that_asks_for_the_topology_and_leaves_at_once_leaves_no_file(alone):
    for _ in range(20):
        alone.run("-n", 1, "bash", "-c", "echo cmd=get key=PMI_hwloc_xmlfile >&$PMI_FD")
    assert alone.leftovers() == []


def test_the_users_own_settings_for_hwloc_are_not_overridden(cluster):
    site = cluster(1)
    ask = ("-H", "node1:2", "bash", "-c", ASK_TOPOLOGY + "echo $file")
    assert site.run("-x", "HWLOC_COMPONENTS=-x86", *ask).lines == ["unknown"] * 2
    assert site.run(*ask, env={"HWLOC_COMPONENTS": "-x86"}).lines == ["unknown"] * 2


def test_a_rank_that_skips_a_barrier_is_named(cluster):
    script = f"""{PMI}ask 'cmd=init pmi_version=1 pmi_subversion=1'; ask cmd=barrier_in
        [ $PMI_RANK = 1 ] || ask cmd=barrier_in; ask cmd=finalize"""
    job = cluster(2).run(*HOSTS, "bash", "-c", script, status=1)
    assert re.search(r"rank 1 .* on node1 has exited, and other ranks are waiting", job.err)


def test_garbage_on_the_pmi_socket_harms_nobody(alone):
    job = alone.run("-n", 1, "bash", "-c", "echo garbage >&$PMI_FD; read -r <&$PMI_FD; echo fine")
    assert job.out == "fine\n"
    assert "PMI_FD" in job.err


@pytest.mark.parametrize(
    "names",
    [
        "OMPI_COMM_WORLD_{RANK,SIZE,LOCAL_RANK,LOCAL_SIZE}",
        "PMI_RANK PMI_SIZE MPI_LOCALRANKID MPI_LOCALNRANKS",
        "RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE",
    ],
    ids=["open-mpi", "hydra", "torch"],
)
def test_the_variables_that_wrappers_read(cluster, names):
    options = ("-H", "node1:2,node2", "--torch-env")
    job = cluster(2).run(*options, "bash", "-c", f"printenv {names} | xargs")
    assert job.lines == ["0 3 0 2", "1 3 1 2", "2 3 0 1"]


def test_torchs_meeting_place_is_given_on_request_and_the_users_wins(cluster):
    site = cluster(2)
    show = ("sh", "-c", 'echo "$RANK$MASTER_ADDR $MASTER_PORT"')
    assert site.run(*site.all, *show).lines == [" ", " "]
    first, second = site.run(*site.all, "--torch-env", *show).lines
    assert re.fullmatch(r"0node1 2\d{4}", first) and second == "1" + first[1:]
    job = site.run(*site.all, "--torch-env", *show, env={"MASTER_PORT": "7"})
    assert job.lines == ["0node1 7", "1node1 7"]
