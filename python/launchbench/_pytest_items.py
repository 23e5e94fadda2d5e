"""Reads names and outcomes from pytest's objects, in ways that pytest 6 has too."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import pytest

from launchbench import _native
from launchbench._pytest_results import Label, Result
from launchbench.saving import plain, plain_axes

LONGEST_NOTE = 200


def uses_the_fixture(item: pytest.Item) -> bool:
    return "gpu_benchmark" in getattr(item, "fixturenames", ())


def _file_of(node: Any) -> Path:
    # `path` came with pytest 7, and `fspath` is on its way out.
    return Path(getattr(node, "path", None) or node.fspath)


def _function_of(item: pytest.Item) -> str:
    return getattr(item, "originalname", None) or item.name


def _dotted_name(item: pytest.Item) -> str:
    """Not the node's id, which leaves out the folders of a file outside the root folder."""
    file = Path(os.path.relpath(_file_of(item), _file_of(item.session)))
    folders = [part for part in file.parent.parts if part != os.pardir]
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return plain(".".join([*folders, file.stem, *classes, _function_of(item)]))


def _axes_of(item: pytest.Item) -> dict[str, object]:
    """Only plain values, since the text of any other may differ in the next run."""
    call = getattr(item, "callspec", None)
    if call is None:
        return {}
    values: dict[str, object] = {
        name: value for name, value in call.params.items() if isinstance(value, str | int | float)
    }
    return values if len(values) == len(call.params) else {**values, "id": call.id}


def named_options(item: pytest.Item, options: Mapping[str, Any]) -> dict[str, Any]:
    """Options for `measure`, with the test's name and its parameters as axes."""
    name = options.get("name") or f"{_file_of(item).stem}.{_function_of(item)}"
    axes = {**_axes_of(item), **(options.get("axes") or {})}
    return {**options, "name": name, "axes": axes}


def label_of(options: Mapping[str, Any], metrics: Container[str] = ()) -> Label:
    """Made from the options, so that a call which raises is named as if it had been measured."""
    axes = {**options["axes"], "cache": "cold" if options.get("cold") else "warm"}
    timer = _native.Timer.__members__.get(str(options.get("timer")), _native.Timer.kernel)
    return Label(plain(options["name"]), tuple(plain_axes(axes, metrics)), timer)


def empty_result(item: pytest.Item) -> Result:
    parameters = item.name.removeprefix(_function_of(item))
    return Result(_dotted_name(item), parameters, label_of(named_options(item, {})))


def uncollected_result(node_id: str) -> Result:
    """Stands for the tests of a file that could not be imported, which would just be missing."""
    name = plain(node_id)
    result = Result(name, "", Label(name, (), _native.Timer.kernel))
    result.worsen(_native.Outcome.failed, "pytest could not collect it")
    result.finished = True
    return result


def outcome_of(report: pytest.TestReport) -> tuple[_native.Outcome, str]:
    """Of one stage of a test: its set-up, call or teardown. An expected failure is a skip."""
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        lines = str(crash.message if crash else report.longrepr).strip().splitlines()
        cause = "".join(lines[:1]).encode(errors="replace").decode()
        return _native.Outcome.failed, f"the test failed: {cause[:LONGEST_NOTE]}"
    if hasattr(report, "wasxfail") and report.skipped:
        return _native.Outcome.skipped, "the test failed as expected"
    if report.skipped:
        return _native.Outcome.skipped, "the test skipped itself"
    return _native.Outcome.measured, ""
