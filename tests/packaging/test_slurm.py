"""The sbatch example, against a real one-node Slurm on loopback."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from programs import LAUNCHBENCH, ROOT, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs Slurm, and root"
    ),
]

CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    host = socket.gethostname().split(".")[0]
    config = tmp_path / "slurm.conf"
    config.write_text(CONFIG.format(host=host, ports=[free_port(), free_port()], folder=tmp_path))
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    env = {**os.environ, "SLURM_CONF": str(config)}
    files = [f"--{name}-file={tmp_path}/munge.{name}" for name in ("key", "pid", "seed")]
    munge = ["munged", "--foreground", "--force", f"--socket={tmp_path}/munge.socket", *files]
    daemons = [subprocess.Popen(munge)]
    try:
        wait_for((tmp_path / "munge.socket").exists)
        for command in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]):
            daemons.append(subprocess.Popen(command, env=env))
        wait_for(lambda: b"idle" in subprocess.run(["sinfo"], env=env, capture_output=True).stdout)
        yield env
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_each_rank_gets_its_own_results_and_the_fleet_is_compared(cluster, tmp_path):
    tool = tmp_path / "launchbench-report"
    tool.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m launchbench_report "$@"\n')
    tool.chmod(0o755)
    env = cluster | {
        "PATH": f"{LAUNCHBENCH.parent}:{tmp_path}:{cluster['PATH']}",
        "PYTHONPATH": str(ROOT / "scripts"),
    }
    job = [ROOT / "examples/slurm/fleet.sbatch", "--filter", "^host", "--quick"]
    submit = ["sbatch", "--wait", "--ntasks=3", "--ntasks-per-node=3", "--output=log", *job]
    subprocess.run(submit, env=env, cwd=tmp_path, timeout=120, check=False)
    folders = sorted(path.parent.name for path in tmp_path.glob("fleet-*/*/results.json"))
    assert folders == [f"{socket.gethostname()}-{rank}-gpu0" for rank in range(3)]
    assert ": 3 nodes, " in (tmp_path / "log").read_text()
