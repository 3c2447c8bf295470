"""Each way to install ends in a job on the cluster. Builds are slow, so each serves many claims."""
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from cluster import CHECKOUT, STATE
from mpi import only

pytestmark = pytest.mark.install

BUILD_DEADLINE = 1800  # seconds
MAKE = f"make -j{len(os.sched_getaffinity(0))}"
ALICE = ("setpriv", "--reuid=4321", "--regid=4321", "--clear-groups")
needs_git = pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is not a clone")


@pytest.fixture(scope="session")
def tarball(build_folder, programs):
    make = f"rm -f rollcall-*.tar.gz; make -s dist; mv rollcall-*.tar.gz {programs}"
    subprocess.run(["flock", ".", "sh", "-ec", make], cwd=build_folder, check=True)
    (file,) = programs.glob("rollcall-*.tar.gz")
    return file


@pytest.fixture
def site(cluster, tmp_path):
    """Two nodes with real sshd, and a user, alice, who can log in to them."""
    home = tmp_path / "alice"
    site = cluster(2, sshd=True, environment={"HOME": str(home), "USER": "alice"})
    site.home = home
    site.sh(
        "head",
        f"""echo 'alice:*:4321:4321::{home}:/bin/sh' >>/etc/passwd
        mkdir -p {home}/.ssh; cd {home}/.ssh
        ssh-keygen -q -t ed25519 -N '' -f key; cat key.pub >>{STATE}/sshd/user_key.pub
        echo "IdentityFile $PWD/key" >config; chown -R 4321:4321 {home}""",
    )
    site.directory = home
    return site


def as_alice(site, script):
    return site.command(*ALICE, "sh", "-ec", script).wait(timeout=BUILD_DEADLINE)


def dpkg(site, host, arguments):
    """Runs dpkg on one host, whose system folders get a layer that ends with the cluster."""
    site.sh(
        host,
        f"""cd {STATE}
        for top in usr var etc; do
            layer=$PWD/layers/{host}/$top; mkdir -p $layer/upper $layer/work
            mount -t overlay -o lowerdir=/$top,upperdir=$layer/upper,workdir=$layer/work none /$top
        done
        for file in etc/*; do mount --bind $file /$file; done
        mount --bind sshd/ssh_config /etc/ssh/ssh_config
        dpkg --no-triggers {arguments}""",
    )


def assert_runs_a_job(site, command):
    """As alice, and on daemons that are this very file."""
    site.rollcall = command
    job = site.hold(*site.all, first="echo $(whoami) on $(hostname)", under=ALICE)
    assert [site.daemon(node).argv[0] for node in site.nodes] == [str(command)] * 2
    site.release()
    assert {"alice on node1", "alice on node2"} < set(job.wait().lines) and job.err == ""


def assert_hosts_mpi(site, mpirun, cases):
    job = as_alice(site, f"{mpirun} -H node1,node2 {cases} hello 2")
    assert job.lines == [f"rank {rank} of 2 on node{rank + 1} with 1, app 0" for rank in (0, 1)]


def info(site):
    return json.loads(site.call("info", "--json").out)


@needs_git
def test_the_tarball_holds_all_that_git_tracks(tarball):
    tracked = subprocess.check_output(["git", "-C", CHECKOUT, "ls-files"], text=True).splitlines()
    with tarfile.open(tarball) as archive:
        shipped = {each.name.partition("/")[2] for each in archive if each.isfile()}
    missing = [name for name in tracked if name not in shipped]
    assert tracked and not missing, f"list these in a files.am: {' '.join(missing)}"
    assert [name for name in shipped if re.search(r"\.(l?o|pyc)$", name)] == []


def test_distcheck_passes_with_clang_and_no_warning(site, tarball):
    job = as_alice(
        site,
        f"""tar xf {tarball}; cd rollcall-*; ./configure
        {MAKE} distcheck DISTCHECK_CONFIGURE_FLAGS='CC=clang --enable-werror --with-pmix --with-rdma'
        """,
    )
    assert "checking for gcc... clang" in job.out and "ready for distribution" in job.out
    assert "# FAIL:  0" in job.out and "basename conflicts" not in job.out


