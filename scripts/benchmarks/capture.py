"""Sets what `capture` and `tune` say of a kernel beside what it does in its program."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH, ROOT, measure, timed

SOURCE = ROOT / "examples/capture/layers.cu"
LAUNCHES_IN_A_STEP = 8
ROWS_IN_A_MEBIBYTE = 16


def _step_ns(*command: Any) -> float:
    return statistics.median(float(timed(command)[0]) for _ in range(3))


def _capturing(out: Path, *command: Any) -> list[Any]:
    options = ["--kernel", "rms_norm", "--skip", 24, "--out", out]
    return [LAUNCHBENCH, "capture", *options, "--", *command]


def _in_the_program_ns(out: Path, program: Path) -> float:
    timed([LAUNCHBENCH, "advise", "--out", out, "--", program])
    (process,) = json.loads((out / "advice.json").read_text())["processes"]
    return float(process["kernels"][0]["ns"]) / LAUNCHES_IN_A_STEP


def _seconds_and_mebibytes(command: list[Any]) -> str:
    """The wall time, and the most host memory that any of its processes held."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([str(word) for word in command], stdout=quiet, stderr=quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} failed")
    return f"{time.perf_counter() - start:.2f},{usage.ru_maxrss / 1024:.0f}"


def _print_gains(out: Path, program: Path) -> None:
    timed(_capturing(out / "small", program))
    in_the_program_ns = _in_the_program_ns(out / "advised", program)
    print("cache,replayed_ns,in_the_program_ns,best_block,promised_gain_ns,real_gain_ns")
    for cache in ("written", "warm", "cold"):
        sweep = ["--block", "64:1024:*2", "--grid", "captured.grid.x", f"--axis=cache={cache}"]
        rows = measure(out / cache, "tune", SOURCE, "--capture", out / "small", *sweep).rows
        (own_ns,) = [float(row["median_ns"]) for row in rows if row["variant"] == "captured"]
        best = min(rows, key=lambda row: float(row["median_ns"]))
        promised_ns = LAUNCHES_IN_A_STEP * (own_ns - float(best["median_ns"]))
        real_ns = _step_ns(program) - _step_ns(program, best["block"])
        times = f"{own_ns:.0f},{in_the_program_ns:.0f}"
        print(f"{cache},{times},{best['block']},{promised_ns:.0f},{real_ns:.0f}")


def _print_costs(out: Path, program: Path) -> None:
    print("captured_mib,alone_s,alone_host_mib,capturing_s,capturing_host_mib")
    for mebibytes in (128, 1024):
        command = [program, 1024, mebibytes * ROWS_IN_A_MEBIBYTE, 5]
        alone = _seconds_and_mebibytes(command)
        capturing = _seconds_and_mebibytes(_capturing(out / f"{mebibytes}MiB", *command))
        print(f"{mebibytes},{alone},{capturing}")


def capture(out: Path) -> None:
    """A replay against its program: the time, the gain from tuning, and the cost of 1 GiB."""
    out.mkdir(parents=True)
    program = out / "layers"
    timed(["nvcc", "-O2", "-arch=native", "-o", program, SOURCE])
    _print_gains(out, program)
    _print_costs(out, program)
