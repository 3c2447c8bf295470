"""Installs the build in a scratch prefix, and gives each test a cluster of its own."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from cluster import CHECKOUT
from harness import Site

NEEDS_ROOT = "the end-to-end tests build a cluster of Linux namespaces, which needs root"
failed = pytest.StashKey[bool]()


def pytest_configure(config):
    if hasattr(config, "workerinput") or config.option.collectonly or config.option.help:
        return  # parallel workers inherit the prefix
    build = Path(os.environ.setdefault("TEST_BUILD", str(CHECKOUT / "build"))).resolve()
    stage = Path(tempfile.mkdtemp(prefix="installed-"))
    stage.chmod(0o755)
    config.add_cleanup(lambda: shutil.rmtree(stage))
    install = ["make", "-s", "-j2", "-C", build, "install", f"DESTDIR={stage}"]
    made = subprocess.run(install, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if made.returncode:
        raise pytest.UsageError(f"cannot install {build} (TEST_BUILD chooses it):\n{made.stdout}")
    command = next(stage.glob("**/bin/rollcall"), stage / "bin/rollcall")
    os.environ["TEST_PREFIX"] = str(command.parent.parent)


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
def prefix():
    return Path(os.environ["TEST_PREFIX"])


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
def cluster(request, prefix, programs, tmp_path):
    """cluster(nodes, sshd=False, slurm=False) makes a Site, which must be left clean."""
    if os.geteuid() != 0:
        pytest.skip(NEEDS_ROOT)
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
