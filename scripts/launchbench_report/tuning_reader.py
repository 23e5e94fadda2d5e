"""Reads the `tuning` member of results.json."""

import math
from typing import Any

from launchbench_report.model import Row, TunedProblem, Tuning, Usage, axis_value


def _usage(entry: dict[str, Any] | None) -> Usage | None:
    if not entry:
        return None
    usage = Usage(str(entry["roof"]), float(entry["rate"]), float(entry["most"]))
    return usage if 0 < usage.rate < math.inf and 0 < usage.most < math.inf else None


def _problem(entry: dict[str, Any], rows: dict[str, Row]) -> TunedProblem:
    return TunedProblem(
        values={str(axis): axis_value(str(value)) for axis, value in entry["problem"].items()},
        verdict=[(str(each["text"]), bool(each["is_doubt"])) for each in entry["verdict"]],
        ranking=[rows[name] for name in entry["ranking"] if name in rows],
        tied=set(map(str, entry["tied"])),
        memory=_usage(entry.get("memory")),
        arithmetic=_usage(entry.get("arithmetic")),
        ncu_command=str(entry.get("ncu_command", "")),
        undecided=set(map(str, entry.get("undecided", []))),
    )


def read_tuning(entry: dict[str, Any], rows: list[Row]) -> Tuning:
    by_name = {row.name: row for row in rows}
    return Tuning(
        family=str(entry["family"]),
        tunables={str(name): list(map(str, axes)) for name, axes in entry["tunables"].items()},
        problems=[_problem(problem, by_name) for problem in entry["problems"]],
    )
