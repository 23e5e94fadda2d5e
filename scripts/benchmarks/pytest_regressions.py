"""Tries the regression check on what pytest gives it: a few cases from three processes a side."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.commands import ROOT
from benchmarks.regressions import THRESHOLD_PERCENT, slowed
from launchbench_report.compare import compare
from launchbench_report.load import load_all
from launchbench_report.model import Row, Run

PROCESSES = 3
CASES = 3
TRIALS = 2000
SLOWDOWNS = (1, 1.1, 2)

Pair = tuple[Row, Row]


def _with_times(row: Row, times: list[float]) -> Row:
    return replace(row, repetitions=times, median=statistics.median(times))


def _recorded_pairs(runs: Sequence[Run], timer: str, chance: random.Random) -> list[Pair]:
    """Three processes in a row from one real run, and three from another."""

    def some_processes(row: Row) -> Row:
        start = chance.randrange(len(row.repetitions) - PROCESSES + 1)
        return _with_times(row, row.repetitions[start : start + PROCESSES])

    old, new = chance.sample(runs, 2)
    now = {row.name: row for row in new.rows}
    rows = [row for row in old.rows if row.timer == timer]
    return [(some_processes(row), some_processes(now[row.name])) for row in rows]


def _simulated_pairs(runs: Sequence[Run], timer: str, chance: random.Random) -> list[Pair]:
    """Each case varies normally, as widely as its published processes did."""

    def drawn(row: Row) -> Row:
        spread = statistics.stdev(map(math.log, row.repetitions))
        times = [row.median * chance.lognormvariate(0, spread) for _ in range(PROCESSES)]
        return _with_times(row, times)

    rows = chance.choice(runs).rows
    usable = [row for row in rows if row.timer == timer and min(row.repetitions, default=0) > 0]
    return [(drawn(row), drawn(row)) for row in chance.sample(usable, CASES)]


def _exit_code(pairs: Sequence[Pair], factor: float) -> int:
    """With only the first case slowed."""
    old = [before for before, _ in pairs]
    new = [now for _, now in pairs]
    new[0] = slowed(new[0], factor)
    result = compare(Run(Path("old"), old), Run(Path("new"), new), THRESHOLD_PERCENT)
    if result.fails:
        return 1
    return 2 if result.unchecked else 0


def _print_exits(title: str, draw: Callable[[random.Random], list[Pair]]) -> None:
    chance = random.Random(0)
    trials = [draw(chance) for _ in range(TRIALS)]
    for pairs in trials:
        chance.shuffle(pairs)
    for factor in SLOWDOWNS:
        codes = Counter(_exit_code(pairs, factor) for pairs in trials)
        shares = ", ".join(f"exit {code} {codes[code] / TRIALS:.1%}" for code in range(3))
        print(f"{title}, {factor}×: {shares}")


def pytest_regressions(_: Path) -> None:
    """The regression check's verdicts on a suite as small as a pytest file. It needs no GPU."""
    recorded = load_all(sorted((ROOT / "tests/data/repeated_runs").glob("*.json")))
    published = load_all([ROOT / "reports"])
    for timer in ("kernel", "event", "host"):
        _print_exits(f"Recorded, {timer} timer", partial(_recorded_pairs, recorded, timer))
        _print_exits(f"Simulated, {timer} timer", partial(_simulated_pairs, published, timer))
