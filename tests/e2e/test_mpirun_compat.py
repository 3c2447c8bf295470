"""Command lines that were written for Open MPI's mpirun or for Hydra."""
import json
import re
import shlex

import pytest
from cluster import CHECKOUT

WHERE = "sh -c 'echo $ROLLCALL_RANK $(hostname)'"


def mpirun(site, line, name="mpirun", status=0, **options):
    link = site.prefix / "libexec/rollcall" / name
    return site.command(link, *shlex.split(line), **options).wait(status)


def hosts_by_rank(job):
    return " ".join(line.split()[1].removeprefix("node") for line in job.lines)


def test_the_links_are_in_a_directory_of_their_own(alone):
    assert [file.name for file in (alone.prefix / "bin").iterdir()] == ["rollcall"]
    for name in ("mpirun", "mpiexec"):
        assert mpirun(alone, "-n 1 echo hello", name).out == "hello\n"
        assert mpirun(alone, "--help", name).out.startswith(f"Usage: {name} [OPTIONS]")


def test_the_version_is_recognised_and_true(alone):
    text = mpirun(alone, "--version").out
    assert re.match(r"mpirun \(Rollcall\) \d+\.\d+\.\d+\n", text)
    assert "Open MPI" in text and "HYDRA" in text and "is neither" in text


@pytest.mark.parametrize(
    "options, expected",
    [
        ("-np 3 -hostfile hosts", "1 1 2"),
        ("--np 3 --machinefile hosts --bynode", "1 2 1"),
        ("-c 2 -host node2 -host node1 -q", "2 1"),
        ("-npernode 1 --hostfile=hosts", "1 2"),
        ("--pernode -H node2:2,node1:2", "2 1"),
        ("-np 5 -hostfile hosts -map-by node:OVERSUBSCRIBE", "1 2 1 2 1"),
        ("-np 5 -hostfile hosts -mca rmaps_base_oversubscribe 1", "1 1 1 2 2"),
        ("-np 2 -nolocal -H head,node2", "2 2"),
        ("-n 1 --default-hostfile hosts", "1"),
        ("-f hosts -n 4", "1 1 2 2"),
        ("-f hosts -ppn 1 -n 4 -envall", "1 2 1 2"),
        ("-hosts node1,node2 -n 3 -launcher ssh -iface eth0", "1 2 1"),
        ("-hosts node1,node2 -ppn 2 -n 5", "1 1 2 2 1"),
    ],
)
def test_ranks_land_where_they_would(cluster, options, expected):
    site = cluster(2)
    site.write("hosts", "node1 slots=2\nnode2 slots=2\n")
    assert hosts_by_rank(mpirun(site, f"{options} {WHERE}")) == expected


def test_horovods_command_line(cluster):
    site = cluster(2, sshd=True)
    line = """--allow-run-as-root --tag-output -np 2 -H node1:1,node2:1 -bind-to none -map-by slot
        -mca pml ob1 -mca btl ^openib -mca plm_rsh_args '-p 22' -mca btl_tcp_if_include eth0
        -mca plm_rsh_no_tree_spawn true -mca plm_rsh_num_concurrent 2 -x NCCL_SOCKET_IFNAME=eth0
        -x PATH sh -c 'echo $(hostname) $OMPI_MCA_btl $NCCL_SOCKET_IFNAME'"""
    found = re.findall(r"(?m)^\S.*(node\d) \^openib eth0$", mpirun(site, line).out)
    assert sorted(found) == ["node1", "node2"]


def test_the_last_mca_wins(alone):
    line = "-n 1 --mca btl a -gmca btl 'b c' --pmixmca gds hash printenv OMPI_MCA_btl PMIX_MCA_gds"
    assert mpirun(alone, line, env={"OMPI_MCA_btl": "z"}).out == "b c\nhash\n"


@pytest.mark.parametrize(
    "given, name, value",
    [
        ("OMPI_MCA_plm_rsh_agent=ssh -4 : rsh", "ssh", "ssh -4"),
        ("PRTE_MCA_plm_ssh_args=-p 2", "ssh-args", "-p 2"),
        ("OMPI_MCA_orte_default_hostfile=/h", "hostfile", "/h"),
        ("OMPI_MCA_oob_tcp_if_include=eth0", "if-include", "eth0"),
        ("OMPI_MCA_oob_tcp_if_exclude=ib0", "if-exclude", "ib0,lo"),
        ("OMPI_MCA_oob_tcp_dynamic_ipv4_ports=5000-5100", "ports", "5000-5100"),
        ("OMPI_MCA_routed=direct", "routing", "direct"),
        ("OMPI_MCA_routed_radix=4", "routing", "radix:4"),
        ("OMPI_MCA_plm=rsh", "launcher", "ssh"),
        ("HYDRA_HOST_FILE=/h", "hostfile", "/h"),
        ("HYDRA_LAUNCHER=fork", "launcher", "local"),
        ("HYDRA_LAUNCH_EXTRA_ARGS=-p 2", "ssh-args", "-p 2"),
        ("HYDRA_IFACE=eth0", "if-include", "eth0"),
        ("MPIEXEC_PORT_RANGE=5000:5100", "ports", "5000-5100"),
        ("MPIEXEC_TIMEOUT=9", "timeout", "9"),
    ],
)
def test_the_launchers_variables_become_settings(alone, given, name, value):
    variable, text = given.split("=", 1)
    found = json.loads(alone.call("info", "--json", env={variable: text}).out)["settings"][name]
    assert (found["value"], found["from"]) == (value, variable)


