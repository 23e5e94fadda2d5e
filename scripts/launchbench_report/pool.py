"""Several runs of one build, taken as one."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace

from launchbench_report.conditions import way_of_timing
from launchbench_report.model import OUTCOMES, InputError, Row, Run
from launchbench_report.namesakes import with_namesakes_apart

_POOLED_METRICS: dict[str, Callable[[list[float]], float]] = {
    "p25_ns": min,
    "p75_ns": max,
    "resolution_ns": max,
    "host_clock_mhz": statistics.fmean,
}


def with_names_aligned(runs: Sequence[Run]) -> list[Run]:
    """Where a later run gives a case's axes in another order, it gets the earlier name."""
    known: set[str] = set()
    names: dict[str, str] = {}
    aligned = []
    for run in with_namesakes_apart(runs):
        taken = {row.name for row in run.rows}
        rows = []
        for row in run.rows:
            earlier = row.name if row.name in known else names.get(row.identity, row.name)
            rows.append(row if earlier in taken else replace(row, name=earlier))
            taken.add(earlier)
        for row in rows:
            if row.name not in known:
                known.add(row.name)
                names.setdefault(row.identity, row.name)
        aligned.append(replace(run, rows=rows))
    return aligned


def pooled_row(rows: list[Row], as_baseline: bool) -> Row:
    worst = max(rows, key=lambda row: OUTCOMES.index(row.outcome))
    measured = [row for row in rows if row.measured]
    if not measured or (worst.failed and not as_baseline):
        return worst
    if len(measured) == 1:
        return measured[0]
    if len(ways := {way_of_timing(row) for row in measured}) > 1:
        raise InputError(
            f"the runs to be pooled timed {worst.name} with different timers: "
            + ", ".join(sorted(ways))
        )
    times = [time for row in measured for time in row.repetitions or [row.median]]
    metrics = measured[0].metrics | {"repetitions": len(times)}
    for name, pool in _POOLED_METRICS.items():
        if values := [row.metrics[name] for row in measured if name in row.metrics]:
            metrics[name] = pool(values)
    return replace(
        measured[0],
        median=statistics.median(times),
        low=math.nan,
        high=math.nan,
        minimum=min(row.minimum for row in measured),
        p99=max(row.p99 for row in measured),
        metrics=metrics,
        repetitions=times,
        steps=[step for row in measured for step in row.steps],
        stated_warnings={name: text for row in measured for name, text in row.warnings.items()},
    )


def pooled(runs: Sequence[Run], as_baseline: bool = False) -> Run:
    """A case that one run skipped keeps the others' times. One that failed in any run has failed,
    except in a baseline, where that would excuse whatever it does next."""
    if len(runs) == 1:
        return runs[0]
    if len(machines := {run.machine for run in runs}) > 1:
        raise InputError(f"pooling {runs[0].path} and its like mixes {', '.join(sorted(machines))}")
    cases: dict[str, list[Row]] = {}
    for run in with_names_aligned(runs):
        for row in run.rows:
            cases.setdefault(row.name, []).append(row)
    return replace(
        next((run for run in runs if not run.complete), runs[0]),
        rows=[pooled_row(rows, as_baseline) for rows in cases.values()],
        sees_sharing=all(run.sees_sharing for run in runs),
    )
