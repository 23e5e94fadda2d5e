"""The set-up scripts, on machines that stand-in programs describe."""

import os
import shutil
import subprocess

import pytest
from programs import BUILD, LAUNCHBENCH, NO_GPU, ROOT


def stand_in(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """Runs a command in a copy of the scripts, with stand-ins first on PATH."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")

    def run(command, driver="", capability="", **variables):
        each_line = r"printf '%s\n'"
        answers = f"*driver_version*) echo {driver};; *compute_cap*) {each_line} {capability};;"
        stand_in(tmp_path / "bin/nvidia-smi", f'case "$*" in {answers} esac')
        env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "CUDACXX": ""}
        return subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=env | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


# Some of the GPUs that each release added.
GPU_CODES = {"11.8": [70, 90], "12.8": [100, 120], "12.9": [103, 121], "13.0": [110]}


@pytest.mark.parametrize(
    ("version", "driver", "capability", "cause"),
    [
        ("13.0", "580.65", "9.0", ""),
        ("12.4", "535.104", "7.0", ""),
        ("12.4", "", "", ""),
        ("11.8", "580.65", "9.0", "CUDA 11.8 is too old"),
        ("13.0", "570.86", "9.0", "needs driver 580"),
        ("13.0", "580.65", "7.0", "does not support sm_70"),
        ("12.6", "580.65", "12.0", "cannot compile for sm_120"),
        ("12.8", "580.65", "12.0", ""),
        ("12.8", "580.65", "10.3", "cannot compile for sm_103"),
        ("12.8", "580.65", "12.1", "cannot compile for sm_121"),
        ("12.8", "580.65", "9.0 10.3 12.0", "cannot compile for sm_103"),
        ("12.9", "580.65", "9.0 10.3 12.0", ""),
        ("12.9", "580.65", "11.0", "cannot compile for sm_110"),
    ],
)
def test_a_toolkit_must_suit_the_driver_and_the_gpu(
    machine, tmp_path, version, driver, capability, cause
):
    codes = [code for since, added in GPU_CODES.items() if since <= version for code in added]
    listing = "; ".join(f"echo sm_{code}" for code in codes)
    answers = f"--list-gpu-code) {listing};; *) echo release {version},;;"
    stand_in(tmp_path / "bin/nvcc", f'case "$*" in {answers} esac')
    command = 'source scripts/common.sh; ask_driver; suits bin/nvcc || { echo "$cause"; exit 1; }'
    done = machine(command, driver, capability)
    assert (done.returncode, cause in done.stdout) == (bool(cause), True)


def test_an_older_host_compiler_is_found_and_a_clash_is_named(machine, tmp_path):
    stand_in(tmp_path / "bin/g++-14", "")
    answers = (
        "--version) echo release 13.0,;; *g++-14*) ;; *) echo error: unsupported GNU; exit 1;;"
    )
    stand_in(tmp_path / "bin/nvcc", f'case "$*" in {answers} esac')
    chosen = machine('source scripts/common.sh; ensure_toolkit; echo "$CUDACXX $CUDAHOSTCXX"')
    assert chosen.stdout.split() == [f"{tmp_path}/bin/nvcc", f"{tmp_path}/bin/g++-14"]
    (tmp_path / "bin/g++-14").unlink()
    stand_in(tmp_path / "bin/nvcc", f'case "$*" in {answers.replace("*g++-14*) ;;", "")} esac')
    refused = machine('source scripts/common.sh; ask_driver; suits bin/nvcc || echo "$cause"')
    assert "unsupported GNU" in refused.stdout


def test_a_driver_too_old_for_any_toolkit_is_refused(machine):
    done = machine("source scripts/common.sh; ensure_toolkit", "470.57", "8.0")
    assert done.returncode == 2
    assert "needs driver 525, and this is 470" in done.stderr


def test_run_passes_without_a_gpu_but_not_with_an_unusable_one(machine, tmp_path):
    with (tmp_path / "scripts/common.sh").open("a") as common:
        common.write("ensure_build_tools() { :; }; ensure_python() { :; }; build() { :; }\n")
    stand_in(tmp_path / "scripts/report", "")
    stand_in(tmp_path / "build/bin/launchbench", f'exec "{LAUNCHBENCH}" "$@"')
    command = "scripts/run --quick --filter 'host/nvtx|kernel/spin'"
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = machine(command, **NO_GPU)
    assert (done.returncode, "1. Capture the step in a CUDA graph" in done.stdout) == (0, True)
    libraries = f"{BUILD}/tests/old_driver:{os.environ.get('LD_LIBRARY_PATH', '')}"
    unusable = machine(command, LD_LIBRARY_PATH=libraries)
    assert (unusable.returncode, "too old" in unusable.stdout) == (3, True)
