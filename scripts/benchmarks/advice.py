"""Scores `launchbench advise` on programs that can really make the advised change."""

import json
import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import LAUNCHBENCH, NSYS_OPTIONS, ROOT, find_nsys, timed

LOOPS = {
    "launches": "graph",
    "host_work": "graph",
    "waits": "waits",
    "pageable": "pageable",
    "small_copies": "small_copies",
    "allocations": "allocations",
    "wait_mode": "wait_mode",
    "gpu_bound": "graph",
    "graphed": "none",
}
MODELS = ("resnet18", "mobilenet_v3_small", "vit_b_32")
# Kept out of all work on the model, so that they can judge it.
UNSEEN_MODELS = ("densenet121", "shufflenet_v2_x1_0", "convnext_tiny", "swin_t")
INFER = (sys.executable, ROOT / "examples/advise/infer.py")
NEEDS_ITS_HOST_WORK = {"host_work"}
NOTHING_TO_GAIN = {"gpu_bound", "graphed"}
ROUNDS = 3


@dataclass
class Timed:
    step_ns: float
    seconds: float


@dataclass
class Score:
    """A row of advice.csv. A figure is NaN if a round gave none.

    The changed program and Nsight Systems run once. The rest are medians of the rounds.
    """

    program: str
    change: str
    plain_step_ns: float
    reported_step_ns: float
    nsys_step_ns: float
    predicted_step_ns: float
    changed_step_ns: float
    promised_step_ns: float
    """The shortest that any round predicted with no condition."""
    plain_ms: float
    advise_ms: float


def _run(command: list[Any]) -> Timed:
    output, seconds = timed(command)
    (step_ns,) = [line for line in output.splitlines() if line.isdecimal()]
    return Timed(float(step_ns), seconds)


def _predicted(process: dict[str, Any], program: str, change: str) -> float:
    """The figure whose condition the program meets. With no advice, the step stays as it is."""
    for advice in process["advice"]:
        if advice["kind"] == change:
            return float(advice["predictions"][-(program in NEEDS_ITS_HOST_WORK)]["step_ns"])
    step = process["step"]
    return float(step["ns"]) if step and step["is_predicted"] else math.nan


def _promised(processes: list[dict[str, Any]]) -> float:
    predictions = [
        each
        for process in processes
        for advice in process["advice"]
        for each in advice["predictions"]
    ]
    return min((each["step_ns"] for each in predictions if not each["condition"]), default=math.nan)


def _score(program: str, change: str, command: list[Any], out: Path) -> Score:
    plain, watched, processes = [], [], []
    for round_ in range(ROUNDS):
        folder = out / f"{program}-{round_}"
        plain.append(_run(command))
        watched.append(_run([LAUNCHBENCH, "advise", "--out", folder, "--", *command]))
        processes += json.loads((folder / "advice.json").read_text())["processes"]
    changed = _run([*command, "mended"])
    traced = _run([find_nsys(), *NSYS_OPTIONS, "--trace=cuda", "--output", out / "trace", *command])
    return Score(
        program,
        change,
        plain_step_ns=_median(each.step_ns for each in plain),
        reported_step_ns=_median(
            each["step"]["ns"] if each["step"] else math.nan for each in processes
        ),
        nsys_step_ns=traced.step_ns,
        predicted_step_ns=_median(_predicted(each, program, change) for each in processes),
        changed_step_ns=changed.step_ns,
        promised_step_ns=_promised(processes),
        plain_ms=_median(1000 * each.seconds for each in plain),
        advise_ms=_median(1000 * each.seconds for each in watched),
    )


def _median(values: Iterable[float]) -> float:
    return float(np.median(list(values)))


def misses(scores: list[Score]) -> dict[str, list[str]]:
    """The programs that miss each target. A figure that is missing is a miss."""

    def is_within(value: float, true: float, share: float) -> bool:
        return abs(value / true - 1) <= share

    def promises_too_much(each: Score) -> bool:
        has_no_gain = each.program in NOTHING_TO_GAIN
        return has_no_gain and each.promised_step_ns < 0.95 * each.plain_step_ns

    targets: dict[str, Callable[[Score], bool]] = {
        "step within 10%": lambda each: is_within(each.reported_step_ns, each.plain_step_ns, 0.1),
        "prediction within 10%": (
            lambda each: is_within(each.predicted_step_ns, each.changed_step_ns, 0.1)
        ),
        "prediction within 25%": (
            lambda each: is_within(each.predicted_step_ns, each.changed_step_ns, 0.25)
        ),
        "no empty promise": lambda each: not promises_too_much(each),
        "adds under 1 s + 10%": lambda each: each.advise_ms < 1000 + 1.1 * each.plain_ms,
    }
    return {
        target: [each.program for each in scores if not is_met(each)]
        for target, is_met in targets.items()
    }


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return "" if math.isnan(value) else f"{value:.0f}"


def _print_scores(programs: list[tuple[str, str, list[Any]]], out: Path) -> None:
    """Takes each program's name, change and command."""
    # This fills the cache of costs.
    _run([LAUNCHBENCH, "advise", "--out", out / "first", "--", *programs[0][-1]])
    print(",".join(field.name for field in fields(Score)))
    scores = []
    for name, change, command in programs:
        scores.append(_score(name, change, command, out))
        print(",".join(map(_cell, astuple(scores[-1]))), flush=True)
    for target, missed in misses(scores).items():
        met = len(scores) - len(missed)
        print(f"{target}: {met} of {len(scores)}", *missed, sep="; not ", file=sys.stderr)


def advice(out: Path) -> None:
    """Twelve programs: alone, under advise and nsys, and really changed. Needs torchvision."""
    out.mkdir(parents=True)
    loops = out / "loops"
    timed(["nvcc", "-O2", "-g", "-arch=native", "-o", loops, ROOT / "examples/advise/loops.cu"])
    programs: list[tuple[str, str, list[Any]]] = [
        *((name, change, [loops, name]) for name, change in LOOPS.items()),
        *((name, "graph", [*INFER, name]) for name in MODELS),
    ]
    _print_scores(programs, out)


def unseen(out: Path) -> None:
    """The same for four models that advise was not developed with."""
    _print_scores([(name, "graph", [*INFER, name]) for name in UNSEEN_MODELS], out)
