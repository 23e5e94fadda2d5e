"""Keeps apart the cases of different pytest tests that have one name.

The plugin gives such cases the axis `of_test` when they run together. A run of only one of them
cannot know of the other, so it gets that axis here, when it meets a run that has the other.
"""

from collections.abc import Sequence
from dataclasses import replace

from launchbench_report import inferred
from launchbench_report.model import Row, Run

_AXIS = "of_test"


def _shared_name(row: Row) -> str:
    return inferred.with_sorted_axes(inferred.without_axis(row.name, _AXIS))


def _are_of_one_test(rows: list[Row]) -> bool:
    """A test's path starts at pytest's root folder, which may be higher up in another run."""
    if any(_AXIS in row.axes for row in rows):
        return False
    longest = max((row.of_test for row in rows), key=len)
    return all(f".{longest}".endswith(f".{row.of_test}") for row in rows)


def _with_its_test(row: Row) -> Row:
    if _AXIS in row.axes:
        return row
    name = inferred.with_last_axis(row.name, _AXIS, row.of_test)
    axes = row.stated_axes and row.stated_axes | {_AXIS: row.of_test}
    return replace(row, name=name, stated_axes=axes)


def with_namesakes_apart(runs: Sequence[Run]) -> list[Run]:
    alike: dict[str, list[Row]] = {}
    for run in runs:
        for row in run.rows:
            if row.of_test:
                alike.setdefault(_shared_name(row), []).append(row)
    contested = {name for name, rows in alike.items() if not _are_of_one_test(rows)}

    def apart(row: Row) -> Row:
        return _with_its_test(row) if row.of_test and _shared_name(row) in contested else row

    return [replace(run, rows=[apart(row) for row in run.rows]) for run in runs]
