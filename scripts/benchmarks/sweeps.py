"""Whole `tune` commands on kernels that are not the project's, with a cold compile cache."""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.commands import measure

STENCIL_SIZE = 2048
STENCIL_AXES = {"bx": [16, 32, 64, 128], "by": [1, 2, 4, 8], "TX": [1, 2, 4, 8], "TY": [1, 2, 4, 8]}

# The values and conditions that the repository's own tuning script has for its kernel 10.
SGEMM_AXES = [
    *("n=4096", "BK=8:64:*2", "BM=64:256:*2", "BN=64:256:*2", "WM=32:256:*2", "WN=32:256:*2"),
    *("WNITER=1:8:*2", "TM=4:32:*2", "TN=4:32:*2", "threads=128,256"),
    "WMITER=WM*WN/(32*TM*TN*WNITER)",
]
SGEMM_CONDITIONS = [
    "BN%WN == 0 && BM%WM == 0 && (BN/WN)*(BM/WM) == threads/32",
    "WM*WN % (32*TM*TN*WNITER) == 0",
    "WM%WMITER == 0 && WN%WNITER == 0",
    "threads*4 % BK == 0 && threads*4 % BN == 0",
    "BN % (16*TN) == 0 && BM % (16*TM) == 0",
    "BM*BK % (4*threads) == 0 && BN*BK % (4*threads) == 0",
]


def _kernel_tuner_on_stencil(source: Path, mode: str, cache: Path) -> tuple[float, str]:
    """The wall time of its whole command, and what it printed."""
    command = [sys.executable, "-m", "benchmarks.kernel_tuner_stencil", str(source), mode]
    environment = {**os.environ, "CUPY_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"Kernel Tuner failed: {done.stderr.strip().splitlines()[-1]}")
    return time.perf_counter() - start, done.stdout.strip()


def stencil(out: Path, source: Path) -> None:
    """FILE: 256 configurations of stencil(out, in, n) with macros TX and TY, and Kernel Tuner."""
    sweep = ["tune", source, "--no-cache", "--args", "out[n*n], in[(n+2)*(n+2)], n", "-DTX", "-DTY"]
    sweep += ["--block", "bx x by", "--grid", "ceil(n/(bx*TX)) x ceil(n/(by*TY))"]
    sweep += [f"--axis=n={STENCIL_SIZE}"]
    sweep += [
        f"--axis={axis}={','.join(map(str, values))}" for axis, values in STENCIL_AXES.items()
    ]
    walls = []
    for seed in range(1, 6):
        walls.append(measure(out / str(seed), *sweep, "--seed", seed).seconds)
        best = json.loads((out / str(seed) / "best.json").read_text())["problems"][0]["best"]
        half_width = (best["ci_high_ns"] - best["ci_low_ns"]) / 2 / best["median_ns"]
        print(
            f"launchbench: {walls[-1]:.2f} s; best {best['median_ns']:.0f} ns ±{half_width:.1%} at "
            f"{best['axes']}; {len(best['tied'])} tied, {len(best['undecided'])} undecided"
        )
    if importlib.util.find_spec("kernel_tuner") is None:
        print("Kernel Tuner was left out: it is not installed")
        return
    # launchbench checks every output, and Kernel Tuner does so when it is given the answer.
    for mode in ("checked", "unchecked"):
        seconds, best = _kernel_tuner_on_stencil(source, mode, out / f"{mode}-cache")
        ratio = seconds / statistics.median(walls)
        print(f"Kernel Tuner, {mode}: {seconds:.1f} s; {best}; {ratio:.1f} times as long")


def sgemm(out: Path, source: Path) -> None:
    """FILE: every valid configuration of SGEMM_CUDA's 10_kernel_warptiling.cuh, at 4096²."""
    sweep = ["tune", source, "--no-cache", "--block", "threads", "--grid", "n/BN x n/BM"]
    sweep += ["--kernel", "sgemmWarptiling<BM,BN,BK,WM,WN,WNITER,TM,TN,threads>"]
    sweep += ["--args", "n, n, n, 0.5, in[n*n], in[n*n], 3.0, inout[n*n]", "--flops", "2*n*n*n"]
    sweep += [f"--axis={axis}" for axis in SGEMM_AXES]
    sweep += [f"--where={condition}" for condition in SGEMM_CONDITIONS]
    run = measure(out, *sweep, may_fail=True)
    print(f"{len(run.rows)} configurations in {run.seconds:.0f} s; {len(run.medians)} measured")
    print((out / "verdict.txt").read_text())
