"""The arguments, variables and directory that ranks get, and who else can see them."""
import signal

import pytest

from harness import DEEP

AWKWARD = [
    "two words",
    "",
    "it's",
    '"quoted"',
    "$(touch injected)",
    "`touch injected`",
    "; touch injected",
    "$HOME ~ * \\ !",
    "line\nbreak",
    "-n",
    "naïve ☃",
    "\udcff",  # a byte that is not UTF-8
]


def as_bytes(words):
    return b"".join(word.encode(errors="surrogateescape") + b"\0" for word in words)


def environment_of(job):
    return dict(variable.split("=", 1) for variable in job.out.split("\0")[:-1])


def test_arguments_arrive_unchanged(cluster):
    site = cluster(1, sshd=True)
    assert site.run(*site.all, "printf", r"%s\0", *AWKWARD).out_bytes == as_bytes(AWKWARD)
    assert site.sh("node1", "find . ~ -name injected") == ""


@pytest.mark.parametrize("way", ["inherited", "-x"])
def test_variables_arrive_unchanged(cluster, way):
    site = cluster(1, sshd=True)
    variables = {f"V{index}": value for index, value in enumerate(AWKWARD)}
    exports = [word for name, value in variables.items() for word in ("-x", f"{name}={value}")]
    options, env = (exports, {}) if way == "-x" else ([], variables)
    job = site.run(*site.all, *options, "printenv", "--null", *variables, env=env)
    assert job.out_bytes == as_bytes(AWKWARD)
    assert site.sh("node1", "find . ~ -name injected") == ""


def test_the_launchers_environment_overlays_the_daemons_and_x_overlays_both(cluster):
    site = cluster(1)
    site.set_login("node1", "export A=daemon B=daemon C=daemon")
    env = {"B": "launcher", "C": "launcher"}
    job = site.run(*site.all, "-x", "C=option", "printenv", "A", "B", "C", env=env)
    assert job.out.split() == ["daemon", "launcher", "option"]


def test_what_belongs_to_one_host_or_login_is_not_copied(cluster):
    site = cluster(1)
    names = ["HOSTNAME", "SSH_AUTH_SOCK", "SSH_CONNECTION", "PMI_RANK", "PMIX_RANK", "SLURM_NODEID"]
    env = dict.fromkeys(names, "the head's") | {"TMPDIR": str(site.scratch)}
    seen = environment_of(site.run(*site.all, "env", "--null", env=env))
    assert [name for name in env if seen.get(name) == env[name]] == []


def test_x_copies_even_what_belongs_to_one_host(cluster):
    site = cluster(1)
    job = site.run(*site.all, "-x", "HOSTNAME", "printenv", "HOSTNAME", env={"HOSTNAME": "mine"})
    assert job.out == "mine\n"


def test_no_copy_env_leaves_the_daemons_environment_and_x(cluster):
    site = cluster(1)
    site.set_login("node1", "export A=daemon")
    env = dict.fromkeys("ABC", "launcher")
    seen = environment_of(site.run(*site.all, "--no-copy-env", "-x", "C", "env", "--null", env=env))
    assert [seen.get(name) for name in "ABC"] == ["daemon", None, "launcher"]


def test_ranks_know_their_place(cluster):
    place = "$(hostname) $ROLLCALL_RANK/$ROLLCALL_SIZE $ROLLCALL_LOCAL_RANK/$ROLLCALL_LOCAL_SIZE"
    stale = {"ROLLCALL_RANK": "9", "ROLLCALL_LOCAL_SIZE": "9"}
    job = cluster(2).run("-H", "node1:2,node2", "sh", "-c", f'echo "{place}"', env=stale)
    assert job.lines == ["node1 0/3 0/2", "node1 1/3 1/2", "node2 2/3 0/1"]


def test_the_program_is_found_on_the_launchers_path(cluster):
    site = cluster(1)
    program = site.write("bin/mine", "#!/bin/sh\necho found\n", mode=0o755)
    env = {"PATH": f"{program.parent}:{site.environment['PATH']}"}
    assert site.run(*site.all, "mine", env=env).out == "found\n"


def test_ranks_start_in_the_launchers_directory_or_in_wdir(cluster):
    site = cluster(1, sshd=True)
    inner = site.write("a folder/file", "").parent
    assert site.run(*site.all, "pwd").out == f"{site.scratch}\n"
    assert site.run(*site.all, "--wdir", "a folder", "pwd").out == f"{inner}\n"


def test_a_wdir_that_a_node_lacks_is_an_error(cluster):
    job = cluster(1).run("-H", "node1", "--wdir", "/no/such/folder", "pwd", status=None)
    assert job.status != 0 and job.out == ""
    assert "/no/such/folder" in job.err and "node1" in job.err


@pytest.mark.parametrize("hosts", ["-oProxyCommand=false", "node1,-V", "-l@node1"])
def test_a_host_name_that_begins_with_a_dash_is_refused(cluster, hosts):
    site = cluster(1)
    ssh = site.write("ssh", f"#!/bin/sh\ntouch {site.scratch}/called\n", mode=0o755)
    assert site.run("--ssh", ssh, f"--host={hosts}", "true", status=125).err != ""
    assert not (site.scratch / "called").exists()


def test_a_login_sees_neither_arguments_nor_variables(cluster):
    site = cluster(1, sshd=True)
    site.set_login("node1", f'(echo "$@"; env) >{site.scratch}/login')
    site.run(*site.all, "-x", "A=secret", "echo", "secret", env={"B": "secret"})
    login = (site.scratch / "login").read_text()
    assert "rollcall" in login and "secret" not in login


def test_a_packet_capture_shows_no_argument_variable_input_or_output(cluster):
    site = cluster(3)
    dump = ["tcpdump", "-Z", "root", "-i", "any", "-n", "--immediate-mode", "-U", "-w", "-"]
    capture = site.command(*dump)
    capture.wait_for_err("listening on")

    script = 'cat; echo "$0 $VARIABLE"; echo secret-error >&2'
    env = {"VARIABLE": "secret-variable"}
    job = site.run(*site.all, *DEEP, "sh", "-c", script, "secret-word", env=env, stdin="secret\n")
    assert job.lines == ["secret"] + ["secret-word secret-variable"] * 3

    # Plain text sent after the job shows that the capture is complete, and would have seen it.
    site.sh("head", "bash -c 'echo in-the-clear >/dev/udp/node1/9'")
    capture.wait_for_out("in-the-clear")
    capture.signal(signal.SIGTERM)
    packets = capture.wait().out_bytes
    assert packets.count(b"\x17\x03\x03") > 10, "no TLS records were captured"
    assert b"secret" not in packets
