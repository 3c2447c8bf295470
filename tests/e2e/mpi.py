"""Fixtures that compile the programs of the MPI tests."""
import shlex
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).with_name("programs")
FAMILIES = ["mpich", "openmpi"]


def build(programs, name, source, compiler, *flags):
    program = programs / name
    if not program.exists():
        subprocess.run([compiler, "-o", program, SOURCES / source, *flags], check=True)
    return program


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def cases(programs, family):
    """mpi_cases.c, built with each MPI family. It takes a case and the world size to assert."""
    return build(programs, f"cases-{family}", "mpi_cases.c", f"mpicc.{family}")


@pytest.fixture
def pmix_client(programs):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "pmix"], text=True)
    return build(programs, "pmix-client", "pmix_client.c", "cc", *shlex.split(flags))


@pytest.fixture
def claim_root(programs):
    return build(programs, "claim-root.so", "claim_root.c", "cc", "-shared", "-fPIC")


def only(family):
    return pytest.mark.parametrize("family", [family])
