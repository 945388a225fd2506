"""What we ask of each queue, and what we make of its answers, with stand-ins for its commands."""

import asyncio
import os
import re
import shlex
import socket
import sys
from types import SimpleNamespace

import dask
import pytest
import xarray as xr
from dask.utils import parse_bytes

from live import LiveRun
from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.sweep.cluster import queue
from saddlesweep.sweep.cluster.queue import JobPool
from saddlesweep.sweep.cluster.site import QUEUES, parse_site
from saddlesweep.sweep.storage.run_folder import RunFolder

pytestmark = pytest.mark.filterwarnings("ignore:OAR Job memory")
NAME = "saddlesweep-abc"
BANNER = "Welcome to the Cluster3 Supercomputer\n2 jobs are waiting\n12.5 TB free\n"


class Stage:
    """A folder of stand-in commands, each of which logs its call and the queue's variables."""

    def __init__(self, folder):
        self.folder, self.private = folder, folder / "a b; c" / ".private"
        self.private.mkdir(parents=True)
        (folder / "bin").mkdir()
        for name in ("scancel", "squeue", "qdel", "bkill", "canceljob", "oardel", "condor_rm"):
            self.command(name)

    def command(self, name, body=""):
        path, log = self.folder / "bin" / name, self.folder / f"{name}.calls"
        variables = "$(env | grep -E '^S(BATCH|QUEUE|CANCEL)_')"
        # Unquoted, so that it is one line: oarsub's last argument is a whole script.
        path.write_text(f"#!/bin/sh\necho $* {variables} >> {log}\n{body}\n")
        path.chmod(0o755)

    def answers(self, name, text):
        self.command(name, f"printf %s {shlex.quote(text)}")

    def calls(self, name):
        log = self.folder / f"{name}.calls"
        return [line.strip() for line in log.read_text().splitlines()] if log.exists() else []

    def site_wide(self, text):
        (self.folder / "dask" / "jobqueue.yaml").write_text(text)
        dask.config.refresh()

    def pool(self, settings, pool="cpu", tasks=1):
        task = SimpleNamespace(resource_restrictions={pool: 1})
        self.scheduler = SimpleNamespace(
            address="tls://127.0.0.1:1",
            contact_address=None,
            workers={},
            unrunnable=[task] * tasks,
            queued=[],
        )
        return JobPool(parse_site(settings), pool, self.scheduler, self.private, NAME)

    def script(self, settings, pool="cpu"):
        return self.pool(settings, pool).job(f"{pool}0").job_script()


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(queue, "_SQUEUE_SECONDS", 0)
    (tmp_path / "dask").mkdir()
    paths = list(dask.config.paths)
    dask.config.paths[:] = [str(tmp_path / "dask")]
    yield Stage(tmp_path)
    dask.config.paths[:] = paths
    dask.config.refresh()


def live(pool, rounds=1, close=True):
    async def follow():
        try:
            for _ in range(rounds):
                await pool.adapt()
        finally:
            if close:
                await pool.close()

    asyncio.run(follow())


@pytest.mark.parametrize(
    ("kind", "submit", "answer", "cancel", "cancelled"),
    [
        ("pbs", "qsub", "741.pbs01.example\n", "qdel", "741.pbs01.example"),
        ("pbs", "qsub", "741\n", "qdel", "741"),
        ("moab", "msub", "\nMoab.741\n", "canceljob", "Moab.741"),
        ("sge", "qsub", 'Your job 741 ("x9") has been submitted\n', "qdel", "741"),
        ("lsf", "bsub", "Job <741> is submitted to default queue <q8>.\n", "bkill", "741"),
        ("oar", "oarsub", "[ADMISSION RULE] 5\nOAR_JOB_ID=741\n", "oardel", "741"),
        ("htcondor", "condor_submit", "1 job(s) submitted to cluster 741.\n", "condor_rm", "741.0"),
    ],
)
def test_a_banner_is_not_taken_for_a_jobs_id(stage, kind, submit, answer, cancel, cancelled):
    stage.answers(submit, BANNER + answer + "You have 9 credits left\n")
    live(stage.pool(kind))
    assert stage.calls(cancel) == [cancelled]


@pytest.mark.parametrize(
    ("answer", "cluster"),
    [
        ("Submitted batch job 741\n2027\n", ""),
        ("741\n", ""),
        ("Submitted batch job 741 on cluster far\n", " --clusters=far"),
        ("741;far\n", " --clusters=far"),
    ],
)
def test_a_slurm_job_is_followed_and_cancelled_where_it_is(stage, answer, cluster):
    stage.answers("sbatch", BANNER + answer)
    stage.answers("squeue", "CLUSTER: far\n3\n741\n")
    live(stage.pool("slurm"), rounds=5)
    assert len(stage.calls("sbatch")) == 1
    assert stage.calls("squeue")[0].endswith(f"--all --user={os.getuid()} --format=%i{cluster}")
    by_id, *by_name = stage.calls("scancel")
    assert by_id == f"--quiet --name={NAME}{cluster} 741"
    assert {*by_name} == {f"--quiet --name={NAME}", f"--quiet --name={NAME}{cluster}"}


