"""Tries the regression gate on real repeated runs."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.commands import ROOT, measure
from launchbench_report.compare import compare
from launchbench_report.load import load_all
from launchbench_report.model import Run
from launchbench_report.pool import pooled

RUNS = 21
REPETITIONS = 30
THRESHOLD_PERCENT = 3


def with_slowdown(run: Run, planted: bool) -> Run:
    """Each run times its planted cases both ways; this keeps one way, under one name."""
    dropped, kept = ("slowed:no", "slowed:yes") if planted else ("slowed:yes", "slowed:no")
    rows = [row for row in run.rows if dropped not in row.name]
    return replace(run, rows=[replace(row, name=row.name.replace(kept, "planted")) for row in rows])


def tally(pairs: Sequence[tuple[Run, Run]]) -> dict[str, int]:
    counts = {"false alarms": 0, "kernel": 0, "enqueue": 0}
    for first, second in pairs:
        old = with_slowdown(first, False)
        alike = compare(old, with_slowdown(second, False), THRESHOLD_PERCENT).changes
        counts["false alarms"] += any(change.verdict in ("slower", "faster") for change in alike)
        for change in compare(old, with_slowdown(second, True), THRESHOLD_PERCENT).changes:
            if "/planted/" in change.new.name:
                counts[change.new.timer] += change.verdict == "slower"
    return counts


def gate(out: Path) -> None:
    """False alarms, and how often a 5% slower kernel and a 20% dearer enqueue are caught."""
    selection = ["--filter", "work/planted|work/spin/how:plain", "--repetitions", REPETITIONS]
    for folder in (out / f"run{i:02}" for i in range(RUNS)):
        if not folder.exists():
            measure(folder, *selection, program=ROOT / "build/bin/launchbench_faulty")
    runs = load_all([out])
    alternating = [
        (pooled(runs[i : i + 4 : 2]), pooled(runs[i + 1 : i + 4 : 2])) for i in range(len(runs) - 3)
    ]
    for name, pairs in (
        ("alternating", alternating + [pair[::-1] for pair in alternating]),
        ("neighbouring", list(itertools.pairwise(runs))),
        ("any-order", list(itertools.permutations(runs, 2))),
    ):
        print(f"{len(pairs)} {name} comparisons on {runs[0].machine}: {tally(pairs)}")
