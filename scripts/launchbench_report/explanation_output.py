"""An explanation as blocks of text, and as JSON."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

from launchbench_report.explanation import Explanation, NewStalls, PartChange
from launchbench_report.step import Place
from launchbench_report.text import duration, figure, listed, printable

Table = Callable[[Sequence[str], Iterable[Sequence[str]]], str]

_MOST_ROWS = 6
_MOST_ROWS_AGAINST = 3
_MOST_PLACES = 5
_LONGEST_NAME = 60
# Of the difference, and of the step.
_LEAST_SHARE = 0.03
_LEAST_SHARE_OF_A_STEP = 0.002


def _worth_listing(changes: list[PartChange], explanation: Explanation) -> list[PartChange]:
    """Those that do most towards the difference, and then those that do most against it."""
    difference = explanation.new_ns - explanation.old_ns
    least = max(_LEAST_SHARE * abs(difference), _LEAST_SHARE_OF_A_STEP * explanation.old_ns)
    large = [change for change in changes if abs(change.ns) >= least]
    towards = [change for change in large if change.ns * difference >= 0]
    against = [change for change in large if change.ns * difference < 0]
    return towards[:_MOST_ROWS] + against[-_MOST_ROWS_AGAINST:]


def _signed(nanoseconds: float) -> str:
    return ("+" if nanoseconds >= 0 else "") + duration(nanoseconds)


def _cells(change: PartChange) -> list[str]:
    old, new = figure(change.old_count), figure(change.new_count)
    name = printable(change.name.removeprefix("void "), _LONGEST_NAME)
    return [change.how, f"{old} to {new}" if old != new else "", change.kind, name]


def _parts(explanation: Explanation, table: Table) -> list[str]:
    difference = explanation.new_ns - explanation.old_ns
    shown = _worth_listing(explanation.parts, explanation)
    if not (shown and difference):
        return []

    def amount(nanoseconds: float) -> list[str]:
        return [_signed(nanoseconds), f"{nanoseconds / difference:.0%}"]

    rows = [amount(change.ns) + _cells(change) for change in shown]
    rest = difference - sum(change.ns for change in shown)
    if abs(rest) >= _LEAST_SHARE * abs(difference):
        rows.append([*amount(rest), "", "", "all else", ""])
    return [
        f"The mean step changed by {_signed(difference)}, in the GPU's work and in what it idles "
        "behind:",
        table(("time", "share", "change", "count", "kind", "name"), rows),
    ]


def _operators(explanation: Explanation, table: Table) -> list[str]:
    rows = [
        [_signed(change.ns), *_cells(change)]
        for change in _worth_listing(explanation.operators, explanation)
    ]
    header = ("time", "change", "launches", "where", "operator")
    return [
        "By operator, whose times on the host and the GPU overlap:",
        table(header, rows),
    ] * bool(rows)


def _place_in_words(place: Place) -> str:
    words = f"{figure(place.count)} more of {place.call}"
    if place.function:
        line = f":{place.line}" if place.line else ""
        where = f" ({PurePosixPath(place.file).name}{line})" if place.file else ""
        words += f" at {place.function}{where}"
    return words + (f" in {place.range}" if place.range else "")


def _stalls(stalls: NewStalls, plain: Callable[[str], str]) -> str:
    counts = f"{figure(stalls.old_count)} to {figure(stalls.new_count)} in a step"
    places = [f"- {plain(_place_in_words(place))}" for place in stalls.places[:_MOST_PLACES]]
    ranks = listed([str(rank) for rank in stalls.ranks])
    where = f" on rank{'s' * (len(stalls.ranks) > 1)} {ranks}" if ranks else ""
    return "\n".join([plain(f"New {stalls.kind}{where}: from {counts}."), *places])


def explanation_blocks(
    explanation: Explanation, with_times: bool, table: Table, plain: Callable[[str], str]
) -> list[str]:
    blocks = [_stalls(stalls, plain) for stalls in explanation.new_stalls]
    if with_times:
        blocks += _parts(explanation, table) + _operators(explanation, table)
    return blocks


def explanation_as_json(explanation: Explanation) -> dict[str, Any]:
    def entries(changes: list[PartChange]) -> list[dict[str, Any]]:
        return [asdict(change) for change in changes if change.ns]

    return {
        "parts": entries(explanation.parts),
        "operators": entries(explanation.operators),
        "new_stalls": [asdict(stalls) for stalls in explanation.new_stalls],
    }
