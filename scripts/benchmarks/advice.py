"""Scores `launchbench advise` on programs that can really make the advised change."""

import csv
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH, ROOT

LOOPS = {
    "launches": "graph",
    "host_work": "graph",
    "waits": "waits",
    "pageable": "pageable",
    "small_copies": "small_copies",
    "allocations": "allocations",
    "wait_mode": "wait_mode",
    "gpu_bound": "none",
    "graphed": "none",
}
MODELS = ("resnet18", "mobilenet_v3_small", "vit_b_32")
NEEDS_ITS_HOST_WORK = {"host_work"}


@dataclass
class Timed:
    step_ns: float
    seconds: float


def _run(command: list[Any]) -> Timed:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[-1]} failed: {done.stderr[-500:]}")
    return Timed(float(done.stdout.split()[-1]), time.perf_counter() - start)


def _predicted(process: dict[str, Any], program: str, change: str) -> float | None:
    """The figure whose condition the program meets. With no advice, the step stays as it is."""
    for advice in process["advice"]:
        if change in (advice["kind"], "none"):
            return float(advice["predictions"][-(program in NEEDS_ITS_HOST_WORK)]["step_ns"])
    step = process["step"]
    return float(step["ns"]) if step and step["is_predicted"] else None


def _score(program: str, change: str, command: list[Any], out: Path) -> dict[str, Any]:
    plain = _run(command)
    watched = _run([LAUNCHBENCH, "advise", "--out", out / program, "--", *command])
    changed = _run([*command, "mended"])
    (process,) = json.loads((out / program / "advice.json").read_text())["processes"]
    predicted = _predicted(process, program, change)
    return {
        "program": program,
        "change": change,
        "plain_step_ns": round(plain.step_ns),
        "reported_step_ns": round(process["step"]["ns"]) if process["step"] else "",
        "predicted_step_ns": round(predicted) if predicted else "",
        "changed_step_ns": round(changed.step_ns),
        "plain_s": f"{plain.seconds:.2f}",
        "advise_s": f"{watched.seconds:.2f}",
    }


def advice(out: Path) -> None:
    """Twelve programs: alone, under advise, and really changed. Prints CSV. Needs torchvision."""
    out.mkdir(parents=True)
    loops = out / "loops"
    source = ROOT / "examples/advise/loops.cu"
    subprocess.run(["nvcc", "-O2", "-g", "-arch=native", "-o", loops, source], check=True)
    # This fills the cache of costs.
    _run([LAUNCHBENCH, "advise", "--out", out / "first", "--", loops, "launches"])
    infer = [sys.executable, ROOT / "examples/advise/infer.py"]
    programs: list[tuple[str, str, list[Any]]] = [
        *((name, change, [loops, name]) for name, change in LOOPS.items()),
        *((name, "graph", [*infer, name]) for name in MODELS),
    ]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for index, (name, change, command) in enumerate(programs):
        row = _score(name, change, command, out)
        if index == 0:
            writer.writerow(row)
        writer.writerow(row.values())
        sys.stdout.flush()
