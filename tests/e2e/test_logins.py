"""Awkward logins that Rollcall gets through."""
import shutil

import pytest

from harness import DEEP, PATIENT
from process import wait_until

SHELLS = ["sh", "bash", "zsh", "tcsh", "fish"]
KEEP_FISH_OUT_OF_TMP = "export XDG_RUNTIME_DIR=$HOME"


@pytest.mark.parametrize("shell", SHELLS)
def test_login_scripts_that_print(cluster, shell):
    site = cluster(4, sshd=True)
    scripts = ["echo Welcome", "printf 'no newline'", "echo warning >&2", "seq 100000"]
    for node, script in zip(site.nodes, scripts):
        site.set_login(node, f"{KEEP_FISH_OUT_OF_TMP}; {script}", shell)
    job = site.run(*site.all, "hostname")
    assert (job.lines, job.err) == (site.nodes, "")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_prefix_with_characters_that_shells_act_on(cluster, shell):
    site = cluster(1, sshd=True)
    site.set_login("node1", KEEP_FISH_OUT_OF_TMP, shell)
    prefix = site.scratch / 'it\'s a "$prefix" (*) \\\\ !x;'
    shutil.copytree(site.prefix, prefix, symlinks=True)
    site.sh("node1", f"mount -t tmpfs gone {site.prefix}")
    assert site.run(*site.all, "--prefix", prefix, "hostname").out == "node1\n"


def test_only_the_head_holds_a_key(cluster):
    site = cluster(7, sshd=True)
    for node in site.nodes:
        site.sh(node, "mount --bind /dev/null /run/cluster/sshd/user_key")
    job = site.run(*site.all, *DEEP, *PATIENT, "hostname", report=True)
    assert (job.lines, job.failures) == (site.nodes, {})


def test_a_users_ssh_config_that_forces_a_terminal(cluster):
    site = cluster(1, sshd=True)
    site.sh("head", "echo RequestTTY force >>/etc/ssh/ssh_config")
    job = site.run(*site.all, "hostname")
    assert (job.out, job.err) == ("node1\n", "")


def test_the_ssh_option_takes_a_command_with_arguments_at_every_level(cluster):
    site = cluster(3, sshd=True)
    site.sh("head", "mv /run/cluster/sshd/user_key 'my key'")
    site.run(*site.all, "true", status=125)
    ssh = f"ssh -i '{site.scratch}/my key'"
    assert site.run(*site.all, *DEEP, "--ssh", ssh, "hostname").lines == site.nodes


def test_a_host_file_gives_a_login_its_user_and_port(cluster):
    site = cluster(1, sshd=True)
    site.start_sshd("node1", "-p 2222")
    site.fault("drop-ssh", "node1")
    site.sh("head", "echo User nobody >>/etc/ssh/ssh_config")
    hosts = site.write("hosts", "root@node1 slots=1 port=2222\n")
    assert site.run("--hostfile", hosts, "hostname").out == "node1\n"


def test_login_retries_outlast_a_name_that_resolves_late(cluster):
    site = cluster(1, sshd=True)
    ssh = site.write("ssh", '#!/bin/sh\nssh "$@" || { touch "$0.failed"; exit 255; }\n', mode=0o755)
    job = site.start("run", "-H", "late", "--ssh", ssh, "--login-retries", 50, "hostname")
    wait_until((site.scratch / "ssh.failed").exists, "a login to fail")
    site.sh("head", f"echo {site.address('node1')} late >>/etc/hosts")
    assert job.wait().out == "node1\n"


def test_login_retries_run_out(cluster):
    site = cluster(1)
    site.set_login("node1", f"echo >>{site.scratch}/tries; exit 255")
    job = site.run(*site.all, "--login-retries", 2, "true", status=125, report=True)
    job.assert_blames({"node1": "login-failed"})
    assert (site.scratch / "tries").read_text() == "\n" * 3


def test_a_login_that_sshd_drops_before_its_banner_is_retried(cluster):
    site = cluster(1, sshd=True)
    site.start_sshd("node1", "-p 2222 -o MaxStartups=2")
    ssh = "ssh -o HostName=node1 -p 2222"  # as if they all went through one jump host
    assert site.run("-H", "alias[1-8]", "--ssh", ssh, "hostname").lines == ["node1"] * 8
