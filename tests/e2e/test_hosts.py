"""Which hosts a job gets: lists, files, allocations, and names of this machine."""
from collections import Counter

import pytest

SLURM = {"SLURM_JOB_NODELIST": "n[1-3]", "SLURM_TASKS_PER_NODE": "3,2(x2)"}
NO_LOGIN = ("--ssh", "false")


def mapped(site, *args, **options):
    """Each rank's host, from a dry run that may not log in."""
    lines = site.run("--dry-run", *NO_LOGIN, *args, "x", **options).out.splitlines()
    return " ".join(line.split()[1] for line in lines[1:])


def test_a_name_is_one_slot_in_a_list_and_one_a_core_in_a_file(cluster):
    site = cluster(3)
    assert site.run("-H", "node1,node2:3", "hostname").lines == ["node1"] + 3 * ["node2"]
    cores = len(site.run("hostname").lines)
    file = site.write("hosts", "\ufeffnode1\r\nnode2 slots=3 # big\r\nnode3\r\nNODE3\r\n")
    found = Counter(site.run("--hostfile", file, "hostname").lines)
    assert found == {"node1": cores, "node2": 3, "node3": 2}


def test_a_bad_line_is_refused_with_file_line_and_word(alone):
    file = alone.write("hosts", "node1\nnode2 slts=4\n")
    assert f"{file}:2: 'slts'" in alone.run("--hostfile", file, "true", status=125).err


def test_a_host_file_can_be_a_pipe(alone):
    script = f"{alone.rollcall} run --dry-run --hostfile <(echo a:2) -n 1 x : -n 1 y"
    assert alone.command("bash", "-c", script).wait().out.count(" a ") == 2


def test_a_list_picks_from_a_host_file(alone):
    file = ("--hostfile", alone.write("hosts", "a.lab slots=2\nb slots=3\nc slots=1\n"))
    assert mapped(alone, *file, "-H", "c,a") == "c a.lab a.lab"
    assert mapped(alone, *file, "-H", "b:2") == "b b"
    assert mapped(alone, *file, "-H", "c:2,b:2", "-n", 3) == "c b b"
    assert "too many ranks for c" in alone.run(*file, "-H", "c:2", "x", status=125).err
    for name in ("d", "a.other"):
        refused = alone.run(*file, "-H", name, "x", status=125)
        assert f"{name} is not in {file[1]}, which has a.lab,b,c" in refused.err


def test_a_host_file_picks_from_an_allocation(alone):
    file = ("--hostfile", alone.write("hosts", "n3\nn1 slots=1\n"))
    assert mapped(alone, env=SLURM) == "n1 n1 n1 n2 n2 n3 n3"
    assert mapped(alone, *file, env=SLURM) == "n3 n3 n1"
    assert mapped(alone, *file, "-H", "n3", env=SLURM) == "n3 n3"
    refused = alone.run("-H", "n4", "x", env=SLURM, status=125)
    assert "n4 is not in the Slurm allocation, which has n[1-3]" in refused.err
    assert "--oversubscribe" in alone.run("-n", 8, "x", env=SLURM, status=125).err


def test_programs_share_the_slots_of_a_host(alone):
    assert mapped(alone, "-H", "n1:2", "y", ":", env=SLURM) == "n1 n1 n1 n2 n2 n3 n3"
    assert mapped(alone, "-H", "a,b", "-n", 1, "y", ":") == "a b"
    assert mapped(alone, "-H", "a", "y", ":", "-H", "b,a") == "a b a"
    refused = alone.run(
        "-H", "n2", "-n", 2, "x", ":", "-H", "n2", "-n", 1, "y", env=SLURM, status=125
    )
    assert "--oversubscribe" in refused.err


def test_a_default_host_file_is_for_when_nothing_else_is_said(alone):
    hosts = alone.write("default", "a slots=2\nb slots=1\n")
    env = {"ROLLCALL_SYSTEM_FILE": str(alone.write("site.conf", f"hostfile = {hosts}\n"))}
    assert mapped(alone, env=env) == "a a b"
    assert mapped(alone, "-H", "z,a", env=env) == "z a a"
    assert mapped(alone, "--hostfile", alone.write("own", "z:1\n"), env=env) == "z"
    assert mapped(alone, env=env | {"ROLLCALL_HOST": "b"}) == "b"
    assert mapped(alone, env=env | SLURM) == "n1 n1 n1 n2 n2 n3 n3"
    assert mapped(alone, env=SLURM | {"ROLLCALL_HOST": "n2"}) == "n2 n2"


