"""Tries the regression check on whole programs, as they are and made 10% slower."""

import random
import statistics
from pathlib import Path

from benchmarks.commands import LAUNCHBENCH, timed
from benchmarks.regressions import THRESHOLD_PERCENT
from launchbench_report.compare import compare
from launchbench_report.load import load_for_comparing
from launchbench_report.model import Run
from launchbench_report.pool import pooled

SOURCE = Path(__file__).with_name("adjustable.cu")
PROCESSES = 20
TRIALS = 400
# The argument that slows its step, and the kind of part that must be named first.
CHANGES = {"none": ("none", ""), "host": ("host_us", "host work"), "gpu": ("gpu_us", "kernel")}


def _watched(program: Path, argument: str, folder: Path) -> Run:
    timed([LAUNCHBENCH, "advise", "--out", folder, "--", program, argument])
    return load_for_comparing(folder)[0]


def program_regressions(out: Path) -> None:
    """The regression check on runs of advise: a program as it is, and made 10% slower."""
    out.mkdir(parents=True)
    program = out / "adjustable"
    timed(["nvcc", "-O2", "-g", "-arch=native", "-o", program, SOURCE])
    step_ns = statistics.median(float(timed([program])[0]) for _ in range(5))
    more_us = round(step_ns / 10 / 1000)
    runs = {
        name: [
            _watched(program, f"{argument}={more_us}", out / f"{name}{number}")
            for number in range(PROCESSES)
        ]
        for name, (argument, _) in ({"old": CHANGES["none"]} | CHANGES).items()
    }
    print_scores(runs)


def print_scores(runs: dict[str, list[Run]]) -> None:
    chance = random.Random(1)
    print("repetitions,slowed,exit_1_percent,exit_2_percent,cause_first_percent")
    for repetitions in (1, 5):
        for name, (_, cause) in CHANGES.items():
            failed = unchecked = named = 0
            for _ in range(TRIALS):
                # Runs that followed one another, as --repetitions gives.
                starts = [chance.randrange(PROCESSES - repetitions + 1) for _ in range(2)]
                old, new = (
                    pooled(runs[side][start : start + repetitions])
                    for side, start in zip(("old", name), starts, strict=True)
                )
                result = compare(old, new, THRESHOLD_PERCENT)
                explanation = result.changes[0].explanation
                failed += result.fails
                unchecked += not result.fails and bool(result.unchecked)
                named += bool(result.fails and explanation and explanation.parts[0].kind == cause)
            shares = ",".join(f"{100 * count / TRIALS:.1f}" for count in (failed, unchecked, named))
            print(f"{repetitions},{name},{shares}")
