"""--help, the manual page and the completion know every subcommand and every option."""
import os
import re
import subprocess

import pytest
from cluster import CHECKOUT


@pytest.fixture
def helps(alone):
    """{subcommand: its --help}"""
    listing = alone.call("--help").out.partition("Example")[0]
    commands = re.findall(r"(?m)^  (\w+) ", listing)
    assert {"run", "check", "info"} <= set(commands)
    return {command: alone.call(command, "--help").out for command in commands}


def options_in(text):
    return [
        name for pair in re.findall(r"(?m)^  (?:(-\w), )?(-\S+)", text) for name in pair if name
    ]


@pytest.fixture
def complete(alone):
    """Types a line into a real bash, and returns all that Tab could put in its last word's place."""
    script = alone.prefix / "share/bash-completion/completions/rollcall"

    def press_tab(line):
        typed = f"""source /usr/share/bash-completion/bash_completion; source {script}
bind 'TAB: insert-completions'; unset HISTFILE; PATH={alone.rollcall.parent}:$PATH
{line}\t\x01echo \nexit\n"""
        words = alone.command("bash", "--norc", "-i", stdin=typed).wait().out.split()
        return sorted(words[line.count(" ") :])

    return press_tab


def test_each_help_is_short_and_ends_with_an_example(alone, helps):
    for command, text in helps.items():
        lines = text.splitlines()
        assert len(lines) <= 72 and max(map(len, lines)) <= 100, command
        assert lines[-2] == "Example:" and lines[-1].startswith(f"  rollcall {command}"), command
        assert alone.call("help", command).out == text


def test_a_mistyped_subcommand_or_option_suggests_the_nearest(alone, helps):
    for command, text in helps.items():
        assert f"Did you mean '{command}'?" in alone.call(command + command[-1], status=125).err
        longest = max(options_in(text), key=len)
        assert f"Did you mean {longest}?" in alone.call(command, f"{longest}x", status=125).err


def test_the_manual_describes_every_subcommand_and_option(prefix, helps):
    show = ["man", "--warnings", "--local-file", prefix / "share/man/man1/rollcall.1"]
    environment = {"PATH": os.environ["PATH"], "MANWIDTH": "120", "LC_ALL": "C.UTF-8"}
    page = subprocess.run(show, env=environment, capture_output=True, text=True, check=True)
    assert page.stderr == "" and not re.search(r"`|\]\(|\| ---|@\w+@|@include", page.stdout)
    assert re.search(r"(?m)^ +124 +--timeout", page.stdout)
    commands, options = re.split("(?m)^(?:COMMANDS|OPTIONS|EXIT STATUS)$", page.stdout)[1:3]
    for command, text in helps.items():
        assert re.search(rf"(?m)^ {{7}}{command}\b", commands), command
        for name in options_in(text):
            assert re.search(rf"(?m)^ {{7}}(-.*, )?{name}(?![-\w])", options), name


def test_the_pages_and_examples_are_installed_and_no_link_is_dead(prefix):
    folder = prefix / "share/doc/rollcall"
    assert {"ping.c", "monitor.c"} <= set(os.listdir(folder / "examples"))
    assert sorted(os.listdir(folder / "docs")) == sorted(os.listdir(CHECKOUT / "docs"))
    for page in folder.glob("**/*.md"):
        source = CHECKOUT / page.relative_to(folder)
        for target in re.findall(r"]\(([^#:)]+)[#)]", page.read_text()):
            assert (source.parent / target).exists(), f"{page.name} links to {target}"


def test_tab_offers_every_subcommand_and_option(complete, helps):
    assert complete("rollcall ") == sorted([*helps, "--help", "--version"])
    for command, text in helps.items():
        assert complete(f"rollcall {command} -") == sorted(options_in(text))


@pytest.mark.parametrize(
    "line, offered",
    [
        ("rollcall help che", "check"),
        ("rollcall run --launcher ", "local slurm ssh"),
        ("rollcall run --launcher=sl", "--launcher=slurm"),
        ("rollcall check --routing ", "binomial direct linear radix"),
        ("rollcall run --map-by n", "node numa"),
        ("rollcall run --stdin ", "all none"),
        ("rollcall run -n ", ""),
        ("rollcall run -H node", "node1 node2"),
        ("rollcall run -x ROLLCALL_P", "ROLLCALL_PORTS"),
        ("rollcall run --hostfile my", "my-folder my-hosts"),
        ("rollcall run --wdir my", "my-folder"),
        ("rollcall run -n 2 --tag-output whoam", "whoami"),
        ("rollcall run -n 2 cat my-h", "my-hosts"),
        ("rollcall run cat --hostf", "--hostf"),
        ("rollcall run cat : --hostf", "--hostfile"),
        ("rollcall run --preload-files my-h", "my-hosts"),
        ("rollcall signal --rank 3 US", "USR1 USR2"),
        ("rollcall signal USR1 US", "US"),
        ("rollcall nonsense --hostf", "--hostf"),
    ],
)
def test_tab_knows_what_belongs_at_the_cursor(alone, complete, line, offered):
    alone.write("my-hosts", "10.0.0.1 node1\n10.0.0.2 node2\n")
    alone.write("my-folder/file", "")
    alone.environment |= {"HOSTFILE": "my-hosts", "ROLLCALL_PORTS": "50000-50100"}
    assert complete(line) == offered.split()
