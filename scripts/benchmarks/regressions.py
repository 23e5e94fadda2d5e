"""Tries the regression check on real repeated runs."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.commands import ROOT, measure
from launchbench_report.compare import compare
from launchbench_report.load import load_all
from launchbench_report.model import GPU_TIMERS, Row, Run
from launchbench_report.pool import pooled

RUNS = 21
REPETITIONS = 30
THRESHOLD_PERCENT = 3
BROAD_RUNS = 12
# 239 cases of 30 families and every timer, without the slowest to run.
BROAD_SELECTION = "-" + "|".join(
    [
        "^startup|^jit/(compile|load|first)|graph/(shape|instances|phase|break_even)",
        "launch/(threads|stream_kind|queue_depth|from_device)|transfer/overlap|event/dependency",
        "contention|block_s|/us:(0|1|100|1000|10000)/|/nodes:(1|2|4|5|1000)/",
        "/(n|bytes):([0-9]{8,}|4194304|4|32|256|1024|16384|32768|262144)/",
    ]
)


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


def regressions(out: Path) -> None:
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


def slowed(row: Row, factor: float) -> Row:
    times = {
        name: factor * getattr(row, name) for name in ("median", "low", "high", "minimum", "p99")
    }
    metrics = {
        name: factor * value if name.endswith("_ns") and name != "resolution_ns" else value
        for name, value in row.metrics.items()
    }
    repetitions = [factor * time for time in row.repetitions]
    return replace(row, metrics=metrics, repetitions=repetitions, **times)


def caught(pairs: Sequence[tuple[Run, Run]], factor: float) -> dict[str, float]:
    """The share of cases in which this slowdown of the second run is caught, by clock.

    Scaling a row leaves its spread alone, so no verdict depends on which other cases are slowed,
    and one comparison stands for as many as there are cases.
    """
    found: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    for old, new in pairs:
        planted = replace(new, rows=[slowed(row, factor) for row in new.rows])
        for change in compare(old, planted, THRESHOLD_PERCENT).changes:
            if math.isfinite(change.percent):
                clock = "GPU" if change.new.timer in GPU_TIMERS else "host"
                tried[clock] += 1
                found[clock] += change.verdict == "slower"
    return {clock: found[clock] / count for clock, count in tried.items()}


def _print_power(title: str, pairs: Sequence[tuple[Run, Run]]) -> None:
    for factor in (2, 10):
        shares = ", ".join(f"{name} {share:.1%}" for name, share in caught(pairs, factor).items())
        print(f"{title}, {factor}× caught: {shares}")


def power(out: Path) -> None:
    """At the default repetitions: how often a lone slowdown is caught, and false alarms."""
    for published in load_all([ROOT / "reports"]):
        _print_power(f"The published {published.machine} against itself", [(published, published)])
    for folder in (out / f"run{i:02}" for i in range(BROAD_RUNS)):
        if not folder.exists():
            measure(folder, f"--filter={BROAD_SELECTION}")
    runs = load_all([out])
    pairs = list(itertools.permutations(runs, 2))
    _print_power(f"{len(pairs)} pairings of {len(runs)} runs on {runs[0].machine}", pairs)
    alarms = sum(compare(old, new, THRESHOLD_PERCENT).fails for old, new in pairs)
    print(f"False alarms: {alarms} of {len(pairs)} pairings")
