"""Writes measurements as a results folder, for `launchbench-report`."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from launchbench import _native
from launchbench.measurement import Measurement

# An axis of such a name would hide a column of results.csv.
COLUMNS = {
    "name",
    "family",
    "timer",
    "outcome",
    "samples",
    "verified",
    "note",
    "stop_reason",
    "gpu",
}
COLUMNS |= {"median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns", "warnings"}


def _plain(text: object) -> str:
    """A case's name is cut at / and :."""
    return re.sub(r"[/:\s\x00-\x1f]+", "_", str(text)) or "_"


def _row_of(measurement: Measurement, taken: set[str]) -> _native.Row:
    axes = [
        (_plain(axis) + "_" * (axis in COLUMNS or axis in measurement.metrics), _plain(value))
        for axis, value in measurement.axes.items()
    ]
    name = _plain(measurement.name)
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    rows = (_native.as_saved(measurement._row, each, axes) for each in names)
    row = next(row for row in rows if row.name not in taken)
    taken.add(row.name)
    return row


def save(measurements: Iterable[Measurement], folder: str | os.PathLike[str]) -> Path:
    """Into a folder that holds no results yet. Those of the same name and axes are numbered."""
    listed = list(measurements)
    if not listed:
        raise ValueError("there are no measurements to save")
    if len({each._device.uuid for each in listed}) > 1:
        raise ValueError("a results folder is for one GPU; save those of each apart")
    taken: set[str] = set()
    rows = [_row_of(each, taken) for each in listed]
    command = shlex.join(sys.orig_argv).encode(errors="replace").decode()
    _native.save(rows, listed[0]._device, Path(folder), command)
    return Path(folder)
