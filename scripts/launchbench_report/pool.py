"""Several runs of one build, taken as one."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from launchbench_report.model import OUTCOMES, InputError, Row, Run


def _pooled_row(rows: list[Row]) -> Row:
    worst = max(rows, key=lambda row: OUTCOMES.index(row.outcome))
    if not worst.measured or len(rows) == 1:
        return worst
    if len({row.timer for row in rows}) > 1:
        raise InputError(f"the runs to be pooled timed {worst.name} with different timers")
    times = [time for row in rows for time in row.repetitions or [row.median]]
    return replace(
        worst,
        median=statistics.median(times),
        low=math.nan,
        high=math.nan,
        minimum=min(row.minimum for row in rows),
        repetitions=times,
    )


def pooled(runs: Sequence[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    if len(machines := {run.machine for run in runs}) > 1:
        raise InputError(f"pooling {runs[0].path} and its like mixes {', '.join(sorted(machines))}")
    cases: dict[str, list[Row]] = {}
    for run in runs:
        for row in run.rows:
            cases.setdefault(row.name, []).append(row)
    rows = [_pooled_row(rows) for rows in cases.values()]
    return replace(runs[0], rows=rows, complete=all(run.complete for run in runs))
