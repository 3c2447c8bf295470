"""A host that has run out of descriptors, and so cannot even dial."""
import itertools
import re

import pytest

from process import wait_until


@pytest.mark.parametrize("host", ["head", "node1"])
def test_a_host_out_of_descriptors_is_named_and_no_firewall_is(cluster, host):
    site = cluster(1)
    site.fault("drop", "node1")  # so that both keep dialling until the limit is set
    job = site.start("run", *site.all, "--connect-timeout", 6, "true")

    def dialling():
        return re.search(r"pid=(\d+),fd=(\d+)", site.sh(host, "ss -tpn state syn-sent"))

    pid, dial = wait_until(dialling, "a dial").groups()
    used = set(site.sh(host, f"ls /proc/{pid}/fd").split()) - {dial}
    limit = next(fd for fd in itertools.count() if str(fd) not in used)
    site.sh(host, f"prlimit --pid {pid} --nofile={limit}:")

    job.wait(status=125)
    assert re.findall(r"(?m)^rollcall: (\S+) - ", job.err) == [host]
    assert re.search(rf"{host} +-> .* Too many open files", job.err)
    assert "ulimit -n" in job.err and "firewall" not in job.err