@only("openmpi")
def test_a_user_installs_a_static_command_from_the_tarball_at_home(site, tarball, cases):
    job = as_alice(
        site,
        f"""tar xf {tarball}; cd rollcall-*
        ./configure CC=gcc --prefix=$HOME/.local --enable-werror --enable-static-command
        {MAKE} install; cd; rm -r rollcall-*""",
    )
    assert "warning" not in job.err.lower()
    prefix = site.home / ".local"
    assert_runs_a_job(site, prefix / "bin/rollcall")
    assert_hosts_mpi(site, prefix / "libexec/rollcall/mpirun", cases)
    needed = site.sh("head", f"readelf --dynamic {site.rollcall}")
    assert "libc.so" in needed and not re.search("ssl|crypto|event|jansson", needed)


@needs_git
@only("openmpi")
def test_a_clone_builds_without_rdma_core_and_libpmix(site, cases):
    clone = site.home / "clone"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT.as_uri(), clone], check=True)
    site.sh("head", f"chown -R 4321:4321 {clone}")
    dpkg(site, "head", "--remove --force-depends libpmix-dev libibverbs-dev librdmacm-dev")
    # As after scripts/try, the prefix is chosen when all has been built for another.
    as_alice(
        site,
        f"""cd clone; autoreconf -i; mkdir build; cd build
        ../configure --enable-werror; {MAKE}
        ../configure --enable-werror --prefix=$HOME/opt; {MAKE} install""",
    )
    assert as_alice(site, "git -C clone status --porcelain; rm -rf clone").out == ""
    assert_runs_a_job(site, site.home / "opt/bin/rollcall")

    site.write("alice/opt/etc/rollcall.conf", "fanout = 7\n")
    found = info(site)
    assert found["settings"]["fanout"]["value"] == "7"
    assert not found["features"]["pmix"] and not found["features"]["rdma"]
    job = site.run(*site.all, "--transport", "rdma", "true", status=125)
    assert "built without rdma-core" in job.err
    assert "built without libpmix" in site.run("-n", 2, cases, "hello", 2, status=125).err


@only("openmpi")
def test_the_debian_packages_serve_jobs_and_tools(site, tarball, cases):
    as_alice(
        site,
        f"""tar xf {tarball}; cd rollcall-*
        DEB_BUILD_OPTIONS='nocheck noautodbgsym' dpkg-buildpackage --no-sign
        cd; rm -r rollcall-*/; TMPDIR=$HOME lintian --fail-on error,warning *.changes""",
    )
    (version,) = site.call("--version").out.split()[1:]
    their_mpirun = site.sh("head", "readlink -e /usr/bin/mpirun")
    dpkg(site, "head", f"--install {site.home}/*rollcall*_{version}_*.deb")
    dpkg(site, "node1", f"--install {site.home}/rollcall_{version}_*.deb")
    dpkg(site, "node2", f"--install {site.home}/*rollcall*_{version}_*.deb")
    assert site.sh("head", "readlink -e /usr/bin/mpirun") == their_mpirun

    assert_runs_a_job(site, Path("/usr/bin/rollcall"))
    assert_hosts_mpi(site, "/usr/libexec/rollcall/mpirun", cases)
    assert all(info(site)["features"].values())
    depends = site.sh("head", "dpkg-query -W -f '${Depends}' rollcall")
    assert "libssl3" in depends and "libc6 (>= 2.34)" in depends  # as the README promises

    job = as_alice(
        site,
        """dpkg-deb --extract librollcall-dev_*.deb dev  # a slim system installs no documentation
        cc dev/usr/share/doc/rollcall/examples/ping.c -o ping $(pkg-config --cflags --libs rollcall)
        ./ping node2""",
    )
    assert job.out == "node2 answers\n"
