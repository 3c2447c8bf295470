"""The installed library, through the examples."""
import re
import shlex
import signal
import subprocess

import pytest

from cluster import CHECKOUT


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="session")
def build(prefix, programs, sanitized):
    """Compiles as the guide says, and returns the program."""
    query = ["pkg-config", "--cflags", "--libs", f"--define-variable=prefix={prefix}"]
    flags = shlex.split(output_of(*query, prefix / "lib/pkgconfig/rollcall.pc"))
    flags += [f"-Wl,-rpath,{prefix}/lib", "-Wall", "-Wextra", "-Werror"]
    if sanitized:
        flags += ["-fsanitize=address,undefined", "-static-libasan", "-static-libubsan"]

    def compile_one(source, compiler="cc"):
        output_of(compiler, source, "-o", programs / source.stem, *flags)
        return programs / source.stem

    return compile_one


@pytest.fixture(scope="session")
def ping(build):
    return build(CHECKOUT / "examples/ping.c")


@pytest.fixture(scope="session")
def monitor(build):
    return build(CHECKOUT / "examples/monitor.c")


def test_the_library_has_a_version_and_exports_just_what_the_header_declares(prefix):
    library = prefix / "lib/librollcall.so"
    assert "[librollcall.so.0]" in output_of("readelf", "--dynamic", library)
    exported = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    header = output_of("cc", "-E", "-P", prefix / "include/rollcall.h")
    declared = re.findall(r"\b(rc_\w+)\(", re.sub(r"(?m)^typedef .*", "", header))
    assert set(exported.split()) == set(declared)


def test_the_header_works_from_cxx(build, alone):
    source = alone.write(
        "version.cc",
        "#include <rollcall.h>\n#include <iostream>\nint main() { std::cout << rc_version(); }\n",
    )
    version = alone.command(build(source, "c++")).wait().out
    assert version in alone.call("--version").out.split()


def test_ping_hears_every_host_of_two_levels(cluster, ping):
    site = cluster(40)
    job = site.command(ping, "node[1-40]").wait()
    assert (job.lines, job.err) == (sorted(f"{node} answers" for node in site.nodes), "")


def test_ping_fails_when_a_host_does(cluster, ping):
    site = cluster(2, sshd=True)
    site.fault("reject", "node2")
    assert "did not report back" in site.command(ping, "node1,node2").wait(status=1).err


def test_monitor_takes_as_many_samples_as_asked(cluster, monitor):
    job = cluster(3, sshd=True).command(monitor, "node[1-3]", 2).wait()
    assert re.fullmatch(r"(3 hosts, mean load [\d.]+, highest [\d.]+ on node\d\n){2}", job.out)


def test_monitor_carries_on_without_a_failed_host_and_a_dead_inner_one(cluster, monitor):
    site = cluster(40)
    site.set_login("node5", "exit 0")
    job = site.command(monitor, "node[1-40]")
    job.wait_for_out("^node5 is down: daemon-exited\n39 hosts")
    (daemon,) = (each for each in site.processes("node1") if each.name == "monitor")
    daemon.signal(signal.SIGKILL)
    job.wait_for_out("^node1 is down: daemon-exited\n(.*\n)*38 hosts")
    assert job.out.count("is down") == 2
    job.signal(signal.SIGTERM)
    job.wait(status=-signal.SIGTERM)
