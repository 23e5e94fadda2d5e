"""The sbatch example, against a real Slurm of two nodes on loopback."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from candidates import COMMAND, ENVIRONMENT, RIGHT, candidate, write_batch
from programs import BUILD, LAUNCHBENCH, NO_GPU, ROOT, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs Slurm, and root"
    ),
]

CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=3
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=3
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    """All are held at once, since a port that is let go may be handed out again."""
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def has_no_jobs(env):
    return not subprocess.check_output(["squeue", "--noheader"], env=env)


@pytest.fixture
def cluster(tmp_path):
    host = socket.gethostname().split(".")[0]
    config = tmp_path / "slurm.conf"
    config.write_text(CONFIG.format(host=host, ports=free_ports(3), folder=tmp_path))
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    env = {**os.environ, "SLURM_CONF": str(config)}
    files = [f"--{name}-file={tmp_path}/munge.{name}" for name in ("key", "pid", "seed")]
    munge = ["munged", "--foreground", "--force", f"--socket={tmp_path}/munge.socket", *files]
    daemons = [subprocess.Popen(munge)]
    try:
        wait_for((tmp_path / "munge.socket").exists)
        for command in (["slurmctld"], ["slurmd", "-N", "one"], ["slurmd", "-N", "two"]):
            daemons.append(subprocess.Popen([*command, "-D"], env=env))
        states = ["sinfo", "--Node", "--noheader", "--format=%t"]
        wait_for(
            lambda: (
                subprocess.run(states, env=env, capture_output=True).stdout.split() == [b"idle"] * 2
            )
        )
        yield env
        # A failed test leaves its job behind, and a job outlives the daemons.
        subprocess.run(["scancel", "--partition=all"], env=env, check=True)
        wait_for(lambda: has_no_jobs(env))
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_each_rank_gets_its_own_results_and_a_failed_node_costs_only_its_own(cluster, tmp_path):
    """The second node goes down before the first one's three ranks have measured anything."""
    program = tmp_path / "launchbench"
    program.write_text(f"""#!/bin/sh
touch "started-$SLURM_PROCID"
[ "$SLURMD_NODENAME" = two ] && exec sleep 60
until [ -e down ]; do sleep 0.1; done
exec "{LAUNCHBENCH}" "$@"
""")
    program.chmod(0o755)
    tool = tmp_path / "launchbench-report"
    tool.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m launchbench_report "$@"\n')
    tool.chmod(0o755)
    env = cluster | {
        "PATH": f"{tmp_path}:{cluster['PATH']}",
        "PYTHONPATH": str(ROOT / "scripts"),
    }
    job = [ROOT / "examples/slurm/fleet.sbatch", "--filter", "^host", "--quick"]
    submit = [
        "sbatch",
        "--nodes=2",
        "--ntasks=6",
        "--ntasks-per-node=3",
        "--no-requeue",
        "--output=log",
        *job,
    ]
    subprocess.run(submit, env=env, cwd=tmp_path, check=True)
    wait_for(lambda: len(list(tmp_path.glob("started-*"))) == 6)
    # No rank can do this for us: Slurm may kill it before it has told the others.
    take_down = ["scontrol", "update", "nodename=two", "state=down", "reason=test"]
    subprocess.run(take_down, env=env, check=True)
    (tmp_path / "down").touch()
    wait_for(lambda: has_no_jobs(env), seconds=120)
    folders = sorted(path.parent.name for path in tmp_path.glob("fleet-*/*/results.json"))
    assert folders == [f"{socket.gethostname()}-{rank}-gpu0" for rank in range(3)]
    assert ": 3 nodes, " in (tmp_path / "log").read_text()


def test_advise_labels_the_ranks_of_srun_and_sums_them_up(cluster, tmp_path):
    program = [BUILD / "tests/pretend/launchbench_pretend_program", "start", "loop", "succeed"]
    command = [LAUNCHBENCH, "advise", "--out", "out", "--", "srun", "--ntasks=3", *program]
    subprocess.run(command, env=cluster | NO_GPU, cwd=tmp_path, timeout=120, check=True)
    advice = json.loads((tmp_path / "out/advice.json").read_text())
    labels = [(each["rank"], each["host"]) for each in advice["processes"]]
    assert labels == [(rank, socket.gethostname()) for rank in range(3)]
    assert sorted(at for group in advice["job"]["groups"] for at in group["processes"]) == [0, 1, 2]


def test_an_array_shares_a_batch_of_candidates_and_the_report_joins_it(cluster, report, tmp_path):
    write_batch(tmp_path, **dict.fromkeys("abc", candidate(RIGHT)))
    program = tmp_path / "launchbench-judge"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    env = cluster | ENVIRONMENT | {"PATH": f"{tmp_path}:{cluster['PATH']}"}
    job = [ROOT / "examples/slurm/judge.sbatch", "reference.py", "candidates", "--out", "out"]
    submit = ["sbatch", "--wait", "--array=1-2", *job]
    subprocess.run(submit, env=env, cwd=tmp_path, timeout=120, check=True)
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == [
        "part-1-of-2",
        "part-2-of-2",
    ]
    done = report("plot", tmp_path / "out", "--out", tmp_path / "page").expect(0)
    assert "3 cases" in done.stdout
