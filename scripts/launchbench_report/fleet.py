"""Which nodes stand out from the others that have the same GPU."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from launchbench_report.compare import is_blind
from launchbench_report.conditions import is_shared, way_of_timing, why_incomplete
from launchbench_report.load import distinct_places, find_results, load
from launchbench_report.model import InputError, Row, Run
from launchbench_report.noise import Difference, share_spreads
from launchbench_report.pool import with_names_aligned
from launchbench_report.text import counted, duration, printable

MIN_NODES = 3
_FALSE_ALARM_RATE = 0.01
# The closest quarter of normal values spans this many standard deviations.
_QUARTER_PER_SIGMA = 0.637

RowsByNode = dict[str, Row]


@dataclass
class Fleet:
    groups: dict[str, list[Run]] = field(default_factory=dict)
    outliers: dict[str, list[str]] = field(default_factory=dict)
    incomplete: dict[str, str] = field(default_factory=dict)
    """Why a node could not be checked in full."""
    unchecked: list[str] = field(default_factory=list)
    """The same for a whole group, or a case."""

    @property
    def doubts(self) -> list[str]:
        """Why the absence of an outlier would prove nothing."""
        return [f"{node}: {why}" for node, why in self.incomplete.items()] + self.unchecked


@dataclass
class _Case:
    """One case on the nodes that timed it alike, each against the typical node."""

    name: str
    differences: dict[str, Difference]
    between_nodes: float


def _load_nodes(paths: Sequence[Path], fleet: Fleet) -> None:
    files = list(dict.fromkeys(file for path in paths for file in find_results(path)))
    for file, place in zip(files, distinct_places(files), strict=True):
        try:
            run = load(file)
        except InputError as error:
            if len(files) == 1 or not file.exists():
                raise
            fleet.incomplete[place] = str(error)
            continue
        host = run.facts.get("Host", "")
        run.label = place if host in place else f"{host} ({place})"
        fleet.groups.setdefault(run.facts.get("GPU") or f"no GPU, {run.machine}", []).append(run)
    if not fleet.groups:
        raise InputError(
            f"none of the results can be used; {next(iter(fleet.incomplete.values()))}"
        )


def _note_missing_cases(runs: list[Run], fleet: Fleet) -> None:
    ran = Counter(row.name for run in runs for row in run.rows if row.outcome != "skipped")
    usual = {name for name, count in ran.items() if 2 * count >= len(runs)}
    for run in runs:
        missing = usual - {row.name for row in run.rows if row.outcome != "skipped"}
        missing |= {row.name for row in run.rows if row.outcome == "skipped" and row.name in ran}
        if not run.complete:
            fleet.incomplete[run.label] = why_incomplete(run)
        elif missing:
            fleet.incomplete[run.label] = (
                f"lacks {counted(len(missing), 'case')}, such as {min(missing)}"
            )


def _note_failures(cases: dict[str, RowsByNode], fleet: Fleet) -> None:
    everywhere = []
    for name, rows in cases.items():
        failed = {node: row for node, row in rows.items() if row.failed}
        if any(row.measured for row in rows.values()):
            for node, row in failed.items():
                fleet.outliers.setdefault(node, []).append(f"{name}: {row.outcome}: {row.note}")
        elif failed:
            everywhere.append(next(iter(failed.values())))
    if everywhere:
        fleet.unchecked.append(
            f"no node could measure {counted(len(everywhere), 'case')}, such as "
            f"{everywhere[0].name} ({everywhere[0].outcome}: {everywhere[0].note})"
        )


def _timed_alike(name: str, rows: RowsByNode, fleet: Fleet) -> RowsByNode:
    """Leaves out, and notes, each node whose time does not mean what the others' do."""
    measured = {node: row for node, row in rows.items() if row.measured}
    if not any(row.median for row in measured.values()):
        return {}
    usual = statistics.mode(way_of_timing(row) for row in measured.values())
    alike = {}
    for node, row in measured.items():
        if is_shared(row):
            fleet.incomplete.setdefault(node, f"another process shared its GPU during {name}")
        elif (way := way_of_timing(row)) != usual:
            fleet.incomplete.setdefault(node, f"timed {name} by {way}, and the others by {usual}")
        elif not row.median:
            fleet.incomplete.setdefault(node, f"its time for {name} is zero")
        else:
            alike[node] = row
    return alike


