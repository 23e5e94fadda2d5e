"""Which nodes stand out from the others that have the same GPU."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from launchbench_report.estimate import estimate
from launchbench_report.load import distinct_places, find_results, load
from launchbench_report.model import InputError, Row, Run
from launchbench_report.text import counted, duration, printable

MIN_NODES = 3
_FALSE_ALARM_RATE = 0.01
# The median absolute deviation of normal values, in standard deviations.
_MAD_PER_SIGMA = 0.6745


@dataclass
class Fleet:
    groups: dict[str, list[Run]] = field(default_factory=dict)
    outliers: dict[str, list[str]] = field(default_factory=dict)
    incomplete: dict[str, str] = field(default_factory=dict)


def _stand_outs(rows: dict[str, Row], threshold: float, sigmas: float) -> Iterator[tuple[str, str]]:
    """Each node that stands out in one case, and how."""
    if 2 * sum(row.measured for row in rows.values()) > len(rows):
        yield from (
            (node, f"{row.outcome}: {row.note}") for node, row in rows.items() if row.failed
        )
    usual_timer = statistics.mode(row.timer for row in rows.values())
    timed = {n: row for n, row in rows.items() if row.median > 0 and row.timer == usual_timer}
    if len(timed) < MIN_NODES:
        return
    typical = statistics.median(row.median for row in timed.values())
    offsets = {node: math.log(row.median / typical) for node, row in timed.items()}
    estimates = [estimate(row) for row in timed.values()]
    # As in the gate, a host's drift is a share of its spread that repetitions do not shrink.
    most = 4 if usual_timer in ("host", "enqueue") else math.inf
    errors = [
        e.deviation / math.sqrt(min(e.processes, most)) for e in estimates if e.deviation >= 0
    ]
    # Nodes cannot agree more closely than each of them agrees with itself.
    sigma = max(
        statistics.median(map(abs, offsets.values())) / _MAD_PER_SIGMA,
        statistics.median(errors or [0.0]),
        estimates[0].tick / 2,
    )
    for node, offset in offsets.items():
        row = timed[node]
        beyond_doubt = abs(offset) > sigmas * sigma and not row.low <= typical <= row.high
        if beyond_doubt and abs(math.expm1(offset)) > threshold:
            times = f"{duration(row.median)} against {duration(typical)}"
            yield node, f"{math.expm1(offset):+.0%}, {times}"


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


def survey(paths: Sequence[Path], threshold_percent: float) -> Fleet:
    fleet = Fleet()
    _load_nodes(paths, fleet)
    tests = sum(len(run.rows) for runs in fleet.groups.values() for run in runs)
    sigmas = -statistics.NormalDist().inv_cdf(_FALSE_ALARM_RATE / 2 / tests)
    for runs in fleet.groups.values():
        cases: dict[str, dict[str, Row]] = {}
        for run in runs:
            for row in run.rows:
                cases.setdefault(row.name, {})[run.label] = row
        ran = Counter(row.name for run in runs for row in run.rows if row.outcome != "skipped")
        usual = {name for name, count in ran.items() if 2 * count > len(runs)}
        for run in runs:
            if missing := usual - {row.name for row in run.rows if row.outcome != "skipped"}:
                fleet.incomplete[run.label] = (
                    f"lacks {counted(len(missing), 'case')}, such as {min(missing)}"
                )
            elif not run.complete:
                reason = next((row.note for row in run.rows if row.outcome == "skipped"), "")
                fleet.incomplete[run.label] = reason or "not every repetition ran"
        for name, rows in cases.items():
            for node, how in _stand_outs(rows, threshold_percent / 100, sigmas):
                fleet.outliers.setdefault(node, []).append(f"{name}: {how}")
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
    if fleet.incomplete:
        lines += ["Incomplete:", *(f"  {node}: {why}" for node, why in fleet.incomplete.items())]
    return "\n".join(map(printable, lines))
