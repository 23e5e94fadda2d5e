"""Scores tune's guided search by replaying tables of measured times. It needs no GPU."""

import csv
import gzip
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.commands import LAUNCHBENCH

BUDGETS = (50, 100, 200, 400)
SEEDS = 50
FAILED = -1.0


def _read_space(path: Path) -> tuple[str, list[float]]:
    """The table as the replay program takes it, and the times in it."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        header, *rows = (row for row in csv.reader(file) if row)
    if header[-1] != "time_ms":
        raise RuntimeError(f"the last column of {path} must be time_ms")
    columns = [[float(row[axis]) for row in rows] for axis in range(len(header) - 1)]
    indices = [{value: i for i, value in enumerate(sorted(set(column)))} for column in columns]
    times = [float(row[-1] or FAILED) for row in rows]
    lines = [str(len(columns))]
    for *values, time in zip(*columns, times, strict=True):
        place = (index[value] for index, value in zip(indices, values, strict=True))
        lines.append(" ".join(map(str, [*place, time])))
    return "\n".join(lines), [time for time in times if time != FAILED]


def _scores_on(path: Path) -> list[float]:
    """For each budget, the best time found over the optimum, as a mean over the seeds."""
    table, times = _read_space(path)
    command = [
        str(LAUNCHBENCH.with_name("launchbench_search_replay")),
        str(SEEDS),
        str(BUDGETS[-1]),
    ]
    done = subprocess.run(command, input=table, capture_output=True, text=True, check=True)
    runs = [[float(word) for word in line.split()] for line in done.stdout.splitlines()]

    def score(tries: list[float]) -> float:
        return min((time for time in tries if time != FAILED), default=max(times)) / min(times)

    scores = [statistics.mean(score(run[:budget]) for run in runs) for budget in BUDGETS]
    print(path.name, *(f"{value:.3f}" for value in scores), file=sys.stderr)
    return scores


def search(_out: Path, folder: Path) -> None:
    """FOLDER: the guided search on each space there (.csv or .csv.gz, ending in time_ms)."""
    spaces = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
    if not spaces:
        raise RuntimeError(f"{folder} holds no .csv or .csv.gz file")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        by_space = list(pool.map(_scores_on, spaces))
    print("budget,score")
    for budget, scores in zip(BUDGETS, zip(*by_space, strict=True), strict=True):
        print(f"{budget},{statistics.geometric_mean(scores):.4f}")