@pytest.mark.parametrize("answer", [BANNER, "3\n741\n", ""])
@pytest.mark.parametrize(
    ("kind", "submit", "cancel"),
    [
        ("slurm", "sbatch", "scancel"),
        ("pbs", "qsub", "qdel"),
        ("htcondor", "condor_submit", "condor_rm"),
    ],
)
def test_an_unclear_answer_stops_the_run_and_no_id_is_cancelled(
    stage, kind, submit, cancel, answer
):
    stage.answers(submit, answer)
    with pytest.raises(SaddlesweepError, match="cannot tell a job's id"):
        live(stage.pool(kind, tasks=9))
    assert len(stage.calls(submit)) == 1
    assert {*stage.calls(cancel)} <= {f"--quiet --name={NAME}"}


def test_the_users_variables_hide_no_job_and_override_no_setting(stage, monkeypatch):
    for name in ("SQUEUE_PARTITION", "SQUEUE_STATES", "SCANCEL_STATE", "SBATCH_PARTITION"):
        monkeypatch.setenv(name, "x")
    monkeypatch.setenv("SBATCH_ACCOUNT", "mine")
    stage.answers("sbatch", "Submitted batch job 741\n")
    stage.answers("squeue", "741\n")
    live(stage.pool({"kind": "slurm", "partition": "long"}), rounds=2)
    assert re.findall(r"SBATCH_\S+", stage.calls("sbatch")[0]) == ["SBATCH_ACCOUNT=mine"]
    assert "SQUEUE_" not in stage.calls("squeue")[0]
    assert "SCANCEL_" not in " ".join(stage.calls("scancel"))


@pytest.mark.parametrize("directive", ["--job-name=my_run", "-J my_run", "--job-name 'my run'"])
def test_a_name_of_the_users_never_selects_jobs_by_itself(stage, directive):
    stage.answers("sbatch", "Submitted batch job 741 on cluster far\n")
    live(stage.pool({"kind": "slurm", "job_extra_directives": directive}), close=False)
    assert stage.calls("sbatch")[0].startswith(f"--job-name=my_run-{NAME} ")

    killed = RunFolder(stage.folder)
    killed.path.parent.mkdir()
    stage.private.parent.rename(killed.path)
    killed.remove()
    assert sorted(stage.calls("scancel")) == [
        f"--quiet --name=my_run-{NAME}{cluster}" for cluster in ("", " --clusters=far")
    ]


def test_jobs_that_vanish_stop_the_run_but_a_failing_squeue_does_not(stage):
    stage.answers("sbatch", "Submitted batch job 741\n")
    stage.command("squeue", "exit 1")
    live(stage.pool("slurm"), rounds=5)
    assert len(stage.calls("sbatch")) == 1
    stage.answers("squeue", "7410\n")
    with pytest.raises(SaddlesweepError, match="3 cpu jobs in a row"):
        live(stage.pool("slurm"), rounds=5)


@pytest.mark.parametrize("stream", [1, 2])
@pytest.mark.parametrize(("kind", "submit"), [("lsf", "bsub"), ("slurm", "sbatch")])
def test_a_refusal_has_its_cause(stage, kind, submit, stream):
    stage.command(submit, f"echo 'No such queue.' >&{stream}; exit 255")
    with pytest.raises(SaddlesweepError, match=rf"^{kind} did not take a job: No such queue\.$"):
        live(stage.pool(kind))


def test_lsf_reads_the_script_from_its_input(stage):
    stage.command("bsub", "cat > script; echo 'Job <1> is submitted to queue <a>.'")
    live(stage.pool("lsf"))
    assert "#BSUB -W 01:00\n" in (stage.folder / "script").read_text()


def test_a_quota_is_told_once_and_waited_out(stage, capsys, monkeypatch):
    monkeypatch.setattr(queue, "_RESUBMIT_SECONDS", 0)
    stage.command("qsub", "[ -e one ] && echo over quota >&2 && exit 1; touch one; echo 1.pbs")
    live(stage.pool("pbs", tasks=5), rounds=3)
    assert len(stage.calls("qsub")) == 4
    assert capsys.readouterr().err.count("over quota") == 1


