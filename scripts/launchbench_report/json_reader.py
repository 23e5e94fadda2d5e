"""Reads launchbench's JSON, and that of any Google Benchmark program."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

from launchbench_report.model import OUTCOMES, InputError, Row, Run

FORMAT_VERSION = 1
_NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_BOOKKEEPING = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"),
    *("iterations", "real_time", "cpu_time"),
}


def read_json(path: Path, text: str) -> Run:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"it is cut short or not JSON ({error.msg}: {where})") from None
    except (RecursionError, ValueError):
        raise InputError("its JSON is nested too deeply, or holds an absurd number") from None
    if not isinstance(document, dict) or not isinstance(document.get("benchmarks"), list):
        raise InputError("it is JSON, but has no 'benchmarks' list")
    try:
        return _run_from(path, document)
    except KeyError as missing:
        raise InputError(f"an entry lacks {missing}") from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"an entry holds the wrong kind of value ({error})") from None


def _run_from(path: Path, document: dict[str, Any]) -> Run:
    context = document.get("context") or {}
    if (version := context.get("format_version", 0)) and int(version) > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this reads up to {FORMAT_VERSION}; "
            "upgrade launchbench-report"
        )
    runs: dict[str, list[dict[str, Any]]] = {}
    for entry in document["benchmarks"]:
        runs.setdefault(str(entry.get("run_name") or entry["name"]), []).append(entry)
    if "summaries" in document:
        cases = [*document["summaries"], *document["unmeasured"]]
        rows = [_own_row(case, runs.get(case["name"], [])) for case in cases]
    else:
        rows = [row for name, entries in runs.items() if (row := _google_row(name, entries))]
    questions = {str(name): str(text) for name, text in document.get("questions", {}).items()}
    return Run(path, rows, _facts_in(context), questions, bool(context.get("complete", True)))


def _facts_in(context: dict[str, Any]) -> dict[str, str]:
    gpu = context["gpu"] if isinstance(context.get("gpu"), dict) else {"name": context.get("gpu")}
    variables = context.get("environment")
    facts = {
        "GPU": gpu.get("name"),
        "Device": gpu.get("index"),
        "Driver": context.get("driver"),
        "CUDA": context.get("toolkit"),
        "CPU": context.get("cpu"),
        "Host": context.get("host_name"),
        "Build": context.get("build_type") or context.get("library_build_type"),
        "Commit": context.get("commit"),
        "Environment": isinstance(variables, dict)
        and " ".join(f"{name}={value}" for name, value in variables.items()),
        "Date": context.get("date"),
        "Command": context.get("command"),
    }
    return {
        heading: str(value)
        for heading, value in facts.items()
        if value is not None and value is not False and value != ""
    }


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)


def _times_in(entries: list[dict[str, Any]]) -> list[float]:
    return [_number(e["real_time"]) * _NANOSECONDS[e.get("time_unit", "ns")] for e in entries]


def _own_row(case: dict[str, Any], entries: list[dict[str, Any]]) -> Row:
    if case["outcome"] not in OUTCOMES:
        raise ValueError(f"outcome {case['outcome']!r}")
    row = Row(str(case["name"]), str(case["family"]), str(case["timer"]), case["outcome"])
    row.note = str(case["note"])
    if row.measured:
        keys = ("median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns")
        row.median, row.low, row.high, row.minimum, row.p99 = (_number(case[key]) for key in keys)
        row.metrics = {name: _number(value) for name, value in case.get("metrics", {}).items()}
        row.repetitions = _times_in(entries)
    return row


def _google_row(name: str, entries: list[dict[str, Any]]) -> Row | None:
    """Nothing for the rows of a complexity fit, which hold no time."""
    row = Row(name, name.split("/")[0])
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
    times = _times_in(centres)
    if not all(0 <= time < math.inf for time in times):
        row.outcome, row.note = "failed", "its time is negative or not a finite number"
        return row
    row.median, row.note = statistics.median(times), str(centres[0].get("label", ""))
    row.metrics = {
        key: float(value)
        for key, value in centres[0].items()
        if key not in _BOOKKEEPING and isinstance(value, int | float) and math.isfinite(value)
    }
    count, spread = len(iterations), math.nan
    if iterations:
        row.repetitions, row.minimum = times, min(times)
        spread = statistics.stdev(times) if count > 1 else spread
    elif "stddev" in aggregates:
        count, (spread,) = int(centres[0].get("repetitions", 0)), _times_in([aggregates["stddev"]])
    if count > 1 and spread >= 0:
        from scipy.special import stdtrit  # Slow to import, and needed only here.

        half = float(stdtrit(count - 1, 0.975)) * spread / math.sqrt(count)
        row.low, row.high = max(0.0, row.median - half), row.median + half
        row.metrics |= {"repetitions": count, "process_sd_ns": spread}
    return row
