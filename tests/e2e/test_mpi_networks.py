"""The MPI library's own TCP, on networks where it would hang by itself."""
import signal

import pytest

HOSTS = ("-H", "head,node1,node2")
PORTS = "50000-50100"
# The test hosts share a kernel, so UCX would take them for one machine.
OVER_TCP = {"UCX_TLS": "tcp,self"}


def assert_all_pairs_talk(site, cases, *options):
    """It stops short of MPI_Finalize, in which MPICH 4.0 over TCP can hang under any launcher."""
    job = site.start("run", *HOSTS, *options, cases, "hold", 3, "never", env=OVER_TCP)
    job.wait_for_out(r"ready \d of 3", count=3)
    job.signal(signal.SIGTERM)
    job.wait(status=143)


def settings(site, *options, **more):
    """The MPI libraries' network settings as the rank on node1 sees them."""
    lines = site.run("-H", "node1,node2", "-n", 1, *options, "env", **more).lines
    words = ("OMPI_MCA_btl_tcp", "UCX_NET", "UCX_TCP")
    return dict(line.split("=", 1) for line in lines if line.startswith(words))


def test_addresses_that_lead_nowhere_are_avoided(cluster, cases):
    site = cluster(2)
    site.fault("decoys")
    assert_all_pairs_talk(site, cases)


def test_the_range_of_ports_gets_mpi_through_a_firewall(cluster, cases):
    site = cluster(2)
    for host in site.nodes:
        site.fault("drop", host)
        site.fault("open", host, PORTS)
    assert_all_pairs_talk(site, cases, "--ports", PORTS)


def test_a_plain_network_needs_no_setting(cluster):
    assert settings(cluster(2)) == {}


@pytest.mark.parametrize("option", [("--if-include", "10.77.0.0/16"), ("--if-exclude", "eth1")])
def test_the_choice_of_interfaces_is_passed_on(cluster, option):
    site = cluster(2)
    for number, host in enumerate(site.nodes, 1):
        site.sh(
            host,
            "ip link add eth1 type veth peer name far; ip link set far up; ip link set eth1 up;"
            f"ip address add 10.55.0.{number}/24 dev eth1",
        )
    assert settings(site, *option) == {
        "OMPI_MCA_btl_tcp_if_include": "eth0",
        "UCX_NET_DEVICES": "eth0",
    }


def test_the_users_variables_are_left_alone(cluster):
    site = cluster(2)
    site.fault("decoys")
    own = {
        "OMPI_MCA_btl_tcp_if_exclude": "lo",
        "OMPI_MCA_btl_tcp_port_min_v4": "4000",
        "UCX_NET_DEVICES": "all",
        "UCX_TCP_PORT_RANGE": "4000-4100",
    }
    assert settings(site, "--ports", PORTS, env=own) == own


def test_the_users_files_are_left_in_force(cluster):
    site = cluster(2)
    site.fault("decoys")
    home = {"HOME": str(site.scratch / "home")}
    site.write("home/.openmpi/mca-params.conf", "# btl_tcp_if_exclude = lo\n")
    assert len(settings(site, env=home)) == 2
    site.write("home/.openmpi/mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n")
    site.write("home/ucx.conf", "UCX_NET_DEVICES=eth0\n")
    assert settings(site, env=home) == {}
