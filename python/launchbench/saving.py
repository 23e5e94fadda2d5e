"""Writes measurements as a results folder, for `launchbench-report`."""

import os
import re
import shlex
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from launchbench import _native
from launchbench.measurement import Measurement

# The report knows an unfinished run's CSV file by these words.
UNFINISHED = "the run was interrupted"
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


def plain(text: object) -> str:
    """A case's name is cut at / and :."""
    return re.sub(r"[/:\s\x00-\x1f]+", "_", str(text)) or "_"


def plain_axes(axes: Mapping[str, object], metrics: Container[str]) -> list[tuple[str, str]]:
    return [
        (plain(axis) + "_" * (axis in COLUMNS or axis in metrics), plain(value))
        for axis, value in axes.items()
    ]


def numbered(name: str) -> Iterable[str]:
    """The names to try, in turn, for cases that are otherwise alike."""
    return (name if number == 1 else f"{name}_{number}" for number in count(1))


def _row_of(measurement: Measurement, taken: set[str]) -> _native.Row:
    axes = plain_axes(measurement.axes, measurement.metrics)
    names = numbered(plain(measurement.name))
    rows = (_native.as_saved(measurement._row, each, axes) for each in names)
    row = next(row for row in rows if row.name not in taken)
    taken.add(row.name)
    return row


def save_rows(
    rows: Sequence[_native.Row],
    devices: Sequence[_native.Device],
    folder: Path,
    complete: bool = True,
) -> None:
    """`devices` has the GPU of each measurement that the rows were made of."""
    if len({device.uuid for device in devices}) > 1:
        raise ValueError("a results folder is for one GPU; save those of each apart")
    command = shlex.join(sys.orig_argv).encode(errors="replace").decode()
    _native.save(rows, devices[0] if devices else None, folder, command, complete)


def save(measurements: Iterable[Measurement], folder: str | os.PathLike[str]) -> Path:
    """Into a folder that holds no results yet. Those of the same name and axes are numbered."""
    listed = list(measurements)
    if not listed:
        raise ValueError("there are no measurements to save")
    taken: set[str] = set()
    rows = [_row_of(each, taken) for each in listed]
    save_rows(rows, [each._device for each in listed], Path(folder))
    return Path(folder)
