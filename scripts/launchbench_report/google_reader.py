"""Turns the entries of any Google Benchmark program's JSON into rows."""

import math
import re
import statistics
from collections import Counter
from typing import Any

from launchbench_report import inferred
from launchbench_report.model import InputError, Row

Entry = dict[str, Any]

_NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_BOOKKEEPING = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"),
    *("iterations", "real_time", "cpu_time"),
}
_OLD_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_FIRST_UNDIVIDED_VERSION = (1, 9)


def times_in(entries: list[Entry]) -> list[float]:
    return [
        (math.nan if entry["real_time"] is None else float(entry["real_time"]))
        * _NANOSECONDS[entry.get("time_unit", "ns")]
        for entry in entries
    ]


def google_rows(document: dict[str, Any]) -> list[Row]:
    by_name: dict[str, list[Entry]] = {}
    for entry in _with_aggregates_marked(document["benchmarks"]):
        by_name.setdefault(str(entry.get("run_name") or entry["name"]), []).append(entry)
    divides = _divides_by_threads(document.get("context") or {})
    rows = []
    for name, entries in by_name.items():
        _require_one_benchmark(name, entries)
        if (row := _row_from(name, entries)) is None:
            continue
        row.stated_warnings = {}
        if divides and row.measured and (threads := entries[0].get("threads", 1)) > 1:
            row.stated_warnings["divided_by_threads"] = (
                f"Google Benchmark before 1.9 divides this time by its {threads} threads"
            )
        rows.append(row)
    return rows


def _divides_by_threads(context: dict[str, Any]) -> bool:
    """A file that names no version is from before 1.8.4."""
    version = re.match(r"v?(\d{1,4})\.(\d{1,4})", str(context.get("library_version", "")))
    return not version or (int(version[1]), int(version[2])) < _FIRST_UNDIVIDED_VERSION


def _with_aggregates_marked(entries: list[Entry]) -> list[Entry]:
    """Early versions show an aggregate only by the end of its name, which a benchmark of the
    user's may share. A real aggregate comes with its siblings."""
    names = {entry["name"] for entry in entries}

    def marked(entry: Entry) -> Entry:
        match = _OLD_AGGREGATE.fullmatch(str(entry["name"]))
        if not match or "aggregate_name" in entry or entry.get("run_type") == "iteration":
            return entry
        base, kind = match.groups()
        siblings = ("BigO", "RMS") if kind in ("BigO", "RMS") else ("mean", "stddev")
        if any(f"{base}_{sibling}" not in names for sibling in siblings):
            return entry
        return entry | {"run_name": base, "run_type": "aggregate", "aggregate_name": kind}

    return [marked(entry) for entry in entries]


def _require_one_benchmark(name: str, entries: list[Entry]) -> None:
    """Two benchmarks of one name would otherwise pass for repetitions of one."""
    # A complexity fit has the name of its family, and the place of its first instance.
    timed = [entry for entry in entries if entry.get("aggregate_name") not in ("BigO", "RMS")]
    places = {(e.get("family_index"), e.get("per_family_instance_index")) for e in timed}
    roles = Counter(e.get("aggregate_name") or e.get("repetition_index") for e in timed)
    del roles[None]
    if len(places) > 1 or any(count > 1 for count in roles.values()):
        raise InputError(f"two benchmarks in it are called {name}; give each its own name")


def _counters_in(entries: list[Entry]) -> dict[str, float]:
    """The median of each, as the time is."""
    readings: dict[str, list[float]] = {}
    for entry in entries:
        for key, value in entry.items():
            if key not in _BOOKKEEPING and isinstance(value, int | float) and math.isfinite(value):
                readings.setdefault(key, []).append(float(value))
    return {key: statistics.median(values) for key, values in readings.items()}


def _row_from(name: str, entries: list[Entry]) -> Row | None:
    """Nothing for the rows of a complexity fit, which hold no time."""
    row = Row(name, inferred.google_family_in(name))
    for entry in entries:
        if entry.get("error_occurred") or entry.get("skipped"):
            row.outcome = "failed" if entry.get("error_occurred") else "skipped"
            row.note = str(entry.get("error_message") or entry.get("skip_message") or "")
            return row
    iterations = [entry for entry in entries if entry.get("run_type") != "aggregate"]
    aggregates = {entry.get("aggregate_name"): entry for entry in entries}
    centres = iterations or [aggregates[key] for key in ("median", "mean") if key in aggregates][:1]
    if not centres:
        return None
    times = times_in(centres)
    if not all(0 <= time < math.inf for time in times):
        row.outcome, row.note = "failed", "its time is negative or not a finite number"
        return row
    row.median, row.note = statistics.median(times), str(centres[0].get("label", ""))
    row.metrics = _counters_in(centres)
    if iterations:
        row.repetitions, row.minimum = times, min(times)
    if len(iterations) > 1:
        _add_interval(row, len(times), statistics.stdev(times))
    elif not iterations and "stddev" in aggregates:
        # Early versions do not say how many repetitions there were, but a spread takes two.
        count = int(centres[0].get("repetitions") or 2)
        _add_interval(row, count, times_in([aggregates["stddev"]])[0])
    return row


def _add_interval(row: Row, count: int, spread: float) -> None:
    if count < 2 or not spread >= 0:
        return
    from scipy.special import stdtrit  # Slow to import, and needed only here.

    half = float(stdtrit(count - 1, 0.975)) * spread / math.sqrt(count)
    row.low, row.high = max(0.0, row.median - half), row.median + half
    row.metrics |= {"repetitions": count, "process_sd_ns": spread}
