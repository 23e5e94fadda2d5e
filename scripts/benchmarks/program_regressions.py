"""Tries the regression check on whole programs, as they are and made 10% slower."""

import random
from pathlib import Path

from benchmarks.commands import LAUNCHBENCH, ROOT, timed
from benchmarks.regressions import THRESHOLD_PERCENT
from launchbench_report.compare import compare
from launchbench_report.load import load_for_comparing
from launchbench_report.model import Run
from launchbench_report.pool import pooled

PROGRAM = ROOT / "build/tests/pretend/launchbench_pretend_program"
PROCESSES = 40
TRIALS = 400
# What slows its step of 500 µs, and the kind of part that must be named first.
CHANGES = {
    "none": ("host_us=0", ""),
    "host": ("host_us=50", "host work"),
    "gpu": ("gpu_us=50", "kernel"),
}


def _watched(folder: Path, change: str) -> Run:
    command = [PROGRAM, "start", change, "adjustable", "succeed"]
    timed([LAUNCHBENCH, "advise", "--out", folder, "--", *command])
    return load_for_comparing(folder)[0]


def program_regressions(out: Path) -> None:
    """The regression check on runs of advise, on the tests' stand-in driver; needs no GPU."""
    runs = {
        name: [_watched(out / f"{name}{number}", change) for number in range(PROCESSES)]
        for name, (change, _) in ({"old": CHANGES["none"]} | CHANGES).items()
    }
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