def _case_from(name: str, rows: RowsByNode, threshold: float) -> _Case:
    """The lower median and the closest quarter still describe healthy nodes when half are slow."""
    ordered = sorted(rows.values(), key=lambda row: row.median)
    typical = ordered[(len(ordered) - 1) // 2]
    logs = [math.log(row.median) for row in ordered]
    quarter = max(1, len(logs) // 4)
    closest = min(high - low for low, high in zip(logs, logs[quarter:], strict=False))
    differences = {node: Difference(typical, row, threshold) for node, row in rows.items()}
    return _Case(name, differences, closest / _QUARTER_PER_SIGMA)


def _judge(case: _Case, level: float, fleet: Fleet) -> bool:
    """Notes the nodes that stand out. Returns whether one could have."""
    between_nodes = -statistics.NormalDist().inv_cdf(level) * case.between_nodes
    could_fail = False
    for node, difference in case.differences.items():
        # After one repetition, the other nodes are the only measure of noise.
        unrepeated = difference.margin + max(difference.drift(), difference.tick)
        bar = max(between_nodes, difference.bar(level) if difference.freedom else unrepeated)
        could_fail |= not is_blind(min(bar, difference.gross_bar), difference)
        beyond_noise = difference.exceeds(bar) and not difference.may_be_the_hosts_load()
        if beyond_noise or difference.is_gross():
            times = f"{duration(difference.new.median)} against {duration(difference.old.median)}"
            fleet.outliers.setdefault(node, []).append(
                f"{case.name}: {math.expm1(difference.of_medians):+.0%}, {times}"
            )
        elif difference.looks_gross():
            fleet.incomplete.setdefault(node, f"{case.name} is far slower, but too noisy to judge")
    return could_fail


def _survey_group(
    model: str, runs: list[Run], threshold: float, level: float, fleet: Fleet
) -> None:
    by_name: dict[str, RowsByNode] = {}
    for run in runs:
        for row in run.rows:
            by_name.setdefault(row.name, {})[run.label] = row
    _note_missing_cases(runs, fleet)
    _note_failures(by_name, fleet)
    if len(runs) < MIN_NODES:
        fleet.unchecked.append(f"{model} has {counted(len(runs), 'node')}, and needs {MIN_NODES}")
        return
    cases = [
        _case_from(name, alike, threshold)
        for name, rows in by_name.items()
        if len(alike := _timed_alike(name, rows, fleet)) >= MIN_NODES
    ]
    share_spreads(difference for case in cases for difference in case.differences.values())
    compared: set[str] = set()
    for case in cases:
        compared.update(case.differences)
        if not _judge(case, level, fleet):
            fleet.unchecked.append(f"{case.name} is too noisy to show even a tenfold time")
    for run in runs:
        if run.label not in compared:
            fleet.incomplete.setdefault(run.label, f"no case of its is timed on {MIN_NODES} nodes")


def survey(paths: Sequence[Path], threshold_percent: float) -> Fleet:
    fleet = Fleet()
    _load_nodes(paths, fleet)
    tests = sum(len(run.rows) for runs in fleet.groups.values() for run in runs)
    level = _FALSE_ALARM_RATE / 2 / tests
    for model, runs in fleet.groups.items():
        _survey_group(model, with_names_aligned(runs), threshold_percent / 100, level, fleet)
    return fleet


def describe(fleet: Fleet) -> str:
    lines = []
    for model, runs in fleet.groups.items():
        odd = [run.label for run in runs if run.label in fleet.outliers]
        verdict = counted(len(odd), "outlier")
        if len(runs) < MIN_NODES:
            verdict = f"too few to compare, which takes {MIN_NODES}"
        lines.append(f"{model}: {counted(len(runs), 'node')}, {verdict}")
        for node in odd:
            lines.append(f"  {node} stands out in {counted(len(fleet.outliers[node]), 'case')}")
            lines += [f"    {case}" for case in fleet.outliers[node]]
        if blind := sum(not run.sees_sharing for run in runs):
            lines.append(f"  {counted(blind, 'node')} could not detect other processes on the GPU")
    if fleet.incomplete:
        lines += ["Incomplete:", *(f"  {node}: {why}" for node, why in fleet.incomplete.items())]
    if fleet.unchecked:
        lines += ["Not checked:", *(f"  {cause}" for cause in fleet.unchecked)]
    return "\n".join(map(printable, lines))