def test_jobs_follow_the_work_within_the_limit_on_open_files(stage, monkeypatch, capsys):
    stage.command("qsub", "echo $$.pbs")
    live(stage.pool({"kind": "pbs", "cores": 4}, tasks=9))
    assert len(stage.calls("qsub")) == 3
    monkeypatch.setattr(queue, "most_remote_workers", lambda: 8)
    live(stage.pool({"kind": "pbs", "cores": 4}, tasks=10**5))
    assert len(stage.calls("qsub")) == 3 + 2
    assert "ulimit" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("slurm", ["-A physics", "-p long", "--cpus-per-task=4", "--mem=16G", "-t 25:30:00"]),
        ("pbs", ["-A physics", "-q long", "-l select=1:ncpus=4:mem=16GB", "walltime=25:30:00"]),
        ("moab", ["-A physics", "-q long", "ncpus=4:mem=16GB"]),
        ("sge", ["-P physics", "-q long", "-pe smp 4", "-l mem_free=4096M", "-S /bin/bash"]),
        ("lsf", ['-P "physics"', "-q long", "-n 4", f"-M {16 * 2**20}", "-W 25:30"]),
        ("oar", ["--project physics", "-q long", "/nodes=1/core=4,walltime=25:30:00"]),
        ("htcondor", ["accounting_group = physics", "Cores = 4", f"Memory = {16 * 2**30}"]),
    ],
)
def test_each_queue_is_asked_for_what_the_site_says(stage, kind, lines):
    site = {"kind": kind, "cores": 4, "memory": "16G", "walltime": "1-01:30:00"}
    site |= {"account": "physics", "modules": ["py/3"]}
    script = stage.script(site if kind == "htcondor" else site | {"partition": "long"})
    assert [line for line in lines if f"{line}\n" not in script] == []
    assert "module load py/3" in script
    assert "--cpus 4" in script
    assert parse_bytes(re.search(r"--memory-limit (\S+)", script)[1]) == 4 * 2**30
    if kind != "htcondor":
        assert f"--private {shlex.quote(str(stage.private))}" in script


@pytest.mark.parametrize(
    ("settings", "asked", "share"),
    [
        ({"memory": "16GB"}, ["--mem=16G"], "8.00GiB"),
        ({"memory": "187500M"}, ["--mem=187500M"], "91.55GiB"),
        ({}, ["--mem=8G"], "4.00GiB"),
        ({"job_mem": "64G"}, ["--mem=64G"], "32.00GiB"),
        ({"job_extra_directives": "--mem-per-cpu=4G"}, ["--mem-per-cpu=4G"], "4.00GiB"),
    ],
)
def test_memory_means_what_it_means_to_slurm(stage, settings, asked, share):
    script = stage.script({"kind": "slurm", "cores": 2} | settings)
    assert re.findall(r"#SBATCH (--mem.*)", script) == asked
    assert f"--memory-limit {share}" in script


def test_our_directives_give_way_to_the_users(stage):
    own = {"job_extra_directives": "-pe shm 4", "resource_spec": "h_vmem=2G"}
    script = stage.script({"kind": "sge", "cores": 4} | own)
    assert re.findall(r"-pe .*|-l .*mem.*", script) == ["-l h_vmem=2G", "-pe shm 4"]
    names = {"parallel_environment": "omp", "memory_resource": "h_rss"}
    script = stage.script({"kind": "sge", "cores": 4} | names)
    assert re.findall(r"-pe .*|-l h_rss.*", script) == ["-l h_rss=4096M", "-pe omp 4"]
    gpu = {"job_extra_directives": ["--gpus-per-node=a100:1"]}
    assert "--gres" not in stage.script({"kind": "slurm", "gpu": gpu}, "gpu")
    assert "request_gpus = 2\n" in stage.script({"kind": "htcondor", "gpu": {"gpus": 2}}, "gpu")


SITE_WIDE = """
jobqueue:
  slurm:
    cores: 6
    walltime: '03:00:00'
    job-mem: 100G
    python: /usr/bin/python2
    interface: ib1
    job-script-prologue: [module purge]
    job-extra-directives: [--qos=fair, --exclusive]
    scheduler-options: {interface: eth3, dashboard_address: ':1'}
  other: {queue: elsewhere, env-extra: [umask 7]}
  lsf: {walltime: '02:30', memory: 2147483648}
  pbs: {walltime: soon}
"""


def test_both_pools_keep_the_lines_of_the_sites_jobqueue_yaml(stage):
    stage.site_wide(SITE_WIDE)
    site = {"kind": "slurm", "modules": ["py/3"], "job_script_prologue": "echo mine"}
    site |= {"job_cpu": 12, "job_directives_skip": "--exclusive", "gpu": {"interface": "ib2"}}
    cpu, gpu = stage.script(site), stage.script(site, "gpu")
    for script in (cpu, gpu):
        assert "module purge\nmodule load py/3\necho mine\n" in script
        assert all(word in script for word in ("--qos=fair", "-t 03:00:00"))
        assert not any(word in script for word in ("--exclusive", "python2"))
    assert all(x in cpu for x in ("task=12\n", "--mem=100G", "--cpus 6", "--interface ib1"))
    assert all(x in gpu for x in ("task=1\n", "--mem=16G", "--gres=gpu:1", "--interface ib2"))
    assert parse_site(site).scheduler_options == {"interface": "eth3", "port": 0}


