"""Reads launchbench's JSON, and that of any Google Benchmark program."""

import json
import math
from pathlib import Path
from typing import Any

from launchbench_report import inferred
from launchbench_report.advice_reader import read_advice
from launchbench_report.google_reader import google_rows, times_in
from launchbench_report.model import OUTCOMES, AxisValue, InputError, Row, Run
from launchbench_report.tuning_reader import read_tuning

FORMAT_VERSION = 1


def read_json(path: Path, text: str) -> Run:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"it is cut short or not JSON ({error.msg}: {where})") from None
    except (RecursionError, ValueError):
        raise InputError("its JSON is nested too deeply, or holds an absurd number") from None
    members = document if isinstance(document, dict) else {}
    is_advice = "processes" in members and "format_version" in members
    if "traceEvents" in members:
        raise InputError("it is a trace; give it to launchbench advise --from, with an --out")
    if not is_advice and not isinstance(members.get("benchmarks"), list):
        raise InputError("it is JSON, but has no 'benchmarks' list")
    try:
        return read_advice(path, document) if is_advice else _run_from(path, document)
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
    if any("states" in entry for entry in document["benchmarks"]):
        raise InputError("it is NVBench's JSON, which is not supported")
    if "machine_info" in document:
        raise InputError(
            "it is pytest-benchmark's JSON, which is not supported; launchbench's own fixture, "
            "gpu_benchmark, writes results that are"
        )
    rows = _own_rows(document) if "summaries" in document else google_rows(document)
    questions = {str(name): str(text) for name, text in document.get("questions", {}).items()}
    run = Run(path, rows, _facts_in(context), questions, bool(context.get("complete", True)))
    run.sees_sharing = bool(_gpu_in(context).get("sees_sharing", True))
    if "tuning" in document:
        run.tuning = read_tuning(document["tuning"], rows)
    return run


def _gpu_in(context: dict[str, Any]) -> dict[str, Any]:
    gpu = context.get("gpu")
    return gpu if isinstance(gpu, dict) else {"name": gpu}


def _facts_in(context: dict[str, Any]) -> dict[str, str]:
    gpu = _gpu_in(context)
    variables = context.get("environment")
    facts = {
        "GPU": gpu.get("name"),
        "Device": gpu.get("index"),
        "Driver": context.get("driver"),
        "CUDA": context.get("toolkit"),
        "CPU": context.get("cpu"),
        "Cores": context.get("num_cpus"),
        "CPU MHz": context.get("mhz_per_cpu"),
        "Library": context.get("library_version"),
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


def _own_rows(document: dict[str, Any]) -> list[Row]:
    entries: dict[str, list[dict[str, Any]]] = {}
    for entry in document["benchmarks"]:
        entries.setdefault(str(entry.get("run_name") or entry["name"]), []).append(entry)
    advice = document.get("advice")
    cases = [*document["summaries"], *document["unmeasured"]]
    return [_own_row(case, entries.get(case["name"], []), advice) for case in cases]


def _axis_value(value: Any) -> AxisValue:
    return value if isinstance(value, int | float) and abs(value) < 1e19 else str(value)


def _own_row(
    case: dict[str, Any], entries: list[dict[str, Any]], advice: dict[str, str] | None
) -> Row:
    if case["outcome"] not in OUTCOMES:
        raise ValueError(f"outcome {case['outcome']!r}")
    row = Row(str(case["name"]), str(case["family"]), str(case["timer"]), case["outcome"])
    row.note = str(case["note"])
    row.stated_axes = {
        str(axis["name"]): _axis_value(axis["value"]) for axis in case.get("axes", [])
    }
    if not row.measured:
        return row
    keys = ("median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns")
    row.median, row.low, row.high, row.minimum, row.p99 = (_number(case[key]) for key in keys)
    row.metrics = {name: _number(value) for name, value in case.get("metrics", {}).items()}
    row.repetitions = times_in(entries)
    row.check, row.fingerprint = str(case.get("check", "")), str(case.get("output_fingerprint", ""))
    row.of_test = str(case.get("of_test", ""))
    if "warnings" in case:
        remedies = inferred.warnings_in(row.note) if advice is None else advice
        row.stated_warnings = {str(name): str(remedies.get(name, "")) for name in case["warnings"]}
    if "never" in case:
        row.stated_never = set(map(str, case["never"]))
    return row
