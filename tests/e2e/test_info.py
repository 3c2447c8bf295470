"""`rollcall info`, and the settings that it shows."""
import json
import os
import re

import pytest


def info(site, *options, **keywords):
    return json.loads(site.call("info", "--json", *options, **keywords).out)


def test_it_shows_the_version_features_settings_and_interfaces(alone):
    text = alone.call("info").out
    assert re.match(r"rollcall \d+\.\d+\.\d+\nfeatures: .*\+pmi1", text)
    assert re.search(r"(?m)^connect-timeout +10 +default$", text)
    assert re.search(r"(?m)^1 +eth0 +10\.77\.0\.1/16 ", text)


def test_the_default_timeouts(alone):
    settings = info(alone)["settings"]
    names = ("launch-timeout", "connect-timeout", "heartbeat-timeout", "kill-grace")
    assert [settings[name]["value"] for name in names] == ["30", "10", "60", "3"]


def test_interfaces_are_ranked_with_reasons(alone):
    alone.fault("decoys")
    interfaces = info(alone)["interfaces"]
    usable = [each["name"] for each in interfaces if each["usable"]]
    assert (set(usable[:2]), set(usable[2:])) == ({"eth0", "eno2"}, {"docker0", "virbr0"})
    assert {each["name"]: each["why"] for each in interfaces}["eno1"] == "no carrier"


def test_each_setting_says_where_it_came_from(alone):
    system = alone.write("system.conf", "fanout = 1\nrouting = direct\nports = 1-2\ntunnel = yes\n")
    user = alone.write("rollcall.conf", "fanout = 2\nrouting = linear\nports = 3-4\n")
    env = {
        "ROLLCALL_SYSTEM_FILE": str(system),
        "XDG_CONFIG_HOME": str(user.parent),
        "ROLLCALL_FANOUT": "3",
        "ROLLCALL_ROUTING": "binomial",
    }
    settings = info(alone, "--fanout", 4, env=env)["settings"]
    assert [settings[name] for name in ("fanout", "routing", "ports", "tunnel")] == [
        {"value": "4", "from": "command line"},
        {"value": "binomial", "from": "ROLLCALL_ROUTING"},
        {"value": "3-4", "from": f"{user}:3"},
        {"value": "yes", "from": f"{system}:4"},
    ]


def test_a_setting_from_the_environment_or_a_file_reaches_the_daemons(cluster):
    site = cluster(2)
    site.fault("reject", "node2")
    site.fault("open", "node2", "50000-50100")
    site.run(*site.all, "true", status=125)
    site.run(*site.all, "true", env={"ROLLCALL_PORTS": "50000-50100"})
    site.write("rollcall.conf", "ports = 50000-50100\n")
    site.run(*site.all, "true", env={"XDG_CONFIG_HOME": str(site.scratch)})


def test_it_ends_quietly_when_its_pipe_is_closed(alone):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb"):
        assert alone.call("info", stdout=writer).err == ""


@pytest.mark.parametrize(
    "command, status",
    [("info", 125), ("--version", 125), ("--help", 125), ("run --help", 125), ("check", 1)],
)
def test_a_command_fails_when_its_output_cannot_be_written(alone, command, status):
    with open("/dev/full", "wb") as full:
        said = alone.call(*command.split(), stdout=full, status=status).err
    assert said == "rollcall: cannot write to stdout: No space left on device\n"
