"""Installs the build in a scratch prefix, and gives each test a cluster of its own."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from cluster import CHECKOUT
from harness import Site
from live import ON, process_of, status

NEEDS_ROOT = "the end-to-end tests build a cluster of Linux namespaces, which needs root"
failed = pytest.StashKey[bool]()


def pytest_configure(config):
    config.pluginmanager.import_plugin("mpi")  # pytest_plugins works only at the top of a project


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    if report.failed:
        item.stash[failed] = True
        for site in getattr(item, "sites", ()):
            report.sections += [("command", job.describe()) for job in site.jobs[-3:]]


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """Under nohup or in the background some are ignored, and commands would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def build_folder():
    build = Path(os.environ.get("TEST_BUILD", CHECKOUT / "build")).resolve()
    if not (build / "Makefile").exists():
        pytest.fail(f"there is no build in {build}: run scripts/try, or set TEST_BUILD", False)
    return build


@pytest.fixture(scope="session")
def prefix(build_folder, tmp_path_factory):
    stage = tmp_path_factory.mktemp("installed")
    install = ["make", "-s", "-j2", "-C", build_folder, "install", f"DESTDIR={stage}"]
    subprocess.run(["flock", build_folder, *install], check=True)  # parallel workers take turns
    (command,) = stage.glob("**/bin/rollcall")
    return command.parent.parent


@pytest.fixture(scope="session")
def sanitized(prefix):
    """Whether this is the build with sanitizers, whose memory use says nothing."""
    return b"__asan_init" in (prefix / "bin/rollcall").read_bytes()


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder for what tests compile once. Every host sees it."""
    folder = tmp_path_factory.mktemp("programs")
    folder.chmod(0o755)
    return folder


@pytest.fixture
def cluster(request, programs, tmp_path):
    """cluster(nodes, sshd=False, slurm=False) makes a Site, which must be left clean."""
    if os.geteuid() != 0:
        pytest.skip(NEEDS_ROOT)
    prefix = request.getfixturevalue("prefix")
    tmp_path.chmod(0o755)
    sites = request.node.sites = []

    def make(nodes, share=(), **options):
        sites.append(
            Site(nodes, prefix=prefix, scratch=tmp_path, share=[programs, *share], **options)
        )
        return sites[-1]

    yield make
    try:
        for site in sites:
            if not request.node.stash.get(failed, False):
                site.assert_clean()
            site.assert_no_sanitizer_report()
    finally:
        for site in sites:
            site.close()


@pytest.fixture
def alone(cluster):
    """A Site that is only a head."""
    return cluster(0)


@pytest.fixture
def kept(cluster):
    """kept(nodes, options of `up`) is a Site with the overlay "work", until the test ends."""
    sites = []

    def make(nodes, *options, sanitizer=""):
        site = cluster(nodes)
        site.environment["ASAN_OPTIONS"] += sanitizer
        site.call("up", "--name", "work", *(options or site.all))
        site.root = process_of(site, status(site)["pid"])
        sites.append(site)
        return site

    yield make
    for site in sites:
        if site.root.alive():
            site.call("down", *ON)
