"""Options, settings and their files, help, and mistakes."""
import json
import re

import pytest


def settings(site, *args, **options):
    """{name: (value, origin)}"""
    found = json.loads(site.call("info", "--json", *args, **options).out)["settings"]
    return {name: (each["value"], each["from"]) for name, each in found.items()}


def files(site, system="", user=""):
    """The environment in which these are the two settings files."""
    site.write("home/.config/rollcall.conf", user)
    return {
        "HOME": str(site.scratch / "home"),
        "ROLLCALL_SYSTEM_FILE": str(site.write("system.conf", system)),
    }


def test_the_command_line_beats_variables_which_beat_the_files(alone):
    env = files(
        alone,
        system="fanout = 2\nlaunch-timeout = 2\nconnect-timeout = 2\nkill-grace = 2\n",
        user="fanout = 3\nlaunch-timeout = 3\nconnect-timeout = 3\n",
    ) | {"ROLLCALL_FANOUT": "4", "ROLLCALL_LAUNCH_TIMEOUT": "4", "ROLLCALL_ROUTING": ""}
    found = settings(alone, "--fanout", 5, env=env)
    assert found["fanout"] == ("5", "command line")
    assert found["launch-timeout"] == ("4", "ROLLCALL_LAUNCH_TIMEOUT")
    assert found["connect-timeout"] == ("3", f"{env['HOME']}/.config/rollcall.conf:3")
    assert found["kill-grace"] == ("2", f"{env['ROLLCALL_SYSTEM_FILE']}:4")
    assert found["routing"] == ("radix", "default")


def test_xdg_config_home_moves_the_users_file(alone):
    file = alone.write("xdg/rollcall.conf", "fanout = 7\n")
    env = files(alone, user="fanout = 3\n") | {"XDG_CONFIG_HOME": str(file.parent)}
    assert settings(alone, env=env)["fanout"] == ("7", f"{file}:1")


@pytest.mark.parametrize(
    "text",
    [
        "ssh = ssh -o A=b\nif-exclude = docker*\ntunnel = yes",
        "\ufeffSSH=ssh -o A=b\r\n\r\nIf_Exclude\t=\tdocker*  \r\ntunnel=yes\r\n",
        "# ours\n--ssh 'ssh -o A=b'  # why\n  ROLLCALL_IF_EXCLUDE=\"docker*\"\ntunnel\n",
    ],
)
def test_a_settings_file_is_read_as_people_write_it(alone, text):
    found = settings(alone, env=files(alone, user=text))
    values = [found[name][0] for name in ("ssh", "if-exclude", "tunnel")]
    assert values == ["ssh -o A=b", "docker*", "yes"]


@pytest.mark.parametrize(
    "line, words",
    [
        ("conect-timeout = 3", "no setting 'conect-timeout'. Did you mean 'connect-timeout'?"),
        ("connect-timeout = soon", 'connect-timeout cannot be "soon"'),
        ("ports", "'ports' has no value"),
        ("map-by = node", "'map-by' can only be given on the command line"),
    ],
)
def test_a_bad_setting_is_named_with_its_file_and_line(alone, line, words):
    job = alone.run("true", env=files(alone, user=f"# first\n{line}\n"), status=125)
    assert "/.config/rollcall.conf:2: " in job.err and words in job.err


def test_a_bad_variable_is_named_and_can_be_overridden(alone):
    env = {"ROLLCALL_PORTS": "many"}
    assert "ROLLCALL_PORTS: " in alone.run("true", env=env, status=125).err
    alone.run("--ports", "50000-50100", "true", env=env)


def test_settings_reach_the_launch(cluster):
    site = cluster(2)
    login = site.write("login", '#!/bin/sh\necho "$1" >> "$0.log"; shift; exec ssh "$@"\n', 0o755)
    env = files(site, system=f"ssh = {login}\nssh-args = mark\nhost = node1,node2\n")
    assert site.run("hostname", env=env).lines == ["node1", "node2"]
    assert (site.scratch / "login.log").read_text() == "mark\nmark\n"
    site.run("sleep", 600, env=env | {"ROLLCALL_TIMEOUT": "0.2"}, status=124)


@pytest.mark.parametrize(
    "args, words",
    [
        ("run --hostfle h true", "no option --hostfle. Did you mean --hostfile?"),
        ("run --oversub true", "Did you mean --oversubscribe?"),
        ("run --bind_to core true", "Did you mean --bind-to?"),
        ("run --qqqqqq true", "no option --qqqqqq. --help"),
        ("run", "no program to run"),
        ("run true :", "no program to run after ':'"),
        ("run -n", "-n needs N after it"),
        ("run -n 0 true", "-n: '0' is not a number"),
        ("run -n two true", "-n: 'two' is not a number"),
        ("run -n 99999999999999999999 true", "is not a number"),
        ("run -x =1 true", "names no variable"),
        ("run --stdin first true", "not a rank, all or none"),
        ("run --timeout -1 true", 'timeout cannot be "-1"'),
        ("run --prefix here true", "absolute path"),
        ("run --dry-run=perhaps true", "neither yes nor no"),
        ("run --all-pairs true", "--all-pairs is an option of another subcommand"),
        ("check node1", "'node1' is not an option"),
        ("chekc", "no command 'chekc'. Did you mean 'check'?"),
        ("./program", "A job begins with 'rollcall run'"),
    ],
)
def test_bad_usage_is_explained(alone, args, words):
    job = alone.call(*args.split(), status=125)
    assert words in job.err and job.out == ""


def test_options_end_at_the_program(alone):
    assert alone.run("-n1", "echo", "-", "--help", "-n", 3).out == "- --help -n 3\n"
    assert alone.run("--n=1", "--", "echo", "--").out == "--\n"


def test_the_bare_command_shows_its_usage_and_version(alone):
    assert "Usage: rollcall COMMAND" in alone.command(alone.rollcall).wait(125).err
    assert re.fullmatch(r"rollcall \d+\.\d+\.\d+\n", alone.call("--version").out)


def test_verbose_says_which_settings_and_hosts_are_used(cluster):
    site = cluster(2)
    job = site.run("-v", "-H", "localhost,node[1-2]", "true", env={"ROLLCALL_FANOUT": "2"})
    assert job.out == "" and job.err.splitlines()[:3] == [
        "rollcall: fanout = 2 (ROLLCALL_FANOUT)",
        "rollcall: localhost is this machine",
        f"rollcall: starting '{site.rollcall} daemon' on node[1-2] through ssh",
    ]


def test_a_report_that_cannot_be_written_is_refused_before_the_job_runs(alone):
    job = alone.run("--report", "/nowhere/report", "-n", 1, "echo", "ran", status=125)
    assert (job.out, "/nowhere/report: No such file" in job.err) == ("", True)
    job = alone.run("--report", "/usr", "-n", 1, "echo", "ran", status=125)
    assert (job.out, "/usr is a directory" in job.err) == ("", True)


def test_a_host_option_for_each_of_many_hosts_takes_little_memory(alone, sanitized):
    hosts = [f"node{number}" for number in range(20_000)]
    limit = () if sanitized else ("prlimit", "--as=400000000")
    job = alone.run("--dry-run", *(f"-H={host}" for host in hosts), "true", under=limit)
    assert [line.split()[1] for line in job.out.splitlines()[1:]] == hosts
