"""How much each axis of a sweep matters to its time."""

import math
import statistics
from collections.abc import Sequence

from launchbench_report.model import AxisValue, Row


def _place(value: AxisValue) -> tuple[list[float], str]:
    """Numbers and shapes by their size, and words after them."""
    if not isinstance(value, str):
        return [value], ""
    extents = value.split("x")
    if all(extent.isdecimal() for extent in extents):
        return [float(extent) for extent in extents], ""
    return [math.inf], value


def by_value(rows: Sequence[Row], axis: str) -> dict[AxisValue, list[Row]]:
    groups: dict[AxisValue, list[Row]] = {}
    for row in rows:
        if axis in row.axes:
            groups.setdefault(row.axes[axis], []).append(row)
    return {value: groups[value] for value in sorted(groups, key=_place)}


def importance(rows: Sequence[Row], axis: str) -> float:
    """The share of the variance of the logarithm of the time that this axis explains by itself.

    It is adjusted for the number of values, since many values would explain some of any noise.
    """
    groups = [[math.log(row.median) for row in group] for group in by_value(rows, axis).values()]
    logs = [value for group in groups for value in group]
    if len(groups) < 2 or (variance := statistics.variance(logs)) == 0:
        return 0.0
    if len(logs) == len(groups):
        return 1.0
    within = sum(statistics.pvariance(group) * len(group) for group in groups)
    return max(0.0, 1 - within / (len(logs) - len(groups)) / variance)


def by_importance(rows: Sequence[Row], axes: Sequence[str]) -> list[str]:
    """Those of `axes` that vary among the rows, with the most important first."""
    varied = [axis for axis in axes if len(by_value(rows, axis)) > 1]
    return sorted(varied, key=lambda axis: -importance(rows, axis))