@pytest.mark.parametrize(
    "variable, content",
    [
        ("PBS_NODEFILE", "head\nnode2\nnode2\n"),
        ("LSB_DJOB_HOSTFILE", "head\nnode2\nnode2\n"),
        ("PE_HOSTFILE", "head 1 all.q@head UNDEFINED\nnode2 2 all.q@node2 UNDEFINED\n"),
        ("LSB_MCPU_HOSTS", None),
    ],
)
def test_a_job_fills_its_allocation(cluster, variable, content):
    site = cluster(2)
    env = {variable: str(site.write("granted", content)) if content else "head 1 node2 2"}
    assert site.run("hostname", env=env).lines == ["head", "node2", "node2"]
    assert "--oversubscribe" in site.run("-n", 4, "true", env=env, status=125).err


def test_max_slots_holds_when_oversubscribing(alone):
    file = ("--hostfile", alone.write("hosts", "a slots=1 max_slots=2\nb slots=1 max_slots=3\n"))
    assert mapped(alone, *file, "--oversubscribe", "-n", 5) == "a a b b b"
    assert "max_slots" in alone.run(*file, "--oversubscribe", "-n", 6, "x", status=125).err


def test_names_of_this_machine_are_one_node_and_need_no_login(cluster):
    site = cluster(1)
    names = "HEAD,localhost,127.0.0.1,10.77.0.1,[::1]:2"
    job = site.run(*NO_LOGIN, "-H", names, "sh", "-c", "echo $(hostname) $ROLLCALL_LOCAL_SIZE")
    assert job.lines == 6 * ["head 6"]
    file = site.write("hosts", "node1 slots=1\nhead slots=2\n")
    assert mapped(site, "--hostfile", file, "-H", "localhost") == "head head"


def with_files(site, **etc):
    """A command under which these replace files of /etc."""
    mounts = [f"mount --bind {site.write(name, text)} /etc/{name}" for name, text in etc.items()]
    return ("unshare", "--mount", "sh", "-ec", "; ".join(mounts) + '; exec "$@"', "sh")


def test_an_alias_in_etc_hosts_needs_no_login(alone):
    under = with_files(alone, hosts="10.77.0.1\tgate.lab  gate # us\n10.77.9.9 other\n")
    assert alone.run(*NO_LOGIN, "-H", "gate", "hostname", under=under).out == "head\n"
    alone.run(*NO_LOGIN, "-H", "other", "hostname", under=under, status=125)


# It answers for head.lab alone, and prints each name that it is asked about.
NAME_SERVER = r"""
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("listening", flush=True)
while True:
    query, client = server.recvfrom(512)
    end = query.index(0, 12)
    print(query[13 : 13 + query[12]].decode(), flush=True)
    if query[12:end] == b"\4head\3lab":
        is_v4 = query[end + 2] == 1
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_v4, 0, 0, 0, 0])
        record = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 10, 77, 0, 1])
        server.sendto(header + query[12 : end + 5] + record * is_v4, client)
"""


def test_dns_is_asked_only_about_likely_aliases_and_never_waited_for(alone):
    server = alone.command("/usr/bin/python3", "-c", NAME_SERVER)
    server.wait_for_out("listening")
    patient = "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n"
    under = with_files(alone, **{"resolv.conf": patient, "nsswitch.conf": "hosts: files dns\n"})
    alone.run("true", under=under)
    assert len(mapped(alone, "-H", "x[1-1000],head[1-9]", under=under).split()) == 1009
    assert mapped(alone, "-H", "head-ib", under=under) == "head-ib"
    assert alone.run(*NO_LOGIN, "-H", "head.lab", "hostname", under=under).out == "head\n"
    server.popen.terminate()
    assert set(server.wait(None).lines) == {"listening", "head-ib", "head"}


def test_another_port_or_user_on_this_machine_is_logged_in_to(alone):
    for line in ("localhost port=2222", "nobody@localhost"):
        file = alone.write("hosts", line)
        job = alone.run(*NO_LOGIN, "--hostfile", file, "true", status=125, report=True)
        assert list(job.failures) == ["localhost"]


def test_the_local_launcher_gives_every_name_a_daemon(alone):
    job = alone.hold("--launcher", "local", "-H", "localhost,head,other", ranks=3)
    assert len(alone.daemons()) == 3
    alone.release()
    job.wait()


def test_100000_hosts_are_picked_from_100000(alone):
    numbers = range(100_000)
    granted = alone.write("granted", "".join(f"n{number}.lab\n" for number in numbers))
    file = alone.write("hosts", "".join(f"n{number}\n" for number in reversed(numbers)))
    hosts = mapped(alone, "--hostfile", file, env={"PBS_NODEFILE": str(granted)})
    assert hosts.split() == [f"n{number}.lab" for number in reversed(numbers)]


def test_a_range_past_the_limit_is_refused(alone):
    job = alone.run("-H", "n[1-99999999999]", "true", status=125)
    assert "more than 1048575 hosts" in job.err
