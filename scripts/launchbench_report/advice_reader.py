"""Reads advice.json as ordinary rows, each with a program's mean step."""

import math
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

from launchbench_report.model import InputError, Row, Run
from launchbench_report.step import Amount, Place, Stalls, Step, joined

ADVICE_VERSION = 1
# Ctrl-C and SIGTERM are how people end a long run once they have seen enough of it.
_GOOD_ENDINGS = (None, 0, 130, 143)


def _place(entry: dict[str, Any]) -> Place:
    site = entry["site"] or {}
    return Place(
        call=str(entry["call"]),
        file=str(site.get("file", "")),
        function=str(site.get("function", "")),
        line=int(site.get("line", 0)),
        range=str(entry["range"]),
        count=float(entry["count"]),
    )


def _stalls(process: dict[str, Any]) -> dict[str, Stalls]:
    return {
        str(each["kind"]): Stalls(float(each["count"]), [_place(one) for one in each["places"]])
        for each in process["stalls"]
    }


def _part_of(entry: dict[str, Any], is_from_a_trace: bool) -> Amount:
    kind, name = str(entry["kind"]), str(entry["name"])
    # A profiler's cost is only an estimate, so the breakdown leaves it in the launches.
    if is_from_a_trace and kind == "launches" and not name:
        name = "with the profiler's cost"
    return Amount(kind, name, float(entry["ns"]), float(entry["count"] or 0))


def _step_of(process: dict[str, Any], rank: int = 0) -> Step:
    """The files of 0.2.0 have `step` alone."""
    step = process["step"] or {}
    run = process.get("run", {})
    is_from_a_trace = bool(process.get("profiler"))
    parts = [_part_of(each, is_from_a_trace) for each in process.get("breakdown", [])]
    operators = [
        Amount(kind, str(each["name"]), float(each[time]), float(each["launches"]))
        for each in process.get("operators", [])
        for kind, time in (("on the GPU", "gpu_ns"), ("on the host", "host_ns"))
    ]
    return Step(
        ns=float(step.get("ns", run.get("loop_ns", 0))),
        count=float(step.get("repeats", 0)),
        is_marked=bool(run.get("step_range")),
        busy_ns=float(step.get("busy_ns") or 0),
        batch_means_ns=[float(ns) for ns in step.get("batch_means_ns", [])],
        gpu_ops=float(run.get("gpu_ops", 0)),
        parts=parts,
        operators=operators,
        stalls={rank: _stalls(process)} if "stalls" in process else None,
        is_from_a_trace=is_from_a_trace,
        communication_ns=float(step.get("idle_ns", {}).get("communication", 0)),
        doubts=[str(tag) for tag in process.get("doubt_tags", [])],
    )


def _step_of_a_job(processes: list[dict[str, Any]]) -> Step:
    """It has the times of one rank, and the stalls of all."""
    by_process: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for process in processes:
        by_process.setdefault((process["rank"], process["pid"]), []).append(process)
    ranks = [
        joined([_step_of(each, order if rank is None else int(rank)) for each in windows])
        for order, ((rank, _), windows) in enumerate(by_process.items())
    ]
    # Ranks meet in NCCL's kernels, so the one that waits least there explains the job's step.
    pace_setter = max(ranks, key=lambda step: step.ns - step.communication_ns)
    stalls = {rank: own for step in ranks for rank, own in (step.stalls or {}).items()}
    return replace(
        pace_setter, stalls=stalls, doubts=[tag for step in ranks for tag in step.doubts]
    )


def _row_of(name: str, step: Step, process: dict[str, Any], exit_status: int | None) -> Row:
    profiler = process.get("profiler")
    watcher = f"under {profiler}" if profiler else "watched live"
    row = Row(name, "program/step", timer=f"its steps, {watcher}", stated_warnings={})
    if "run" not in process:
        row.timer = "the first steps, watched by 0.2.0"
    if exit_status not in _GOOD_ENDINGS:
        row.outcome, row.note = "failed", f"the program exited with {exit_status}"
    elif not step.ns > 0 or (profiler and not step.count):
        # Without steps, the length of a trace says only how long the profiler was on.
        row.outcome, row.note = "skipped", "no step was found; give advise a --range"
    else:
        row.median = step.ns
        row.repetitions = [step.ns]
        row.steps = [step]
    return row


def read_advice(path: Path, document: dict[str, Any]) -> Run:
    if int(document["format_version"]) != ADVICE_VERSION:
        raise InputError(
            f"it has format version {document['format_version']}, and this reads "
            f"{ADVICE_VERSION}; upgrade launchbench-report"
        )
    processes = document["processes"]
    steps = [_step_of_a_job(processes)] if "job" in document else map(_step_of, processes)
    rows = []
    for number, (step, process) in enumerate(zip(steps, processes, strict=False), 1):
        # The first keeps its name whether or not others follow it.
        name = "program/step" if number == 1 else f"program/step/process:{number}"
        rows.append(_row_of(name, step, process, document.get("exit_status")))
    for step in (step for row in rows for step in row.steps):
        amounts = [each.ns + each.count for each in step.parts + step.operators]
        if not math.isfinite(statistics.fmean([step.count, *step.batch_means_ns, *amounts])):
            raise InputError("it holds a time or a count that is no number")
    facts = {"GPU": processes[0]["gpu"], "Host": processes[0].get("host")} if processes else {}
    return Run(path, rows, {name: str(fact) for name, fact in facts.items() if fact})