def test_other_forms_in_a_jobqueue_yaml(stage):
    stage.site_wide(SITE_WIDE)
    other = stage.script({"kind": "slurm", "config_name": "other"})
    assert all(word in other for word in ("-p elsewhere", "umask 7"))
    assert not any(word in other for word in ("purge", "100G", "ib1"))
    assert all(word in stage.script("lsf") for word in ("-W 02:30\n", f"-M {2 * 2**20}\n"))
    with pytest.raises(InputError, match=r"`walltime` in Dask's jobqueue\.yaml"):
        parse_site("pbs")
    assert "walltime=00:10:00" in stage.script({"kind": "pbs", "walltime": "00:10:00"})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"host": socket.gethostname(), "port": 0}),
        ({"interface": "ib0"}, {"interface": "ib0", "port": 0}),
        ({"interface": "ib0", "scheduler_options": {"port": 7}}, {"interface": "ib0", "port": 7}),
        ({"interface": "ib0", "scheduler_options": {"host": "a"}}, {"host": "a", "port": 0}),
    ],
)
def test_where_the_scheduler_listens(stage, settings, expected):
    assert parse_site({"kind": "slurm"} | settings).scheduler_options == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "htcondor", "partition": "a"}, "HTCondor has no partitions"),
        ({"kind": "htcondor", "gpu": {"queue": "a"}}, "gpu.queue: HTCondor has no"),
        ({"kind": "htcondor", "job_extra_directives": ["a"]}, "`key: value` pairs"),
        ({"job_extra_directives": {"qos": "a"}}, "a line of text"),
        ({"parallel_environment": "smp"}, "unknown key"),
        ({"memory": "0GB"}, "a size"),
        ({"config_name": "absent"}, "no `jobqueue.absent`"),
        ({"scheduler_options": {"host": "a", "interface": "b"}}, "either `host` or `interface`"),
        ({"scheduler_options": {"prot": 1}}, "Did you mean 'port'"),
        ({"scheduler_options": {"contact_address": "a:1"}}, "tls://"),
    ],
)
def test_settings_that_could_not_be_honoured_are_refused(stage, settings, cause):
    with pytest.raises(InputError, match=cause):
        parse_site({"kind": "slurm"} | settings)


def test_every_kind_has_a_script_with_no_settings(stage):
    assert all("saddlesweep.sweep.cluster.worker" in stage.script(kind) for kind in QUEUES)


# HTCondor's rule: the line is in double quotes, and a quote that is meant is written twice.
CONDOR_SUBMIT = r"""
import re, subprocess, sys
line = re.search(r'^Arguments = "-c (.*)"$', open(sys.argv[1]).read(), re.M)[1]
script = line[1:-1].replace("''", "'").replace('""', '"')
subprocess.Popen(["/bin/sh", "-c", script], cwd="/", stdout=-3, stderr=open("job.err", "w"))
print("1 job(s) submitted to cluster 7.")
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sge", "htcondor"])
def test_a_study_runs_in_the_scripts_of_other_queues(stage, kind):
    (stage.folder / "submit.py").write_text(CONDOR_SUBMIT)
    stage.command("condor_submit", f"{sys.executable} {stage.folder / 'submit.py'} $1")
    stage.command("qsub", 'cp $1 job; cd /; bash "$OLDPWD/job" >/dev/null 2>&1 & echo 7')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = stage.folder / "it's mine"
    folder.mkdir()
    (folder / "m.py").write_text(
        "import os, distributed; from saddlesweep import Model\n"
        "def theory(p):\n"
        "    if 'IN_JOB' not in os.environ: return {'port': 0 * p.x}\n"
        "    return {'port': p.x * int(distributed.get_worker().scheduler.address.split(':')[2])}\n"
        "model = Model(parameters={'x': (0, 9)}, theory=theory)"
    )
    (folder / "config.yaml").write_text(
        f"cluster: {{kind: {kind}, dashboard_port: 0, job_script_prologue: export IN_JOB=1,\n"
        f"  scheduler_options: {{host: 127.0.0.1, port: {port}}}}}\n"
        "sweeps: {s: {model: m.py:model, grid: {x: 1}}}"
    )
    with LiveRun(folder) as run:
        assert run.end(120) == 0
    assert xr.open_zarr(folder / "results/s/theory.zarr").port.values == port