def test_the_environment_of_kubernetes_mpi_operator(cluster):
    site = cluster(2)
    login = site.write("login", '#!/bin/sh\necho "$1 $2" >> "$0.log"; exec ssh "$@"\n', 0o755)
    env = {
        "OMPI_MCA_orte_default_hostfile": str(site.write("hosts", "node1 slots=1\nnode2 slots=1")),
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
    }
    assert hosts_by_rank(mpirun(site, f"--mca plm_rsh_agent {login} {WHERE}", env=env)) == "1 2"
    assert (site.scratch / "login.log").read_text() == 2 * "-o ConnectionAttempts=10\n"


def test_programs_between_colons_have_their_own_variables_and_directories(alone):
    show = "sh -c 'echo $ROLLCALL_RANK/$ROLLCALL_SIZE $X $E $G $(pwd -P)'"
    line = f"-x X=1 -env E e -genv G g -wdir /usr -n 1 {show} : -n 1 {show} : -x X=2 -env G=h -n 1 {show}"
    here = alone.scratch
    assert mpirun(alone, line).lines == ["0/3 1 e g /usr", f"1/3 1 g {here}", f"2/3 2 h {here}"]


def test_exporting_what_is_unset_leaves_it_unset(alone):
    line = "-x UNSET -mca mca_base_env_list 'B=x;C' -n 1 sh -c 'echo $B $C ${UNSET-unset}'"
    assert mpirun(alone, line, env={"B": "b", "C": "c"}).out == "x c unset\n"


def test_only_listed_variables_reach_other_hosts(cluster):
    site = cluster(1)
    env = {"A1": "1", "A2": "2", "B": "b", "C": "c"}
    show = "-H node1 /bin/sh -c 'echo $A1 $A2 $B $C'"
    assert mpirun(site, f"-genvlist A1,C {show}", env=env).out == "1 c\n"
    assert mpirun(site, f"-genvnone -x 'A*' {show}", env=env).out == "1 2\n"


@pytest.mark.parametrize("option", ["--app", "-configfile"])
def test_an_app_file_has_a_program_a_line(cluster, option):
    site = cluster(2)
    site.write(
        "apps",
        "# two programs\r\n"
        "-np 1 -H node2 -x A=own sh -c 'echo $(hostname) $A $B \"#\"'  # first\r\n\r\n"
        '-np 2 sh -c "echo $(hostname) $A $B"\r\n',
    )
    job = mpirun(site, f"-x B=all -H node1 {option} apps")
    assert job.lines == ["node1 all", "node1 all", "node2 own all #"]


@pytest.mark.parametrize(
    "content, words",
    [
        ("-n 1 true\n-n x true\n", "apps:2: -n: 'x' is not a number"),
        ("echo 'open\n", "apps:1: a ' is not closed"),
        ("--app apps true\n", "apps:1: an app file cannot name another"),
        ("-n 1\n", "apps:1: there is no program"),
        ("\n", "apps names no program"),
    ],
)
def test_a_bad_app_file_is_refused(alone, content, words):
    alone.write("apps", content)
    assert words in mpirun(alone, "--app apps", status=125).err


@pytest.mark.parametrize(
    "options, words",
    [
        ("--cpu-set 0", "--cpu-set is not supported. Use --rankfile"),
        ("-membind interleave", "-membind is not supported"),
        ("--ompi-server file:x", "there is no option --ompi-server"),
        ("--mca plm_rsh_pass_libpath /x", "plm_rsh_pass_libpath is for Open MPI's own launcher"),
        ("--mca orte_launch_agent /x", "orte_launch_agent is for Open MPI's own launcher"),
        ("--mca routed debruijn", 'routing cannot be "debruijn"'),
        ("--display topo", "'topo' is not supported"),
        ("--output xml", "'xml' is not supported"),
        ("-launcher rsh", 'launcher cannot be "rsh"'),
    ],
)
def test_what_is_not_supported_is_refused_by_name(alone, options, words):
    job = mpirun(alone, f"{options} echo ran", status=125)
    assert words in job.err and job.out == ""


def test_the_manual_lists_every_spelling():
    manual = (CHECKOUT / "docs/from-mpirun.md").read_text()
    source = "".join(
        (CHECKOUT / "cli/options" / name).read_text() for name in ("mpirun.c", "mca.c")
    )
    names = re.findall(r'(?m)^ +\{"([-\w]+)",', source)
    assert len(names) > 80
    assert [name for name in names if not re.search(rf"`-*{name}[ `]", manual)] == []


def test_open_mpis_own_prefix_goes_to_the_ranks_paths(cluster):
    site = cluster(1)
    prefix = site.write("ompi/bin/ompi_info", "#!/bin/sh\necho $LD_LIBRARY_PATH", 0o755).parents[1]
    site.write("ompi/bin/ssh", "#!/bin/sh\nexit 255", 0o755)  # which the launcher must not find
    assert mpirun(site, f"--prefix {prefix} -H node1 ompi_info").out == f"{prefix}/lib\n"


def test_open_mpis_exclude_list_may_match_nothing(cluster):
    env = {"OMPI_MCA_oob_tcp_if_exclude": "docker0"}
    assert mpirun(cluster(1), "--noprefix -H node1 hostname", env=env).out == "node1\n"
