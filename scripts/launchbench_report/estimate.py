"""What a row says about its true time, on a logarithmic scale."""

import math
from typing import NamedTuple

from launchbench_report.model import Row

GPU_TICK_NS = 32.0
# A median of few repetitions is this much noisier than their mean.
_MEDIAN_PENALTY = 1.25
_T95_OF_THREE = 4.303


class Estimate(NamedTuple):
    centre: float
    deviation: float
    """Between processes; NaN from a single one."""
    processes: int
    tick: float
    """One step of the timer, relative to the time."""


def estimate(row: Row) -> Estimate:
    """The row must be measured, with a median above zero."""
    on_gpu = row.timer in ("kernel", "event", "graph")
    calls = max(1.0, row.metrics.get("calls_per_sample", 1.0))
    tick = GPU_TICK_NS / calls / row.median if on_gpu else 0.0
    if len(row.repetitions) > 1 and min(row.repetitions) > 0:
        logs = [math.log(time) for time in row.repetitions]
        centre = math.fsum(logs) / len(logs)
        deviation = math.sqrt(math.fsum((x - centre) ** 2 for x in logs) / (len(logs) - 1))
        return Estimate(centre, deviation, len(logs), tick)
    # A CSV keeps only the spread of the repetitions, or failing that, the interval of the usual 3.
    count = max(1, int(row.metrics.get("repetitions", len(row.repetitions) or 3)))
    spread = row.metrics.get("process_sd_ns", (row.high - row.low) / 2 / _T95_OF_THREE * 3**0.5)
    deviation = _MEDIAN_PENALTY * spread / row.median if count > 1 else math.nan
    return Estimate(math.log(row.median), deviation, count, tick)
